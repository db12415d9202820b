#include <map>

#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

RunResult benchmarked(const std::string& changes) {
  const ScenarioSpec scenario = scenario_with(changes);
  return run_benchmark(scenario, make_plan(scenario), {.keep_requests = true});
}

const std::string sessions =
    "workload: {concurrency: 60, requests: 900, input_tokens: 1000, output_tokens: 50, turns: 15, "
    "think_time: 5 s}\n";

TEST(Routers, ThatWeighOverlapKeepSessionsWithTheirCachesInOnePoolOrTwo) {
  for (const char* pools : {"replicas: 12", "prefill: {replicas: 12}, decode: {replicas: 2}"}) {
    const auto hits = [&](const char* router) {
      return benchmarked(sessions + fmt::format("deployment: {{{}, router: {}}}", pools, router))
          .prefix_hit_share();
    };
    // Of all prompt tokens, 7 in 8 are history.
    EXPECT_GT(hits("cache_affinity"), 0.8) << pools;
    EXPECT_GT(hits("llm_d"), 0.8) << pools;
    EXPECT_GT(hits("dynamo"), 0.7) << pools;
    EXPECT_LT(hits("round_robin"), 0.45) << pools;
  }
}

TEST(Routers, DoNotLetAHotPrefixSwampOneReplica) {
  const auto served = [](const char* router) {
    return benchmarked(
        fmt::format("{{deployment: {{replicas: 8, router: {}}}, workload: {{rate: 120, requests: "
                    "2400, system_prompt: "
                    "8000, input_tokens: 200, output_tokens: 100}}}}",
                    router));
  };
  const double even_ms = mean_ms(served("least_load"), Metric::e2e);
  for (const char* router : {"cache_affinity", "dynamo", "llm_d"}) {
    const RunResult result = served(router);
    std::map<int, int> counts;
    for (const RequestRecord& record : result.outcome.metrics.records.all())
      ++counts[record.replica];
    for (const auto& [replica, count] : counts) EXPECT_LT(count, 2400 / 3) << router;
    // llm-d weighs the prefix above a queue, so it spreads one only as the KV cache fills.
    if (router != std::string_view("llm_d")) {
      EXPECT_LT(mean_ms(result, Metric::e2e), 1.5 * even_ms) << router;
    }
  }
}

TEST(Routers, SpreadNewSessionsOverIdleReplicas) {
  for (const char* router : {"cache_affinity", "dynamo", "llm_d"}) {
    const RunResult result =
        benchmarked(fmt::format("{{engine: {{kv_capacity_tokens: 60000}}, deployment: {{replicas: "
                                "32, router: {}}}, workload: "
                                "{{concurrency: 60, requests: 1500, turns: 8, input_tokens: 1000, "
                                "output_tokens: 2, think_time: 60 s}}}}",
                                router));
    EXPECT_LT(result.cache->sessions->forgotten_share, 0.03) << router;
  }
}

}  // namespace
}  // namespace rackcast::testing
