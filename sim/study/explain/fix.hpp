// The smallest change with which a deployment that misses its SLO would meet it.
#pragma once

#include "base/progress.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

/// Tries the settings that bear on the miss's causes, and more GPUs only where those fall short.
/// What it finds has met the SLO before the judge, as `run` with its changes does. Nothing where
/// there is no SLO, it is met, or the deployment would not start.
std::optional<Fix> find_fix(const ScenarioSpec& scenario, const RunResult& missed,
                            const Progress& progress = {});

}  // namespace rackcast
