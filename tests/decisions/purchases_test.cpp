// What `size` says to buy, at default settings and real sizes.
#include <fmt/core.h>

#include <cmath>

#include "base/math/random.hpp"
#include "tests/decisions/questions.hpp"

namespace rackcast::testing {
namespace {

Value only_candidate(const Value& question) {
  return size(question).at("candidates").items().at(0);
}

const Value& large_model() {
  static const Value document = yaml(R"(
model: llama-3.1-70b
precision: {weights: fp8, kv: fp8}
slo: {ttft: {p99: 2 s}, tpot: {p99: 50 ms}})");
  return document;
}

TEST(Purchases, KeepUpHoweverPatientTheSloIs) {
  const Value bought = only_candidate(yaml(R"(
model: llama-3.1-8b
workload: {rate: 100, input_tokens: 2000, output_tokens: 2}
slo: {e2e: {p99: 24 h}}
candidates: [{cluster: hgx-h100, deployment: {tp: 1}}]
sizing: {seeds: 1})"));
  const double each = ran(yaml("{model: llama-3.1-8b, cluster: hgx-h100, workload: {rate: inf, "
                               "input_tokens: 2000, output_tokens: 2}}"))
                          .throughput()
                          .requests;
  EXPECT_EQ(figure(bought, "scenario.deployment.replicas"), std::ceil(100 / each));
  EXPECT_NEAR(figure(bought, "max_load.requests_per_s"), 8 * each, 0.05 * 8 * each);
}

TEST(Purchases, DoNotLetClientsJustQueue) {
  const Value bought = only_candidate(yaml(R"(
model: llama-3.1-8b
workload: {concurrency: 2000, input_tokens: 2000, output_tokens: 300}
slo: {tpot: {p99: 50 ms}}
candidates: [{cluster: hgx-h100, deployment: {tp: 1}}])"));
  EXPECT_GT(figure(bought, "gpus"), 8);
  EXPECT_LT(ran(bought.at("scenario")).latency(Metric::ttft)->p50, seconds(6));
}

TEST(Purchases, ForAgentsKeepTheRouterAndHoldInALongRun) {
  const Value bought = only_candidate(changed(coding_agents(), R"(
candidates: [{name: b300, cluster: hgx-b300, deployment: {tp: 8}}]
sizing: {router: cache_affinity})"));
  EXPECT_EQ(bought.find_path("scenario.deployment.router")->as_text(), "cache_affinity");
  const ScenarioSpec hours = read_scenario(
      changed(bought.at("scenario"), "{seed: 99, workload: {duration: 2 h, warmup: 30 min}}"));
  EXPECT_LT(run_benchmark(hours, make_plan(hours)).latency(Metric::tpot)->p90, milliseconds(31));
}

TEST(Purchases, AreRefusedWhereRequestsExceedTheContext) {
  const Scratch scratch;
  const Outcome outcome = shell("rackcast size " + scratch.write("rejected.yaml", R"(
model: qwen3-32b
precision: fp8
workload: {rate: 0.3, output_tokens: 100, classes: {chat: {share: 60, input_tokens: 500}, docs: {share: 40, input_tokens: 60000}}}
slo: {ttft: {p50: 1 s}, tpot: {p50: 50 ms}}
candidates: [{cluster: hgx-h100, deployment: {tp: 1}}])"));
  EXPECT_EQ(outcome.status, 3);
  EXPECT_TRUE(contains(outcome.err, "context of 40,960 tokens"));
}

/// Five minutes of `users` times 10 requests a second, with five times that for 10 s in each 150.
std::string bursts(int users) {
  Random random(users);
  std::string text = "arrival_s,input_tokens,output_tokens\n";
  for (double at = 0; at < 300;) {
    const double phase = std::fmod(at, 150);
    at += random.exponential() / users / (phase >= 100 && phase < 110 ? 50 : 10);
    text += fmt::format("{:.4f},1500,250\n", at);
  }
  return text;
}

TEST(Purchases, ForGrowthServeTheTraceThatSoManyUsersWouldMake) {
  const Scratch scratch;
  const auto planned = [&](int users, const char* growth) {
    return figure(
        only_candidate(changed(
            large_model(),
            fmt::format(
                "{{workload: {{trace: '{}'}}, engine: {{max_batch_tokens: 512}}, candidates: "
                "[{{cluster: hgx-b200, deployment: {{tp: 1}}}}], sizing: {{growth: {}}}}}",
                scratch.write(fmt::format("{}.csv", users), bursts(users)), growth))),
        "counts.1.gpus");
  };
  const double grown = planned(1, "300%");
  EXPECT_NEAR(grown, planned(4, "0%"), 2);
  EXPECT_GE(grown, 23);
}

TEST(Purchases, AreNeededWhereThePresentClusterFailsWithANodeDown) {
  const Value question = changed(large_model(), R"(
cluster: {preset: hgx-h100, nodes: 4}
deployment: {replicas: 8, tp: 4}
workload: {rate: 25, input_tokens: {median: 1500, p99: 8000}, output_tokens: {median: 250, p99: 1000}}
sizing: {growth: 100%, nodes_down: 1})");
  const Value result = size(question);
  EXPECT_TRUE(contains(result.at("summary").as_text(), "more must be bought"));
  EXPECT_NEAR(figure(result, "present.options.0.max_load.requests_per_s"), 41, 3);
}

TEST(Purchases, PutNoRackOverItsPower) {
  const Value question = changed(large_model(), R"(
workload: {rate: 5, input_tokens: 1500, output_tokens: 50}
candidates: [{cluster: hgx-b200, deployment: {tp: 1}}, {cluster: gb300-nvl72, deployment: {tp: 1}}]
sizing: {rack_power: 15 kW, seeds: 1})");
  const Value small = size(question);
  for (const Value& candidate : small.at("candidates").items()) {
    EXPECT_FALSE(candidate.at("feasible").as_bool());
    EXPECT_TRUE(contains(candidate.at("reason").as_text(), "rack_power of 15 kW"));
  }
  const Value larger = size(changed(question, "sizing: {rack_power: 20 kW, nodes_down: 2}"));
  EXPECT_EQ(larger.at("winner").as_text(), "hgx-b200");
  EXPECT_LE(figure(larger, "candidates.0.power.kw_per_rack"), 20);
  EXPECT_EQ(figure(larger, "candidates.0.hardware.racks"), 3);
}

Value priced(const std::string& changes) {
  return size(changed(yaml(R"(
model: llama-3.1-8b
workload: {rate: 5, input_tokens: 300, output_tokens: 30}
slo: {ttft: {p99: 1 s}, tpot: {p99: 50 ms}}
candidates: [{cluster: hgx-h100, deployment: {tp: 1}}, {cluster: hgx-h200, deployment: {tp: 1}}]
sizing: {seeds: 1, max_requests: 400})"),
                      changes));
}

TEST(Purchases, AreRankedByTheUsersQuotes) {
  EXPECT_EQ(priced("{}").at("winner").as_text(), "hgx-h100");
  const Value servers = priced(
      "prices: {nic: 2k USD, switch: 30k USD, gpus: {h100: {server: 900k USD}, h200: {server: 250k "
      "USD}}}");
  EXPECT_EQ(servers.at("winner").as_text(), "hgx-h200");
  EXPECT_GT(figure(servers, "candidates.0.cost.usd_per_year"), 900'000 / 4);
  const Value rents = priced("prices: {gpus: {h100: {rent: 9 USD/h}, h200: {rent: 1 USD/h}}}");
  EXPECT_EQ(rents.at("winner").as_text(), "hgx-h200");
  EXPECT_DOUBLE_EQ(figure(rents, "candidates.1.cost.usd_per_year"), 8 * 8760);
}

TEST(Purchases, RefuseAQuoteForNothingAndABudgetThatCannotBeChecked) {
  EXPECT_TRUE(contains(error_of([] { priced("prices: {gpus: {hgx-h200: {rent: 1 USD/h}}}"); }),
                       "names no GPU"));
  EXPECT_TRUE(
      contains(error_of([] { priced("sizing: {budget: 1000 USD}"); }), "without prices.server"));
}

TEST(Purchases, CompareARackThatIsBoughtWithTheNodesThatAreRented) {
  const Value cost = priced("candidates: [{cluster: gb200-nvl72, deployment: {tp: 1}}]")
                         .at("candidates")
                         .items()
                         .at(0)
                         .at("cost");
  EXPECT_EQ(figure(cost, "owned.nodes"), 18);
  EXPECT_EQ(figure(cost, "rented_nodes"), 1);
  EXPECT_TRUE(contains(cost.at("buy_or_rent").as_text(), "3-year term"));
  EXPECT_EQ(cost.find("break_even_share"), nullptr);
}

}  // namespace
}  // namespace rackcast::testing
