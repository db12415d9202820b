// Scenarios for tests, written as changes to a small one.
#pragma once

#include <fmt/core.h>

#include "sim/study/run_result.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

/// `changes` is YAML; a workload in it replaces the small scenario's.
inline ScenarioSpec scenario_with(const std::string& changes) {
  Value document = yaml(
      "{model: llama-3.1-8b, cluster: hgx-h200, workload: {rate: 5, requests: 20, input_tokens: "
      "500, output_tokens: 20}}");
  const Value given = yaml(changes);
  for (const auto& [key, value] : given.entries()) document.set(key, value);
  return read_scenario(document);
}

inline RunResult run_with(const std::string& changes, const SimulationOptions& options = {}) {
  return run(scenario_with(changes), options);
}

/// Engine settings under which every stage's step takes `step` and nothing else takes time.
inline std::string fixed_steps(Duration step) {
  EngineTiming timing;
  for (const TimingField& field : timing_fields()) timing.*field.member = 0;
  timing.step_time = step.value;
  std::string text;
  const Value map = describe(timing);
  for (const auto& [key, value] : map.entries())
    text += fmt::format("{}: {}, ", key, value.as_text());
  return "gpu_time_factor: 0, timing: {" + text + "}";
}

inline double mean_ms(const RunResult& result, Metric metric) {
  return in_ms(result.latency(metric).value().mean);
}

}  // namespace rackcast::testing
