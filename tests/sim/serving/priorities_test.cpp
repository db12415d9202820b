// Classes with their own priorities and limits in one pool.
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

double class_ttft_ms(const RunResult& result, std::size_t index) {
  return 1e3 * result.outcome.metrics.measured.classes.at(index).latency(Metric::ttft).mean();
}

std::string one_at_a_time(const std::string& engine) {
  return fmt::format("engine: {{{}, max_batch_size: 1, overlap_scheduling: false, {}}}\n", engine,
                     fixed_steps(milliseconds(10)));
}

// Cobham's formula: class k waits R / ((1 - s[k-1]) (1 - s[k])), where R is half the sum of
// rate x service^2 and s[k] is the load of the classes up to k.
TEST(Priorities, MatchTheMG1Formula) {
  const RunResult result =
      run_with(one_at_a_time("preset: vllm") +
               "workload: {rate: 40, requests: 80000, input_tokens: 10, classes: {"
               "urgent: {share: 3, priority: 0, output_tokens: 1}, "
               "slow: {share: 1, priority: 1, output_tokens: 4}}}");
  const double residual = (30 * 0.01 * 0.01 + 10 * 0.04 * 0.04) / 2 * 1e3;
  const double urgent = residual / (1 - 0.3);
  const double slow = residual / ((1 - 0.3) * (1 - 0.7));
  EXPECT_NEAR(class_ttft_ms(result, 0) - 10, urgent, 0.04 * urgent);
  EXPECT_NEAR(class_ttft_ms(result, 1) - 10, slow, 0.05 * slow);
}

TEST(Priorities, SglangTakesARunningRequestsPlaceOnlyPastItsGap) {
  const auto with_gap = [](int gap) {
    return run_with(one_at_a_time("preset: sglang") +
                    fmt::format("workload: {{rate: 2, requests: 600, input_tokens: 10, classes: {{"
                                "urgent: {{share: 3, priority: 0, output_tokens: 1}}, "
                                "slow: {{share: 1, priority: {}, output_tokens: 100}}}}}}",
                                gap));
  };
  const RunResult near = with_gap(10);
  const RunResult far = with_gap(11);
  EXPECT_EQ(near.outcome.metrics.requests.preemptions, 0);
  EXPECT_GT(class_ttft_ms(near, 0), 200);
  EXPECT_GT(far.outcome.metrics.requests.preemptions, 0);
  EXPECT_LT(class_ttft_ms(far, 0), 25);
}

TEST(Priorities, EachClassIsHeldToItsOwnLimits) {
  const auto with_limit = [](const std::string& limit) {
    return run_with(one_at_a_time("preset: vllm") +
                    "workload: {rate: 80, input_tokens: 10, output_tokens: 1, classes: {"
                    "urgent: {share: 9, priority: 0}, "
                    "slow: {share: 1, priority: 1, slo: {ttft: {mean: " +
                    limit + "}}}}}\nslo: {ttft: {mean: 30 ms}}");
  };
  // They wait 14 and 71 ms.
  EXPECT_TRUE(with_limit("150 ms").verdict.met());
  const RunResult missed = with_limit("50 ms");
  EXPECT_FALSE(missed.verdict.met());
  EXPECT_TRUE(std::ranges::all_of(missed.class_checks(0), &LimitCheck::met));
  EXPECT_FALSE(std::ranges::all_of(missed.class_checks(1), &LimitCheck::met));
}

}  // namespace
}  // namespace rackcast::testing
