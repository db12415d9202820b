// What `rackcast show trace` prints.
#pragma once

#include "sim/report/page.hpp"
#include "sim/workload/trace.hpp"

namespace rackcast {

Page trace_page(const Trace& trace);

}  // namespace rackcast
