// The part of a sizing report that goes to vendors.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

/// "12 requests a second", under `growth`.
std::string load_words(const Workload& workload, double growth);
/// "time to first token (p99) within 2 s and ..."
std::string slo_words(const Slo& slo);

/// Requirements that name no vendor, and the acceptance tests.
void add_rfp_section(const SizeResult& result, Page& page);

}  // namespace rackcast
