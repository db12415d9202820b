// What keeps a run's time and memory in proportion, checked by what it must leave unchanged.
#include <numeric>

#include "sim/serving/simulation.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

TEST(Coasting, LeavesEveryStepInTheTimelineAndEveryTotalAsItWas) {
  const ScenarioSpec scenario = scenario_with(
      "workload: {rate: 1, requests: 12, input_tokens: 3000, output_tokens: {min: 100, max: 600}}");
  const Plan plan = make_plan(scenario);
  const RunOutcome coasted = simulate(plan, scenario.workload, {.timeline_spans = 100'000});
  const RunOutcome stepped =
      simulate(plan, scenario.workload, {.timeline_spans = 100'000, .stepwise = true});
  EXPECT_TRUE(std::ranges::equal(
      coasted.timeline.steps, stepped.timeline.steps, [](const StepSpan& a, const StepSpan& b) {
        return std::abs(a.start.ns - b.start.ns) <= 2 && a.decodes == b.decodes;
      }));
  const PoolOutcome& pool = coasted.pools.front();
  EXPECT_EQ(pool.decode_tokens, stepped.pools.front().decode_tokens);
  EXPECT_EQ(pool.peak_kv_share, stepped.pools.front().peak_kv_share);
  EXPECT_NEAR(pool.time.total() / stepped.pools.front().time.total(), 1, 1e-9);
  EXPECT_NEAR(pool.time[Part::attention] / stepped.pools.front().time[Part::attention], 1, 0.01);
}

TEST(Speculation, HoldsTheRoomOfItsTokensWithOrWithoutWindows) {
  for (const char* model :
       {"llama-3.1-8b", "{preset: llama-3.1-8b, pattern: [{window: 300}, {}]}"}) {
    const auto peak_units = [&](int drafts) {
      const ScenarioSpec scenario = scenario_with(fmt::format(
          "{{model: {}, engine: {{speculation: {{draft_tokens: {}, acceptance: 1}}}}, workload: "
          "{{rate: inf, requests: 16, input_tokens: 100, output_tokens: 2001}}}}",
          model, drafts));
      const Plan plan = make_plan(scenario);
      const KvLayout& kv = plan.pools.front().memory.kv_layout;
      return simulate(plan, scenario.workload).pools.front().peak_kv_share *
             static_cast<double>(kv.capacity_units) / static_cast<double>(16 * kv.units_for(2100));
    };
    EXPECT_NEAR(peak_units(3), 1, 0.01) << model;
  }
}

TEST(StepCosts, OfLargeCountsLieOnTheKernelsOwn) {
  const Plan plan = make_plan(scenario_with("{model: llama-3.1-70b, deployment: {tp: 4}}"));
  const Pool& pool = plan.pools.front();
  const StageView view{pool, pool.stages.front(), pool.replicas.front().links.front()};
  StepCosts costs(pool, view.stage, view.links);
  for (int tokens = 1025; tokens < 40'000; tokens += 1 + tokens / 23) {
    RankWork work;
    work.add_chunk(tokens, 0, false);
    const double factor = pool.engine.gpu_time_factor * pool.engine.timing.step_factor(0, tokens);
    EXPECT_NEAR(costs.step({&work, 1}).cost[Part::linear] /
                    dense_cost(view, tokens).cost[Part::linear] / factor,
                1, 0.01)
        << tokens;
  }
}

TEST(Routers, OfALargeFleetStillFindEachSessionsCache) {
  for (const char* router : {"cache_affinity", "dynamo", "llm_d"}) {
    const ScenarioSpec scenario = scenario_with(
        fmt::format("{{deployment: {{replicas: 120, router: {}}}, workload: {{concurrency: 240, "
                    "requests: 1920, "
                    "input_tokens: 1000, output_tokens: 10, turns: 8, think_time: 5 s}}}}",
                    router));
    // Of all prompt tokens, 7 in 9 are history.
    EXPECT_GT(run_benchmark(scenario, make_plan(scenario)).prefix_hit_share(), 0.7) << router;
  }
}

TEST(RequestLog, GivesRecordsInOrderFromAFileHoweverTheyEnd) {
  constexpr int count = 40'000;
  std::vector<std::int64_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  Random random(1);
  for (int index = 0; index < count; ++index)
    std::swap(ids[index], ids[std::min<std::int64_t>(count - 1, index + random.integer(0, 50))]);
  RequestLog log;
  for (const std::int64_t id : ids) {
    if (id != count - 5) log.add({.id = id});
  }
  log.keep(10, count);
  std::int64_t next = 10;
  log.for_each([&](const RequestRecord& record) {
    next += next == count - 5 ? 1 : 0;
    ASSERT_EQ(record.id, next++);
  });
  EXPECT_EQ(next, count);
}

}  // namespace
}  // namespace rackcast::testing
