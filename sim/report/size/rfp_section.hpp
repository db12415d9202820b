// The part of a sizing report that goes to vendors.
#pragma once

#include "base/value.hpp"
#include "sim/report/page.hpp"

namespace rackcast {

/// Both take a `size` result's `inputs`. "12 requests a second", under `growth`.
std::string load_words(const Value& inputs, double growth);
/// "time to first token (p99) within 2 s and ..."
std::string slo_words(const Value& inputs);

/// Requirements that name no vendor, and the acceptance tests.
void add_rfp_section(const Value& size_result, HtmlPage& page);

}  // namespace rackcast
