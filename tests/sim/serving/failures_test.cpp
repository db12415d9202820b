// Nodes that fail during a run, and replicas that start and stop.
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

/// Two nodes, each of which serves one request at a time, in 0.1 s.
std::string two_servers(const std::string& cluster, const std::string& deployment = "") {
  return fmt::format(
      "cluster: {{preset: hgx-h200, {}}}\ndeployment: {{replicas: 2, tp: 8, {}}}\n"
      "engine: {{start_time: 20 s, max_batch_size: 1, overlap_scheduling: false, {}}}\n",
      cluster, deployment, fixed_steps(milliseconds(10)));
}

const std::string down_for_40_s = "failures: [{node: 1, at: 100 s, back_after: 40 s}]";

TEST(Failures, TheDipAndTheRecoveryAreThoseOfTheBacklog) {
  const RunResult result =
      run_with(two_servers(down_for_40_s) +
               "workload: {rate: 15, duration: 400 s, input_tokens: 10, output_tokens: 10}");
  const FailureEffect& effect = result.failures.at(0);
  EXPECT_EQ(effect.outcome.replicas, 1);
  EXPECT_NEAR(effect.outcome.out_for.value().value, 40 + 20, 1e-6);
  EXPECT_NEAR(effect.lowest_throughput.value(), 100, 3);
  EXPECT_NEAR(effect.dip().value(), 1 - 10.0 / 15, 0.05);
  // In 60 s the queue grows by 5 a second, and then two servers clear 5 a second.
  EXPECT_NEAR(effect.recovery.value().value, 120, 25);
  EXPECT_EQ(result.outcome.metrics.requests.completed, result.outcome.metrics.requests.arrived);
}

TEST(Failures, ALostRequestStartsAgainAndKeepsItsArrival) {
  const RunResult result =
      run_with(two_servers(down_for_40_s) +
               "workload: {concurrency: 2, requests: 2, input_tokens: 10, output_tokens: 15000}");
  EXPECT_EQ(result.failures.at(0).outcome.lost_requests, 1);
  // It waits on the other node until 150 s, and then takes 150 s.
  EXPECT_NEAR(result.latency(Metric::e2e).value().max.value, 300, 1);
}

TEST(Failures, ACacheIsColdAfterwards) {
  const auto computed = [](const std::string& failures) {
    return run_with("cluster: {preset: hgx-h200, failures: [" + failures +
                    "]}\nengine: {start_time: 1 s, prefix_caching: true}\nworkload: {concurrency: "
                    "1, think_time: 10 s, requests: 6, system_prompt: 4096, input_tokens: 16, "
                    "output_tokens: 2}")
        .outcome.pools.at(0)
        .prompt_tokens;
  };
  EXPECT_EQ(computed("{node: 0, at: 25 s, back_after: 1 s}") - computed(""), 4096);
}

TEST(Failures, MissTheSloInTheirWindowAndNotWithRoomToSpare) {
  const auto is_met_at = [](int rate) {
    return run_with(two_servers(down_for_40_s) +
                    fmt::format("workload: {{rate: {}, input_tokens: 10, output_tokens: 10}}\n"
                                "slo: {{ttft: {{p99: 2 s}}}}",
                                rate))
        .verdict.met();
  };
  EXPECT_TRUE(is_met_at(5));
  EXPECT_FALSE(is_met_at(15));
}

TEST(Failures, ThoseThatCannotBeSimulatedAreRefused) {
  const auto refusal = [](const std::string& failure) {
    return error_of([&] { run_with("cluster: {preset: hgx-h200, failures: [" + failure + "]}"); });
  };
  EXPECT_TRUE(contains(refusal("{node: 3, at: 1 s, back_after: 1 s}"), "node"));
  EXPECT_TRUE(contains(refusal("{node: 0, at: 1 h, back_after: 1 s}"), "run"));
  EXPECT_NE(refusal("{node: 0, at: 1 s}"), "");
}

TEST(Shifts, AReplicaServesOnlyOnceItHasStarted) {
  const RunResult result = run_with(
      two_servers("nodes: 2",
                  "shifts: [{duration: 100 s, replicas: 1}, {duration: 900 s, replicas: 2}]") +
      "workload: {rate: inf, requests: 3200, input_tokens: 10, output_tokens: 10}");
  // 1,200 requests in the first 120 s, and then 20 a second.
  EXPECT_NEAR((result.outcome.end - Instant{}).value, 220, 1);
}

}  // namespace
}  // namespace rackcast::testing
