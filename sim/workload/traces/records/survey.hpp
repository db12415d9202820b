// One pass over a trace's requests, for its totals and for what `show trace` prints.
#pragma once

#include "sim/workload/trace.hpp"

namespace rackcast::traces {

/// Fills `summary`, `survey` and the count of cancelled requests.
void survey(Trace& trace);

}  // namespace rackcast::traces
