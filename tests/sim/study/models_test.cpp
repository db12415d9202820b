// What particular models, chips and engine settings do to a whole run.
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

/// One decode step's attention, in microseconds, for 16 sequences of this length.
double attention_us(const std::string& model, int context) {
  const RunResult result = run_with(fmt::format(
      "model: {}\ncluster: gb300-nvl72\ndeployment: {{tp: 8, phase: decode}}\nengine: sglang\n"
      "workload: {{concurrency: 16, requests: 16, input_tokens: {}, output_tokens: 21}}",
      model, context));
  return in_us(result.gpu_time()[Part::attention]) / 8 / 20;
}

TEST(Models, ThoseThatPickOrCompressGrowSlowlyWithTheContext) {
  const auto growth = [](const std::string& model) {
    return (attention_us(model, 32'000) - attention_us(model, 8000)) /
           static_cast<double>(load_model(model).layers.size());
  };
  const double dense = growth("deepseek-r1");
  for (const std::string model : {"deepseek-v4-pro", "glm-5.2", "minimax-m3", "nemotron-3-super"}) {
    const double own = growth(model);
    EXPECT_GT(own, 0) << model;
    EXPECT_LT(own, dense / 2) << model;
  }
  // It has an indexer in 21 of its 78 layers.
  EXPECT_NEAR(growth("glm-5.2") / growth("glm-5"), 21.0 / 78, 0.05);
}

TEST(Models, AStageSendsEveryStreamOfItsResidual) {
  const auto sent = [](const std::string& model) {
    return run_with("cluster: gb300-nvl72\ndeployment: {tp: 4, pp: 2}\nmodel: " + model)
        .plan.pools[0]
        .stages[0]
        .residual_values;
  };
  EXPECT_EQ(sent("deepseek-v4-pro"), 4 * 7168);
  EXPECT_EQ(sent("{preset: kimi-k3, layers: 48}"), (1 + 2) * 7168);
}

TEST(Models, AtomHoldsTheProductsOfEachGroupOfHeadsInSixteenBits) {
  const auto matrices = [](const std::string& engine) {
    const RunResult result = run_with(
        "model: deepseek-v4-pro\ncluster: oam-mi355x\ndeployment: {tp: 8}\nengine: " + engine);
    return bytes_of(result.plan.pools[0].stages[0].mixers[0].matrices);
  };
  EXPECT_NEAR((matrices("atom") - matrices("sglang")).value / (2 * 1024 * 4096), 1, 1e-3);
}

TEST(Chips, ThoseOfOtherVendorsAreUncheckedAndHaveWideBands) {
  for (const std::string cluster : {"oam-gaudi3", "tpu-v6e", "tpu7x", "trainium2"}) {
    SCOPED_TRACE(cluster);
    const RunResult result = run_with("deployment: {tp: 4}\ncluster: " + cluster);
    EXPECT_EQ(result.evidence.runs, 0);
    EXPECT_NEAR(result.standing_shares.back(), 1, 1e-9);
    EXPECT_LE(result.bands.tpot.low, 0.6);
    EXPECT_GE(result.bands.tpot.high, 2.8);
  }
  for (const std::string cluster : {"vr200-nvl72", "oam-mi350x", "dgx-spark"})
    EXPECT_EQ(run_with("cluster: " + cluster).evidence.runs, 0) << cluster;
}

TEST(Engines, AQuantisedAllReduceShortensOnlyLargeSteps) {
  const auto with = [](bool quantised) {
    return run_with(fmt::format(
        "cluster: oam-mi355x\ndeployment: {{tp: 8}}\nengine: {{preset: atom, quantised_all_reduce: "
        "{}}}\nworkload: {{concurrency: 1, requests: 1, input_tokens: 8000, output_tokens: 9}}",
        quantised));
  };
  const RunResult plain = with(false);
  const RunResult quantised = with(true);
  EXPECT_LT(mean_ms(quantised, Metric::ttft), mean_ms(plain, Metric::ttft));
  EXPECT_NEAR(mean_ms(quantised, Metric::tpot), mean_ms(plain, Metric::tpot), 1e-6);
}

}  // namespace
}  // namespace rackcast::testing
