#include "sim/serving/cache/prefix_cache.hpp"

#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

Request prompt_of(std::initializer_list<std::uint64_t> ids) {
  Request request{.input_tokens = 100 * static_cast<int>(ids.size())};
  for (const std::uint64_t id : ids) request.prefix.push_back({id, 100});
  return request;
}

void serve_from(PrefixCache& cache, const Request& request) {
  KvHold hold;
  cache.hold_pieces(request, request.input_tokens, true, hold);
  cache.release(hold);
}

TEST(PrefixCache, OnlyALeadingRunMatches) {
  PrefixCache cache({1}, Eviction::lru);
  serve_from(cache, prompt_of({1, 2, 3}));
  EXPECT_EQ(cache.match(prompt_of({1, 2, 4}).prefix).usable, 200);
  EXPECT_EQ(cache.match(prompt_of({2, 3}).prefix).usable, 0);
}

TEST(PrefixCache, EvictsTheLeastRecentlyUsedFromTheEndAndKeepsWhatIsInUse) {
  PrefixCache cache({1}, Eviction::lru);
  KvHold running;
  cache.hold_pieces(prompt_of({9}), 100, true, running);
  serve_from(cache, prompt_of({1, 2, 3}));
  serve_from(cache, prompt_of({4}));
  cache.shrink_to(230);
  EXPECT_EQ(cache.match(prompt_of({1, 2, 3}).prefix).usable, 130);
  cache.shrink_to(0);
  EXPECT_EQ(cache.match(prompt_of({9}).prefix).in_use, 100);
}

TEST(PrefixCache, WithAStateAPromptGoesOnOnlyFromACheckpoint) {
  PrefixCache cache({1, [](std::int32_t) { return 1000; }}, Eviction::lru);
  serve_from(cache, prompt_of({1, 2, 3, 4}));
  EXPECT_EQ(cache.idle_units(), 400 + 2 * 1000);
  EXPECT_EQ(cache.match(prompt_of({1, 2, 3, 4, 5}).prefix).usable, 400);
  const PrefixMatch branch = cache.match(prompt_of({1, 2, 7}).prefix);
  EXPECT_EQ(branch.present, 200);
  EXPECT_EQ(branch.usable, 0);
}

double hit_share(const RunResult& result) {
  return static_cast<double>(result.outcome.metrics.requests.reused_tokens) /
         static_cast<double>(result.outcome.metrics.requests.input_tokens);
}

TEST(PrefixCache, ASharedSystemPromptIsComputedOnce) {
  const std::string workload =
      "workload: {rate: 1, requests: 100, input_tokens: 800, output_tokens: 4, system_prompt: "
      "3200}\n";
  const RunResult cached = run_with(workload);
  EXPECT_NEAR(hit_share(cached), 0.8 * 0.99, 1e-9);
  EXPECT_LT(mean_ms(cached, Metric::ttft),
            0.6 * mean_ms(run_with(workload + "engine: {prefix_caching: false}"), Metric::ttft));
}

TEST(PrefixCache, AModelWithAWindowInEveryLayerGetsTheSameHits) {
  const std::string load =
      "workload: {rate: 5, requests: 60, system_prompt: 4096, input_tokens: 5000, output_tokens: "
      "20}\n";
  const RunResult full = run_with(load);
  const RunResult windowed = run_with(load + "model: {preset: llama-3.1-8b, window: 1024}");
  EXPECT_GT(hit_share(full), 0.4);
  EXPECT_NEAR(hit_share(windowed), hit_share(full), 0.02);
  // Each running request still holds its own window.
  const PoolOutcome& outcome = windowed.outcome.pools[0];
  EXPECT_GE(outcome.peak_kv_share * windowed.plan.pools[0].memory.kv_capacity_tokens, 1023.9);
}

}  // namespace
}  // namespace rackcast::testing
