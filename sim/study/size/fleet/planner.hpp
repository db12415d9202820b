// A candidate's fleet year by year: the nodes to add, those to hire, and the room for batch work.
#pragma once

#include "sim/study/size/fleet/groups/layouts.hpp"

namespace rackcast {

/// With every load `load` times as high. Given `like`, it is a what-if: that fleet's mean draws are
/// kept, and no day of hiring is simulated. Throws Infeasible.
Fleet plan_fleet(const Candidate& candidate, std::span<const ServiceLayouts> services,
                 const SizingOptions& options, double load = 1, const Fleet* like = nullptr);

}  // namespace rackcast
