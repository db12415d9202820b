// What `rackcast show trace` prints.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

/// `trace` is a trace's description.
std::string trace_text(const Value& trace);

}  // namespace rackcast
