// The cost of reading and playing traffic, and of loading a model at each point of a sweep.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "sim/model/model.hpp"
#include "sim/workload/trace.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {
namespace {

constexpr int trace_rows = 20'000;

std::string azure_row(int row, Random& random) {
  return fmt::format("{}2025-03-01 {:02}:{:02}:{:02}.{:07},{},{}\n",
                     row == 0 ? "TIMESTAMP,ContextTokens,GeneratedTokens\n" : "", row / 3600,
                     row / 60 % 60, row % 60, random.integer(0, 9'999'999), random.integer(1, 4000),
                     random.integer(1, 500));
}

std::string mooncake_row(int row, Random& random) {
  const auto blocks = random.integer(1, 48);
  std::string ids = "0";
  for (int block = 1; block < blocks; ++block) ids += fmt::format(", {}", row * 9 + block);
  return fmt::format(
      R"({{"timestamp": {}, "input_length": {}, "output_length": 300, "hash_ids": [{}]}})"
      "\n",
      row * 300, blocks * 512 - 7, ids);
}

void reading_a_trace(benchmark::State& state, std::string (*make_row)(int, Random&)) {
  Random random(1);
  std::string content;
  for (int row = 0; row < trace_rows; ++row) content += make_row(row, random);
  const TraceOptions options{.path = std::filesystem::temp_directory_path() /
                                     fmt::format("rackcast-bench-{}", getpid())};
  write_file(options.path, content);
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(read_trace(options));
  state.SetItemsProcessed(state.iterations() * trace_rows);
  std::filesystem::remove(options.path);
}
BENCHMARK_CAPTURE(reading_a_trace, azure, azure_row)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(reading_a_trace, mooncake, mooncake_row)->Unit(benchmark::kMillisecond);

/// A gateway's log of `range(0)` rows, each written as its reply ends. Peak memory is the
/// process's.
void reading_a_long_log(benchmark::State& state) {
  const TraceOptions options{.path = std::filesystem::temp_directory_path() /
                                     fmt::format("rackcast-bench-{}", getpid())};
  write_file_in_parts(options.path, [&](const TextSink& sink) {
    Random random(1);
    for (std::int64_t row = 0; row < state.range(0); ++row) {
      const std::int64_t ms = row * 8 + random.integer(0, 5000);
      sink(fmt::format(
          R"({{"time": "2026-03-14T{:02}:{:02}:{:02}.{:03}Z", "request_id": "req-{:x}", "session_id": "s{}", "model": "chat", )"
          R"("status": 200, "request_time": 1.{}, "usage": {{"prompt_tokens": {}, "completion_tokens": {}, )"
          R"("prompt_tokens_details": {{"cached_tokens": 64}}}}}})"
          "\n",
          ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, ms % 1000, random.bits(), row / 5,
          random.integer(1, 999), random.integer(100, 4000), random.integer(1, 500)));
    }
  });
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(read_trace(options));
  state.SetItemsProcessed(state.iterations() * state.range(0));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_MB"] = static_cast<double>(usage.ru_maxrss) / 1000;
  std::filesystem::remove(options.path);
}
BENCHMARK(reading_a_long_log)
    ->Arg(1'000'000)
    ->Arg(10'000'000)
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

void making_requests(benchmark::State& state) {
  const Workload workload = load_workload(parse_yaml(
      "{rate: 10, requests: 100k, input_tokens: {median: 1k, p99: 8k}, output_tokens: 256}", ""));
  for ([[maybe_unused]] auto step : state) {
    for (RequestSource source(workload, 1); source.next_arrival() != never;) {
      benchmark::DoNotOptimize(source.take());
    }
  }
  state.SetItemsProcessed(state.iterations() * workload.requests);
}
BENCHMARK(making_requests)->Unit(benchmark::kMillisecond);

void loading_a_model(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(load_model("deepseek-r1"));
}
BENCHMARK(loading_a_model)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rackcast
