// What every `shapes` document about a model starts with.
#pragma once

#include "sim/study/run_result.hpp"
#include "sim/study/shapes.hpp"

namespace rackcast {

/// The model, hardware, layout and traffic, with the run's standing and warnings.
Value shapes_heading(std::string_view kind, const ScenarioSpec& scenario, const RunResult& result);

}  // namespace rackcast
