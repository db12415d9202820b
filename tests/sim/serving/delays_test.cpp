// Where requests' time goes, against cases that can be worked out by hand.
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

using enum Delay;

RunResult explained(const std::string& changes) {
  const ScenarioSpec scenario = scenario_with(changes);
  return run_benchmark(scenario, make_plan(scenario), {.series_steps = usual_series_steps});
}

/// Every step takes 10 ms. `rows` are arrival_s, input_tokens and output_tokens.
RunResult played(const std::string& rows, const std::string& engine) {
  const Scratch scratch;
  return explained(
      fmt::format("engine: {{overlap_scheduling: false, {}, {}}}\nworkload: {{trace: '{}'}}",
                  engine, fixed_steps(milliseconds(10)),
                  scratch.write("trace.csv", "arrival_s,input_tokens,output_tokens\n" + rows)));
}

/// Of the slowest request, in milliseconds. The parts that are not listed are 0.
void expect_parts(const RunResult& result, Metric metric, const std::map<Delay, double>& expected) {
  const Delays parts = result.outcome.metrics.delays.slowest(metric, 0).value();
  for (std::size_t index = 0; index < delay_count; ++index) {
    const auto part = static_cast<Delay>(index);
    EXPECT_NEAR(in_ms(parts[part]), expected.contains(part) ? expected.at(part) : 0, 1e-3)
        << name_of(part);
  }
}

double tail_share_of(const RunResult& result, Metric metric, Delay part) {
  const Delays parts = result.outcome.metrics.delays.slowest(metric, tail_share).value();
  return parts[part] / parts.total();
}

TEST(Delays, ARequestWaitsForTheRunningPromptAndThenInLine) {
  // Three chunks of the first, two of the second, and then the third's one.
  const RunResult result = played("0,300,1\n0.0051,200,1\n0.0062,100,1\n", "max_batch_tokens: 100");
  expect_parts(result, Metric::ttft, {{others_prefill, 23.8}, {queue, 20}, {prefill, 10}});
}

TEST(Delays, PromptsInOneStepShareItByTheirTokens) {
  const RunResult result = played("0,10,1\n0.0011,300,1\n0.0022,100,1\n", "max_batch_tokens: 400");
  const Delays all = result.outcome.metrics.delays.slowest(Metric::ttft, 1).value();
  EXPECT_NEAR(3 * in_ms(all[prefill]), 10 + 7.5 + 2.5, 1e-3);
  EXPECT_NEAR(3 * in_ms(all[others_prefill]), 8.9 + 7.8 + 2.5 + 7.5, 1e-3);
}

TEST(Delays, AFullBatchIsAQueueAndAFullCacheIsAWaitForRoom) {
  const std::string rows = "0,600,5\n0.0153,600,1\n";
  expect_parts(played(rows, "max_batch_size: 1"), Metric::ttft, {{queue, 34.7}, {prefill, 10}});
  // The scheduler first sees it when the step ends.
  expect_parts(played(rows, "kv_capacity_tokens: 1000, block_tokens: 1"), Metric::ttft,
               {{queue, 4.7}, {kv_room, 30}, {prefill, 10}});
}

TEST(Delays, StepsOfPromptsAloneStallAReply) {
  const RunResult result =
      played("0,10,11\n0.0251,300,1\n", "preset: sglang, max_batch_tokens: 100");
  expect_parts(result, Metric::tpot, {{decode, 10}, {others_prefill, 3}});
}

TEST(Delays, APreemptedReplyWaitsUntilItIsComputedAgain) {
  const RunResult result =
      played("0,400,200\n0.0001,400,200\n", "kv_capacity_tokens: 1000, block_tokens: 1");
  ASSERT_EQ(result.outcome.metrics.requests.preemptions, 1);
  // The cache is full half way through both. The second then waits for the first to end.
  const Delays parts = result.outcome.metrics.delays.slowest(Metric::e2e, 0).value();
  EXPECT_NEAR(in_ms(parts[preemption]), 1000, 25);
  EXPECT_NEAR(in_ms(parts[decode]), 1980, 15);
}

TEST(Delays, OverloadIsPutDownToTheQueue) {
  for (const char* load :
       {"input_tokens: 2000, output_tokens: 20", "input_tokens: 2000, output_tokens: 200"}) {
    const RunResult result =
        explained(fmt::format("workload: {{rate: 200, requests: 2000, {}}}", load));
    EXPECT_GT(tail_share_of(result, Metric::ttft, queue), 0.8) << load;
  }
}

TEST(Delays, LongPromptsArePutDownToPrefill) {
  const RunResult result = explained(
      "workload: {rate: 0.01, requests: 30, arrivals: uniform, input_tokens: 60000, output_tokens: "
      "20}");
  EXPECT_GT(tail_share_of(result, Metric::ttft, prefill), 0.85);
}

TEST(Delays, ASmallKvPoolIsPutDownToPreemption) {
  const RunResult result = explained(
      "engine: {kv_capacity_tokens: 8000}\nworkload: {concurrency: 16, requests: 200, "
      "input_tokens: 200, output_tokens: {min: 500, max: 1500}}");
  EXPECT_GT(tail_share_of(result, Metric::tpot, preemption), 0.5);
  EXPECT_GT(tail_share_of(result, Metric::ttft, preemption), 0.5);
}

TEST(Delays, ASlowLinkIsPutDownToTheHandOver) {
  const RunResult result = explained(R"(
    cluster: {preset: hgx-h200, nics: {bandwidth: 1 Gb/s}}
    deployment: {prefill: {tp: 8}, decode: {tp: 8}}
    workload: {rate: 0.1, requests: 30, arrivals: uniform, input_tokens: 8000, output_tokens: 20})");
  EXPECT_GT(tail_share_of(result, Metric::ttft, handover), 0.85);
  const Delays parts = result.outcome.metrics.delays.slowest(Metric::ttft, 1).value();
  EXPECT_NEAR(parts[handover] / (result.outcome.kv_transfer_time / 30), 1, 0.1);
}

TEST(TimeSeries, KeepsToItsStepsAndToLittlesLaw) {
  const RunResult result =
      explained("workload: {rate: 20, requests: 20000, input_tokens: 1000, output_tokens: 100}");
  const Metrics& metrics = result.outcome.metrics;
  EXPECT_LE(metrics.shown_until / metrics.series.step(), usual_series_steps);
  const TimeStep all = metrics.series.sum_of({}, 2 * metrics.shown_until);
  EXPECT_EQ(all.arrivals, 20000);
  EXPECT_EQ(all.output_tokens, 20000 * 100);
  const double ttft = mean_ms(result, Metric::ttft);
  EXPECT_NEAR(1000 * all.occupancy.waiting / 20000, ttft, 0.1 * ttft);
  const double decoding = 20 * (mean_ms(result, Metric::e2e) - ttft) / 1000;
  EXPECT_NEAR(all.occupancy.batch / all.length.value, decoding, 0.03 * decoding);
  const double tokens = all.occupancy.kv_share / all.length.value *
                        static_cast<double>(result.plan.pools[0].memory.kv_capacity_tokens);
  EXPECT_NEAR(tokens / (decoding * 1100), 1, 0.15);
}

}  // namespace
}  // namespace rackcast::testing
