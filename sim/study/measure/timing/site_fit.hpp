// Fitting engine timing to a user's own runs: each deployment closely, and what it shows of its GPU
// and its hosts with caution.
#pragma once

#include "sim/study/measure/timing/serving_fit.hpp"

namespace rackcast {

/// The `engines` section of a profile. `earlier` is the section that the runs were planned with, or
/// null; what of it is not fitted again is kept. Every run has a plan and a measurement.
FittedSection<EngineErrors> fit_site_timing(const std::vector<ServingRun>& runs,
                                            const Value& earlier, const Progress& progress);

/// For each deployment, the benchmark that would teach a fit the most, in a sentence.
std::vector<std::string> next_runs(const std::vector<ServingRun>& runs);

}  // namespace rackcast
