// The event loop's parts.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "sim/serving/simulation.hpp"
#include "sim/study/run_result.hpp"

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

/// The Azure trace from its file to its result, without and with the series and the parts of each
/// request's time.
void azure_replay(benchmark::State& state) {
  const char* shared = std::getenv("RACKCAST_SHARED");
  const std::string trace = fmt::format("{}/samples/traces/azure_2023_conv.csv",
                                        shared != nullptr ? shared : "../shared");
  if (!is_file(trace)) return state.SkipWithError("the trace is absent");
  const std::string text = fmt::format(
      "{{model: llama-3.1-70b, cluster: hgx-a100, deployment: {{tp: 4}}, engine: "
      "{{max_batch_tokens: 512, max_batch_size: 128}}, workload: {{trace: '{}'}}}}",
      trace);
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(describe(
        run(bench_scenario(text), {.series_steps = static_cast<std::size_t>(state.range(0))})));
}
BENCHMARK(azure_replay)->Arg(0)->Arg(usual_series_steps)->Unit(benchmark::kMillisecond);

void plan_one_node(benchmark::State& state) {
  const ScenarioSpec scenario = bench_scenario(
      "{model: llama-3.1-70b, cluster: hgx-h200, deployment: {tp: 8}, workload: {rate: 1, "
      "input_tokens: 9, output_tokens: 9}}");
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(make_plan(scenario));
}
BENCHMARK(plan_one_node)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rackcast
