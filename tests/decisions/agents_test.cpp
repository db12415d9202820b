// Purchases and verdicts for users who have long conversations.
#include <fmt/core.h>

#include "sim/study/size.hpp"
#include "sim/study/size/question.hpp"
#include "tests/decisions/questions.hpp"

namespace rackcast::testing {
namespace {

/// Each user's history is about 7,000 tokens, so a GPU's cache holds few of them.
Value short_agents(const std::string& changes) {
  return changed(yaml(R"(
model: llama-3.1-8b
engine: {preset: vllm, kv_capacity_tokens: 60000}
workload:
  concurrency: 300
  agent: {turns: 12, first_tokens: 6000, added_tokens: 200, output_tokens: 4, tool_seconds: {min: 2, max: 6}}
slo: {ttft: {p90: 200 ms}})"),
                 changes);
}

RunResult with_users(int users, const std::string& changes = "{}") {
  return ran(changed(
      short_agents(fmt::format("{{cluster: hgx-h200, workload: {{concurrency: {}}}}}", users)),
      changes));
}

TEST(Agents, TheWorkingSetIsTheirHistoriesAndTheCacheThrashesWhereTheRunSays) {
  const std::string room = "engine: {kv_capacity_tokens: 400000}";
  const SessionCacheFigures light = *with_users(20, room).cache->sessions;
  // A conversation has no history for one pause in twelve.
  EXPECT_NEAR(light.working_tokens / (20 * 7000.0 * 11 / 12), 1, 0.05);
  const double users = 20 * light.thrash_load.value();
  EXPECT_LT(with_users(static_cast<int>(0.7 * users), room).cache->sessions->forgotten_share, 0.05);
  EXPECT_GT(with_users(static_cast<int>(1.3 * users), room).cache->sessions->forgotten_share, 0.3);
}

TEST(Agents, ADurationCutsAClosedLoopAtThatTime) {
  const RunResult result = with_users(5, "workload: {duration: 10 min}");
  EXPECT_NEAR(result.outcome.metrics.span.value, 600, 3);
  EXPECT_NEAR(result.outcome.metrics.requests.arrived,
              5 * 600 / (4 + result.latency(Metric::e2e)->mean.value), 30);
}

TEST(Agents, SizeBuysMemoryOnlyWhereItIsCheaperThanGpus) {
  const auto bought = [](const char* price) {
    const Value answer = size(short_agents(fmt::format(
        "{{candidates: [{{cluster: {{preset: hgx-h200, gpus_per_node: 1}}, deployment: {{tp: 1, "
        "router: cache_affinity}}}}], "
        "prices: {{memory: {} USD/GB}}, sizing: {{seeds: 1, kv_tiers: {{host: [0 GB, 120 GB]}}}}}}",
        price)));
    return answer.at("candidates").items().front();
  };
  const Value cheap = bought("8");
  const Value dear = bought("80000");
  EXPECT_LT(figure(cheap, "gpus"), figure(dear, "gpus"));
  EXPECT_EQ(figure(cheap, "cost.kv_tiers_usd_per_year"), figure(cheap, "gpus") * 120 * 8 / 4);
  EXPECT_EQ(figure(dear, "hardware.kv_memory_gb"), 0);
  EXPECT_TRUE(contains(cheap.at("cache_advice").as_text(), "is a better buy than more GPUs"));
  EXPECT_TRUE(contains(dear.at("cache_advice").as_text(), "no better a buy"));
  const RunResult longer =
      ran(changed(cheap.at("scenario"), "{seed: 9, workload: {duration: 10 min}}"));
  EXPECT_TRUE(longer.verdict.met());
  EXPECT_GT(longer.cache->tiers.at(1).hit_share, 0.3);
}

TEST(Agents, SizeSaysHowManyUsersAClusterServes) {
  const Value present = size(short_agents("{cluster: {preset: hgx-h200, gpus_per_node: 1, nodes: "
                                          "1}, deployment: {tp: 1}, workload: {concurrency: 10}, "
                                          "sizing: {seeds: 1}}"))
                            .at("present");
  const auto users = static_cast<int>(figure(present, "max_load.concurrency"));
  EXPECT_TRUE(contains(present.at("text").as_text(), fmt::format("up to {} users", users)));
  EXPECT_TRUE(with_users(users).verdict.met());
  EXPECT_FALSE(with_users(users + 2).verdict.met());
}

TEST(Agents, SizesOfATierNeedItsPrice) {
  EXPECT_TRUE(contains(
      error_of([] {
        size(short_agents("{candidates: [hgx-h200], sizing: {kv_tiers: {host: [0 GB, 9 GB]}}}"));
      }),
      "needs prices.memory"));
}

TEST(Agents, ASharedStoreIsNeverFreeForWantOfAPrice) {
  const std::string store =
      "candidates: [hgx-h200], engine: {kv_tiers: [{name: store, size: 40 TB, bandwidth: 50 GB/s, "
      "shared: true}]}";
  EXPECT_TRUE(contains(error_of([&] { load_question(short_agents("{" + store + "}")); }),
                       "needs prices.storage"));
  EXPECT_NO_THROW(load_question(short_agents("{" + store + ", prices: {storage: 0 USD/GB}}")));
}

}  // namespace
}  // namespace rackcast::testing
