// What a purchase's GPUs draw on average through a year.
#pragma once

#include "sim/study/size/question.hpp"

namespace rackcast {

/// For each pool, what its GPUs together draw beyond idling, at `load` times the scenario's. For
/// requests that all come at once, `load` is the share of the time in which there are any.
std::vector<Power> power_over_idle(const ScenarioSpec& scenario, const TrialPolicy& policy,
                                   const Deployment& deployment, double load);

/// By which each of so many GPUs is below its limit, if they draw `over_idle` together.
double undrawn_kw(const Accelerator& gpu, double gpus, Power over_idle);

}  // namespace rackcast
