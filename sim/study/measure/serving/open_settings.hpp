// Fills in the settings that a benchmark's row leaves open, where the engine's defaults cannot be
// what it ran with.
#pragma once

#include <functional>

#include "base/io/row_reader.hpp"
#include "sim/study/measure/serving/serving_runs.hpp"

namespace rackcast {

/// Sets the run's scenario, plan and `assumed`. `load` reads a scenario's document. Throws as
/// `make_plan` does where nothing that is open makes the run possible.
void plan_with_open_settings(Value document, const RowReader& row,
                             const std::function<ScenarioSpec(const Value&)>& load,
                             ServingRun& run);

}  // namespace rackcast
