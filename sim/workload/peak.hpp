// The part of a day that decides how many servers it needs.
#pragma once

#include "sim/workload/workload.hpp"

namespace rackcast {

/// The busiest `window` of a long schedule or trace, with a little before and after it. A schedule
/// that holds its peak so long gives a constant rate. Nothing where that would save little, or
/// where a trace's prefixes need a longer time to fill the caches.
std::optional<Workload> peak_of(const Workload& workload, Duration window);

}  // namespace rackcast
