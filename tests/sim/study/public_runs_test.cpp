// What differs between benchmarks, and what `validate` makes of their rows.
#include "base/math/random.hpp"
#include "sim/study/measure/timing/step_sample.hpp"
#include "sim/study/measure/validate.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

const std::string run_columns_text =
    "model,cluster,concurrency,requests,input_tokens,output_tokens";
const std::string small_run = "qwen3-8b,hgx-h100,8,40,1000,50";

Table predictions_for(const std::string& csv, const MeasurementOptions& options = {}) {
  const Scratch scratch;
  return validate(read_measurements({scratch.write("runs.csv", csv)}, options), options)
      .tables.front();
}

double predicted(const Table& table, const std::string& figure, std::size_t row = 0) {
  return table.number(row, table.column("predicted_" + figure));
}

TEST(PublicRuns, APredictionIgnoresTheMeasurementAndItsSource) {
  const Table bare = predictions_for(run_columns_text + "\n" + small_run);
  const Table told = predictions_for(run_columns_text + ",source,ttft_ms,tpot_ms,ttft_p99_ms\n" +
                                     small_run + ",cloudrift,9000,90,20000");
  for (const char* figure : {"ttft_ms", "tpot_ms", "ttft_p99_ms", "tpot_ms_high"})
    EXPECT_EQ(predicted(bare, figure), predicted(told, figure)) << figure;
}

TEST(PublicRuns, PercentilesAreThoseOfTheRun) {
  const Table table = predictions_for(run_columns_text + "\n" + small_run);
  const RunResult result = run_with(
      "{model: qwen3-8b, cluster: hgx-h100, workload: {concurrency: 8, requests: 40, input_tokens: "
      "1000, output_tokens: 50}}");
  const Spread ttft = result.latency(Metric::ttft).value();
  EXPECT_NEAR(predicted(table, "ttft_p50_ms") / in_ms(ttft.p50), 1, 1e-5);
  EXPECT_NEAR(predicted(table, "ttft_p99_ms_high") / in_ms(ttft.p99), result.bands.ttft_tail.high,
              1e-4);
  EXPECT_NEAR(predicted(table, "tpot_p99_ms") / in_ms(result.latency(Metric::tpot).value().p99), 1,
              1e-5);
}

TEST(PublicRuns, CachedPromptsAndAWarmUpShortenTheWait) {
  const Table table =
      predictions_for(fmt::format("{0},dataset,prompts_cached,warmup_requests\n{1},random,0,\n"
                                  "{1},random,0,8\n{1},random,1.0,8\n",
                                  run_columns_text, small_run));
  EXPECT_LT(predicted(table, "ttft_ms", 1), predicted(table, "ttft_ms", 0));
  EXPECT_LT(predicted(table, "ttft_ms", 2), predicted(table, "ttft_ms", 1) / 2);
}

TEST(PublicRuns, OnlyARowWhoseClientsDoNotFitIsGivenMoreMemory) {
  const Table table = predictions_for(
      run_columns_text +
      ",engine,dataset\nqwen3-8b,hgx-h100,8,8,8000,9,sglang,random\n"
      "qwen3-8b,hgx-h100,99,99,8000,9,sglang,random\nqwen3-8b,hgx-h100,99,99,8000,9,sglang,\n");
  const auto assumed = [&](std::size_t row) {
    return table.rows[row][table.column("predicted_with")];
  };
  EXPECT_FALSE(contains(assumed(0), "memory_fraction"));
  EXPECT_TRUE(contains(assumed(1), "memory_fraction=0.88"));
  EXPECT_EQ(assumed(2), "");
}

TEST(PublicRuns, RowsCanBeLeftOutByAValue) {
  const Table table =
      predictions_for(run_columns_text + ",source\n" + small_run + ",a\n" + small_run + ",b\n",
                      {.where = {"source!=a"}});
  ASSERT_EQ(table.rows.size(), 1U);
  EXPECT_EQ(table.rows[0][table.column("source")], "b");
}

TEST(PublicRuns, TheScenariosSamplingHoldsForRunsAndForRequests) {
  for (const char* csv : {"concurrency,input_tokens,output_tokens\n1,99,99\n",
                          "arrival_s,input_tokens,output_tokens\n0,99,99\n"}) {
    const auto e2e = [&](const std::string& sampling) {
      const Value scenario =
          yaml("{model: qwen3-8b, cluster: hgx-h100, workload: {sampling: " + sampling + "}}");
      return predicted(predictions_for(csv, {.scenario = scenario}), "e2e_ms");
    };
    EXPECT_LT(e2e("greedy"), e2e("top_p")) << csv;
  }
}

double tpot_with(const std::string& server, const std::string& workload) {
  return mean_ms(run_with(server +
                          "\nworkload: {concurrency: 32, requests: 32, input_tokens: 99, "
                          "output_tokens: 99, " +
                          workload + "}"),
                 Metric::tpot);
}

TEST(PublicRuns, RealTextReachesMoreExpertsAndLeavesDenseModelsAlone) {
  EXPECT_GT(tpot_with("model: qwen3-30b-a3b", "text: real"),
            tpot_with("model: qwen3-30b-a3b", "text: random"));
  EXPECT_EQ(tpot_with("model: qwen3-8b", "text: real"),
            tpot_with("model: qwen3-8b", "text: random"));
  EXPECT_GT(tpot_with("model: qwen3-8b", "sampling: top_p"),
            tpot_with("model: qwen3-8b", "sampling: greedy"));
}

TEST(PublicRuns, AFewStepsForetellWhatAnotherTimingDoesToARun) {
  ServingRun run{scenario_with(
      "workload: {concurrency: 16, requests: 96, input_tokens: {min: 500, max: 2000}, "
      "output_tokens: {min: 100, max: 200}}")};
  run.plan = make_plan(*run.scenario);
  const EngineTiming before = run.plan->pools.front().engine.timing;
  EngineTiming after = before;
  after.step_time += 1e-3;
  after.large_gemm_factor *= 1.2;
  const StepSample sample(run, before);
  const double simulated = predict(run, &after).value().tpot.value().mean /
                           sample.prediction().value().tpot.value().mean;
  EXPECT_GT(simulated, 1.1);
  EXPECT_NEAR(sample.changes_under(std::array{after}).front().tpot, simulated, 0.02);
}

TEST(PublicRuns, RepliesTakeTheStepsThatTheirAcceptanceLengthImplies) {
  const Speculation speculation{3, 0.7};
  constexpr int tokens = 1000;
  constexpr int replies = 2000;
  Random random(2);
  double steps = 0;
  for (int number = 0; number < replies; ++number) {
    const int own = speculation.steps_for(tokens, number, random);
    ASSERT_TRUE(own >= tokens / 4 && own <= tokens);
    steps += own;
  }
  EXPECT_NEAR(tokens * replies / steps, 1 + 0.7 + 0.49 + 0.343, 0.01);
}

}  // namespace
}  // namespace rackcast::testing
