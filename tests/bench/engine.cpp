// The event loop's parts.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "base/document.hpp"
#include "sim/serving/simulation.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {
namespace {

ScenarioSpec bench_scenario(const std::string& text) {
  return read_scenario(parse_yaml(text, "benchmark"));
}

/// Long replies, so that nearly every step is a plain decode.
void decode_steps(benchmark::State& state) {
  const ScenarioSpec scenario = bench_scenario(fmt::format(
      "model: llama-3.1-8b\ncluster: {{preset: hgx-h200, gpu: {{preset: h200, memory: 20 TB}}}}\n"
      "workload: {{concurrency: {0}, requests: {0}, input_tokens: 100, output_tokens: 100000}}",
      state.range(0)));
  const Plan plan = make_plan(scenario);
  std::int64_t steps = 0;
  for ([[maybe_unused]] auto round : state)
    steps += simulate(plan, scenario.workload).pools.front().steps;
  state.SetItemsProcessed(steps);
}
BENCHMARK(decode_steps)->Arg(1)->Arg(1024)->Unit(benchmark::kMillisecond);

void plan_one_node(benchmark::State& state) {
  const ScenarioSpec scenario = bench_scenario(
      "{model: llama-3.1-70b, cluster: hgx-h200, deployment: {tp: 8}, workload: {rate: 1, "
      "input_tokens: 9, output_tokens: 9}}");
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(make_plan(scenario));
}
BENCHMARK(plan_one_node)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rackcast
