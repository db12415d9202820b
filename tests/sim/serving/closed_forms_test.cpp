// The engine against results that can be worked out by hand.
#include <cmath>

#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

const std::string ten_ms = fixed_steps(milliseconds(10));

TEST(ClosedForm, MD1WaitingTime) {
  const RunResult result =
      run_with("engine: {max_batch_size: 1, overlap_scheduling: false, " + ten_ms +
               "}\n"
               "workload: {rate: 70, requests: 60000, input_tokens: 10, output_tokens: 1}");
  const double wait = 0.7 * 10 / (2 * (1 - 0.7));
  EXPECT_NEAR(mean_ms(result, Metric::ttft) - 10, wait, 0.05 * wait);
  EXPECT_FALSE(result.verdict.saturated);
}

TEST(ClosedForm, PipelineBubble) {
  constexpr double chunks = 6;
  for (const int stages : {2, 4, 8}) {
    const RunResult result = run_with(
        fmt::format("deployment: {{pp: {}}}\n", stages) + "engine: {max_batch_tokens: 16, " +
        ten_ms + "}\nworkload: {concurrency: 1, requests: 1, input_tokens: 96, output_tokens: 1}");
    const Cost time = result.gpu_time();
    EXPECT_NEAR(mean_ms(result, Metric::ttft), 10 * (chunks + stages - 1), 0.5);
    EXPECT_NEAR(time[Part::bubble] / time.total(), (stages - 1) / (chunks + stages - 1), 0.005);
  }
}

TEST(ClosedForm, MicroBatchesKeepEveryStageBusy) {
  const RunResult result =
      run_with("deployment: {pp: 4}\nengine: {" + ten_ms +
               "}\nworkload: {concurrency: 8, requests: 8, input_tokens: 8, output_tokens: 500}");
  EXPECT_NEAR(mean_ms(result, Metric::tpot), 40, 0.5);
  EXPECT_LT(result.gpu_time()[Part::bubble] / result.gpu_time().total(), 0.02);
}

TEST(ClosedForm, ShortCompanionsDoNotSpeedUpALongSequence) {
  const Scratch scratch;
  for (const std::string engine : {"vllm", "sglang", "trtllm"}) {
    const auto attention = [&](int companions) {
      std::string trace = "arrival_s,input_tokens,output_tokens\n0,120000,200\n";
      for (int count = 0; count < companions; ++count) trace += "0,100,200\n";
      return run_with(fmt::format("engine: {}\ndeployment: {{tp: 8, phase: decode}}\n"
                                  "workload: {{trace: '{}'}}",
                                  engine, scratch.write("trace.csv", trace)))
          .gpu_time()[Part::attention];
    };
    const Duration alone = attention(0);
    for (const int companions : {3, 15, 63})
      EXPECT_GE(attention(companions) / alone, 0.999) << engine << " " << companions;
  }
}

TEST(ClosedForm, TpotLeavesOutTheFirstToken) {
  EXPECT_NEAR(in_ms(*time_per_output_token(milliseconds(1000), milliseconds(3000), 101)), 20, 1e-9);
  const RunResult result = run_with(
      "workload: {rate: 1, requests: 5, input_tokens: 9, output_tokens: 1}\nslo: {tpot: {p99: 1 "
      "us}}");
  EXPECT_FALSE(result.latency(Metric::tpot));
  EXPECT_FALSE(result.latency(Metric::itl));
  EXPECT_TRUE(result.verdict.met());
  EXPECT_EQ(result.attainment, 1);
}

TEST(ClosedForm, LittlesLawInAClosedLoop) {
  const RunResult result = run_with(
      "workload: {concurrency: 16, requests: 3000, input_tokens: {min: 50, max: 900}, "
      "output_tokens: {min: 5, max: 40}}");
  EXPECT_NEAR(result.throughput().requests * result.latency(Metric::e2e)->mean.value, 16, 0.1);
}

TEST(ClosedForm, StreamedChunksHoldSeveralTokens) {
  const RunResult result =
      run_with("engine: {stream_interval: 5, " + ten_ms +
               "}\nworkload: {concurrency: 1, requests: 1, input_tokens: 8, output_tokens: 22}");
  // Chunks end at tokens 1, 5, 10, 15, 20 and 22.
  EXPECT_EQ(result.outcome.metrics.measured.latency(Metric::itl).count(), 5);
  EXPECT_NEAR(mean_ms(result, Metric::itl), (40 + 50 + 50 + 50 + 20) / 5.0, 1e-6);
  EXPECT_NEAR(mean_ms(result, Metric::tpot), 10, 1e-6);
}

TEST(ClosedForm, SpeculationYieldsAGeometricRunOfTokens) {
  const RunResult result = run_with(
      "engine: {speculation: {draft_tokens: 3, acceptance: 0.7}, " + ten_ms +
      "}\nworkload: {concurrency: 10, requests: 10, input_tokens: 8, output_tokens: 3000}");
  EXPECT_NEAR(10 / mean_ms(result, Metric::tpot), (1 - std::pow(0.7, 4)) / (1 - 0.7), 0.04);
}

TEST(ClosedForm, RejectedRequestsCountAsInfinitelySlow) {
  Histogram sample;
  for (int i = 1; i <= 9; ++i) sample.add(i);
  EXPECT_NEAR(*statistic_of(sample, 1, 50), 5.5, 1e-9);
  EXPECT_TRUE(std::isinf(*statistic_of(sample, 1, 95)));
  EXPECT_NEAR(*statistic_of(sample, 1, std::nullopt), 5, 1e-9);
}

}  // namespace
}  // namespace rackcast::testing
