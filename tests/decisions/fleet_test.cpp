// Fleets whose answers can be worked out by hand.
#include <cmath>

#include "sim/study/services/services.hpp"
#include "sim/study/size.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "tests/sim/fleets.hpp"

namespace rackcast::testing {
namespace {

double field(const Value& value, std::string_view path) {
  const Value* found = value.find_path(path);
  return found != nullptr ? found->as_number() : -1;
}

Value planned(const std::string& changes) {
  return size(node_servers(changes)).at("candidates").items().front();
}

/// Through text, as a user would pass it on.
bool is_reproduced(const Value& scenario) {
  const Value document = parse_json(to_json(scenario), "/elsewhere/scenario.json");
  return document.find("services") != nullptr ? run(read_services(document)).met()
                                              : run(read_scenario(document)).verdict.met();
}

std::string two_rates(int first, int second) {
  return fmt::format(
      "{{workload: {{input_tokens: 10, output_tokens: 10, schedule: [{{duration: 10 min, rate: "
      "{}}}, "
      "{{duration: 10 min, rate: {}}}]}}}}",
      first, second);
}

TEST(Fleet, OwnedNodesOfTheSameKindCount) {
  EXPECT_EQ(field(planned("{}"), "nodes"), 4);
  const Value added = planned("{cluster: {preset: hgx-h200, nodes: 3}}");
  EXPECT_EQ(field(added, "nodes"), 1);
  EXPECT_EQ(field(added, "gpus"), 8);
  EXPECT_EQ(field(added, "cost.purchase_usd"), 100'000);
  EXPECT_TRUE(is_reproduced(added.at("scenario")));
  EXPECT_EQ(field(planned("{cluster: {preset: hgx-h200, nodes: 5}}"), "cost.purchase_usd"), 0);
}

TEST(Fleet, OwnedNodesOfAnotherKindTakeTheirShare) {
  const Value added = planned("{cluster: {preset: hgx-h100, nodes: 2}}");
  EXPECT_EQ(field(added, "nodes"), 2);
  EXPECT_EQ(field(added, "groups.0.owned_gpus"), 16);
  EXPECT_NEAR(field(added, "groups.0.share") + field(added, "groups.1.share"), 1, 1e-6);
  EXPECT_TRUE(is_reproduced(added.at("scenario")));
}

TEST(Fleet, ALuckyStartNearCapacityDoesNotPassACount) {
  // Two nodes can serve 19.4 a second, and their first 2,000 requests are well within the limit.
  Value document =
      node_servers("{candidates: [hgx-h100], workload: {rate: 19.1458}, slo: {ttft: {p90: 2 s}}}");
  document.set_path("engine.timing", yaml("{step_time: 10 ms}"));
  EXPECT_TRUE(is_reproduced(*size(document).find_path("candidates.0.scenario")));
}

TEST(Fleet, OppositePeaksNeedTheLargerWhereNodesMayMoveAndTheSumWhereNot) {
  const std::string services =
      fmt::format("services: {{day: {}, night: {}}}", two_rates(34, 1), two_rates(1, 24));
  const Value fixed = planned("{" + services + "}");
  EXPECT_EQ(field(fixed, "services.0.gpus"), 32);
  EXPECT_EQ(field(fixed, "services.1.gpus"), 24);
  EXPECT_EQ(field(fixed, "nodes"), 4 + 3);
  EXPECT_TRUE(is_reproduced(fixed.at("scenario")));
  // The other keeps one replica in its trough.
  EXPECT_EQ(field(planned("{" + services + ", sizing: {reassign: true}}"), "nodes"), 4 + 1);
}

TEST(Fleet, BatchWorkTakesTheTroughsBeforeAnyNodeIsAdded) {
  const auto with_batch = [](int requests) {
    return planned(
        fmt::format("{{engine: {{start_time: 10 s}}, services: {{day: {}, batch: {{workload: "
                    "{{input_tokens: 10, output_tokens: "
                    "10, requests: {}}}, slo: null, "
                    "deadline: 20 min}}}}}}",
                    two_rates(34, 1), requests));
  };
  // Three nodes are free for 10 minutes, which is up to 18,000 requests. A node more does 12,000.
  const Value fitting = with_batch(15'000);
  EXPECT_EQ(field(fitting, "nodes"), 4);
  EXPECT_TRUE(is_reproduced(*fitting.find_path("services.1.scenario")));
  EXPECT_EQ(field(with_batch(25'000), "nodes"), 5);
}

TEST(Fleet, APlanBuysInEachYearAndDiscountsIt) {
  const Value plan = planned("{sizing: {growth: [0%, 55%, 55%], discount_rate: 10%}}");
  const std::array bought{4, 2, 0};
  double value = 0;
  for (int year = 0, nodes = 0; year < 3; ++year) {
    const Value& row = plan.at("years").items().at(year);
    nodes += bought.at(year);
    const double running = nodes * 8 * 1000;
    const double cash = bought.at(year) * 100'000 + running;
    const double tokens = 34 * (year == 0 ? 1 : 1.55) * 10 * 8760 * 3600 / 1e6;
    EXPECT_EQ(field(row, "nodes_bought"), bought.at(year));
    EXPECT_EQ(field(row, "gpus"), 8 * nodes);
    EXPECT_NEAR(field(row, "usd"), cash, 1);
    EXPECT_NEAR(field(row, "usd_per_million_output_tokens") * tokens / (nodes * 25'000 + running),
                1, 0.02);
    EXPECT_TRUE(is_reproduced(row.at("scenario")));
    value += cash / std::pow(1.1, year);
  }
  EXPECT_NEAR(field(plan, "present_value_usd"), value, 1);
}

TEST(Fleet, APlanLongerThanTheServersLifeReplacesThem) {
  const Value plan = planned("{prices: {depreciation_years: 2}, sizing: {growth: [0%, 0%, 0%]}}");
  EXPECT_EQ(field(plan, "years.1.purchase_usd"), 0);
  EXPECT_EQ(field(plan, "years.2.purchase_usd"), 400'000);
}

TEST(Fleet, HiresAPeakWhereThatIsCheaperAndPaysForItsStart) {
  const auto at_rent = [](const std::string& rent) {
    return planned(
        "{workload: {rate: null, schedule: [{duration: 50 min, rate: 6}, {duration: 10 min, rate: "
        "34}]}, prices: {api_price: {input: 1 USD/M, output: 3 USD/M}}, sizing: {burst: {rent: " +
        rent + ", start_time: 2 min}}}");
  };
  // An owned GPU costs $4,125 a year, and a hired one is paid for in 12 minutes of each hour.
  const Value hiring = at_rent("1 USD/h");
  EXPECT_EQ(field(hiring, "nodes"), 1);
  EXPECT_NEAR(field(hiring, "burst.hired_usd_per_year"), 24 * 8760 * 0.2, 1);
  EXPECT_NEAR(field(hiring, "burst.owning_all_usd_per_year"), 32 * 4125, 1);
  EXPECT_NEAR(field(hiring, "api_usd_per_year") / ((6 * 5 + 34) / 6.0 * 40e-6 * 8760 * 3600), 1,
              0.02);
  EXPECT_TRUE(is_reproduced(hiring.at("scenario")));
  EXPECT_EQ(field(at_rent("3 USD/h"), "nodes"), 4);
}

TEST(Fleet, SparesAreTheBinomials) {
  // Up for 9 days and down for 1, so each node is down a tenth of the time.
  const Availability tenth{0, 365.0 / 9, seconds(86'400)};
  EXPECT_NEAR(share_with_at_most(1, 5, tenth), std::pow(0.9, 5) + 0.5 * std::pow(0.9, 4), 1e-12);
  EXPECT_NEAR(share_with_at_most(1000, 10'000, tenth), 0.5084, 1e-3);
  // At least 4 nodes are up 65.6% of the time among 4, 91.9% among 5, 98.4% among 6, 99.7% among 7.
  for (const auto& [target, nodes] : {std::pair{60, 4}, {90, 5}, {98, 6}, {99, 7}}) {
    EXPECT_EQ(field(planned(fmt::format("{{sizing: {{availability: {{target: {}%, "
                                        "failures_per_year: 40.556, repair_time: 24 h}}}}}}",
                                        target)),
                    "nodes"),
              nodes);
  }
}

TEST(Fleet, ACurrencyIsALabelAndTwoAreRefused) {
  Value euros = node_servers("{}");
  euros.set("prices", yaml("{server: 100k EUR, nic: 0 EUR, switch: 0 EUR, hosting: 0 EUR/kW/month, "
                           "electricity: 0 EUR/kWh}"));
  const Value answer = size(euros);
  EXPECT_EQ(answer.at("currency").as_text(), "EUR");
  EXPECT_EQ(field(answer, "candidates.0.cost.purchase_usd"), 400'000);
  EXPECT_EQ(answer.at("summary").as_text().find('$'), std::string::npos);
  EXPECT_TRUE(contains(error_of([] { planned("{prices: {nic: 900 EUR}}"); }), "EUR"));
}

TEST(Fleet, ARacksQuoteBuysWholeRacks) {
  const Value racks = planned("{prices: {server: null, rack: 270k USD, rack_nodes: 3}}");
  EXPECT_EQ(field(racks, "nodes"), 6);
  EXPECT_EQ(field(racks, "cost.purchase_usd"), 540'000);
}

TEST(Fleet, ATieIsNoChangeOfWinner) {
  const Value answer = size(node_servers(
      "{candidates: [{name: a, cluster: hgx-h200, prices: {server: 120k USD, rent: 2 USD/h}}, "
      "{name: b, cluster: hgx-h200, prices: {rent: 2 USD/h}}]}"));
  ASSERT_FALSE(answer.at("sensitivity").items().empty());
  // Rented, they cost the same, and the one that is listed first would take a tie.
  for (const Value& one : answer.at("sensitivity").items()) {
    if (one.at("case").as_text().find("slow end, the others") == std::string::npos) {
      EXPECT_EQ(one.at("winner").as_text(), "b") << one.at("case").as_text();
    }
  }
}

}  // namespace
}  // namespace rackcast::testing
