// A GPU's draw under load, and the bill that follows from it.
#include "sim/study/size.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

double watts_with(const std::string& changes) { return run_with(changes).gpu_draw().value().value; }

TEST(Power, RisesFromIdleToNearTheLimit) {
  const auto at_rate = [](double rate) {
    return watts_with(fmt::format(
        "workload: {{rate: {}, requests: 200, input_tokens: 4000, output_tokens: 2}}", rate));
  };
  const double idle = 0.18 * 700;
  EXPECT_NEAR(at_rate(0.001), idle, 1);
  // Requests that seldom meet take the same energy each.
  EXPECT_NEAR((at_rate(0.4) - idle) / (at_rate(0.1) - idle), 4, 0.1);
  EXPECT_GT(at_rate(100), 0.85 * 700);
  EXPECT_LE(at_rate(100), 700);
}

TEST(Power, JoulesAreWattsOverTokens) {
  const RunResult result = run_with("deployment: {replicas: 3, tp: 2}");
  EXPECT_NEAR(result.joules_per_output_token().value() * result.throughput().output_tokens,
              6 * result.gpu_draw().value().value, 1e-6);
}

TEST(Power, RanksThatWaitForTheBusiestOnesExpertsDrawLess) {
  const auto with_ep = [](int ep) {
    return watts_with(fmt::format(
        "{{model: qwen3-235b-a22b, deployment: {{tp: 8, ep: {}}}, workload: {{concurrency: 2, "
        "requests: 4, input_tokens: 10, output_tokens: 200}}}}",
        ep));
  };
  EXPECT_LT(with_ep(8), with_ep(1));
}

TEST(Power, TheBillFollowsTheLoadAndTheCapThePeak) {
  const auto sized = [](const std::string& sizing) {
    return size(yaml(R"(
model: llama-3.1-8b
workload: {rate: 60, input_tokens: 2000, output_tokens: 16}
slo: {ttft: {p90: 500 ms}}
candidates: [hgx-h200]
prices: {server: 300k USD, nic: 0 USD, switch: 0 USD, power: 1.5 kW, hosting: 100 USD/kW/month,
         electricity: 0.1 USD/kWh}
sizing: {tp: 1, pp: 1, cp: 1, pools: 1, max_batch_tokens: 2048, seeds: 1, )" +
                     sizing + "}"))
        .at("candidates")
        .items()
        .front();
  };
  const auto at = [](const Value& one, const char* path) {
    return one.find_path(path)->as_number();
  };
  const Value busy = sized("utilisation: 100%");
  const Value quiet = sized("utilisation: 20%");
  for (const Value& one : {busy, quiet}) {
    const double kw = 8 * (1.5 - (700 - at(one, "power.gpu_w")) / 1000);
    EXPECT_NEAR(at(one, "cost.electricity_usd_per_year"), kw * 8760 * 0.1, 1);
    EXPECT_EQ(at(one, "power.kw"), 12);
  }
  EXPECT_LT(at(quiet, "power.gpu_w"), 0.7 * at(busy, "power.gpu_w"));
  EXPECT_TRUE(contains(sized("utilisation: 20%, power_cap: 11.5 kW").at("reason").as_text(), "kW"));
}

}  // namespace
}  // namespace rackcast::testing
