// Cells of a fleet and peaks of a day.
#include "sim/study/judge/cell.hpp"
#include "sim/study/size.hpp"
#include "sim/study/size/search/counts.hpp"
#include "sim/workload/peak.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

constexpr Duration ten_minutes = seconds(600);

std::optional<Workload> peak_of_day(const std::string& schedule) {
  return peak_of(
      load_workload(yaml("{input_tokens: 9, output_tokens: 9, schedule: " + schedule + "}")),
      ten_minutes);
}

TEST(Cell, KeepsEachReplicasLoadAndThePoolsProportion) {
  const ScenarioSpec fleet = scenario_with(
      "{deployment: {prefill: {replicas: 700}, decode: {replicas: 300}}, engine: {kv_tiers: "
      "[{name: "
      "store, size: 100 TB, bandwidth: 100 GB/s, shared: true}]}, workload: {rate: 1000, "
      "input_tokens: 9, output_tokens: 9}}");
  const Cell cell = cell_of(fleet, {0.01, 4, 0.001});
  EXPECT_EQ(to_text(cell.scenario.system.deployment),
            "prefill 14 replicas of tp 1; decode 6 replicas of tp 1");
  EXPECT_DOUBLE_EQ(cell.scenario.workload.offered_rate().value(), 20);
  EXPECT_NEAR(make_plan(cell.scenario).pools.front().tiers.at(0).size.value, 2e12, 1e6);
  EXPECT_EQ(cell_of(fleet, {0.51}).share, 1);
}

TEST(Cell, HasTheLoadOfTheReplicasThatAreAlive) {
  const Cell cell = cell_of(
      scenario_with("{cluster: {preset: hgx-h200, nodes: 5, dead_nodes: [0]}, deployment: "
                    "{replicas: 40}, workload: {rate: 64, input_tokens: 9, output_tokens: 9}}"),
      {0.25});
  EXPECT_EQ(make_plan(cell.scenario).pools.front().replicas.size(), 8U);
  EXPECT_DOUBLE_EQ(cell.scenario.workload.offered_rate().value(), 16);
}

TEST(Peak, ThatIsHeldIsAConstantRate) {
  const Workload level =
      peak_of_day("[{duration: 8 h, rate: 20}, {duration: 1 h, rate: 200}]").value();
  EXPECT_TRUE(level.arrivals.schedule.empty());
  EXPECT_NEAR(level.offered_rate().value(), 200, 1e-9);
  // The busiest ten minutes end at the top of the ramp, which rises by 1 a minute.
  EXPECT_NEAR(peak_of_day("[{duration: 3 h, rate: 20, ramp_to: 200}]")->offered_rate().value(), 195,
              1e-6);
}

TEST(Peak, ThatIsBriefKeepsItsShapeAcrossMidnight) {
  const Workload part =
      peak_of_day("[{duration: 1 min, rate: 500}, {duration: 5 h, rate: 20}]").value();
  EXPECT_NEAR(part.cycle()->requests, 60 * 500 + 19 * 60 * 20, 1e-6);
  EXPECT_NEAR(rate_at(part.arrivals.schedule, seconds(630)), 500, 1e-9);
  EXPECT_FALSE(peak_of_day("[{duration: 1 min, rate: 500}, {duration: 20 min, rate: 20}]"));
}

TEST(Peak, OfATraceIsWhereTheTokensAreAndNotTheRequests) {
  // Four rows a second for three hours. Those of minutes 100 to 110 are long.
  std::string rows = "arrival,input_tokens,output_tokens\n";
  for (int row = 0; row < 43'200; ++row)
    rows += fmt::format("{},{},10\n", row / 4.0, row / 2400 == 10 ? 5000 : 100);
  const Scratch scratch;
  const Workload day = load_workload(Value::map({{"trace", scratch.write("day.csv", rows)}}));
  const Workload part = peak_of(scale_load(day, 2), ten_minutes).value();
  EXPECT_NEAR(static_cast<double>(part.requests), 2 * 12 * 240, 4);
  EXPECT_NEAR(part.offered_rate().value(), 8, 0.01);
  EXPECT_NEAR(part.mean_input_tokens(), (10 * 5000 + 2 * 100) / 12.0, 5);
}

TEST(Ledger, GivesAnotherProcessTheSameFindingsWithoutASimulation) {
  const ScenarioSpec scenario = scenario_with("slo: {ttft: {p90: 1 ms}}");
  const auto theirs = std::make_shared<Ledger>();
  const Finding found =
      theirs->find_or("a", [&] { return Trials(scenario, {}).glance(scenario.system.deployment); });
  Ledger ours;
  ours.add_packed(theirs->packed());
  const Finding known = ours.find_or("a", [] { return Finding{.met = true}; });
  EXPECT_FALSE(known.met);
  EXPECT_EQ(known.reason, found.reason);
  EXPECT_EQ(known.observed.value(), found.observed.value());
  EXPECT_TRUE(ours.find_or("b", [] { return Finding{.met = true}; }).met);
}

}  // namespace
}  // namespace rackcast::testing
