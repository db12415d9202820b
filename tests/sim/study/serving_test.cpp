// `fit` and `validate` on serving runs.
#include "base/document.hpp"
#include "sim/study/measure/fit.hpp"
#include "sim/study/measure/validate.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

const std::string serving_header =
    "note,model,cluster,engine,tp,concurrency,requests,input_tokens,output_tokens,length_ratio";

Table validated(const std::string& path, const MeasurementOptions& options = {}) {
  return validate(read_measurements({path}, options), options).tables.front();
}

TEST(Serving, ARowIsTheScenarioThatItSpellsOut) {
  const Scratch scratch;
  const Table table = validated(scratch.write(
      "runs.csv", serving_header + "\nmine,qwen3-8b,hgx-h100,sglang,2,8,40,1000,50,0.8\n"
                                   "typo,qwen3-8c,hgx-h100,sglang,2,8,40,1000,50,0.8\n"
                                   "huge,deepseek-r1,hgx-h100,sglang,1,8,40,1000,50,0.8\n"));
  const RunResult result = run_with(
      "{model: qwen3-8b, cluster: hgx-h100, engine: sglang, deployment: {tp: 2}, workload: "
      "{concurrency: 8,"
      " text: random, sampling: greedy, cold_start: true,"
      " requests: 40, input_tokens: {min: 800, max: 1000}, output_tokens: {min: 40, max: 50}}}");
  const double tpot = table.number(0, table.column("predicted_tpot_ms"));
  EXPECT_NEAR(tpot / mean_ms(result, Metric::tpot), 1, 1e-5);
  EXPECT_LT(table.number(0, table.column("predicted_tpot_ms_low")), tpot);
  EXPECT_GT(table.number(0, table.column("predicted_tpot_ms_high")), tpot);
  EXPECT_EQ(table.rows[0][table.column("note")], "mine");
  EXPECT_TRUE(contains(table.rows[1][table.column("status")], "qwen3-8b"));
  EXPECT_TRUE(contains(table.rows[2][table.column("status")], "does not fit"));
  EXPECT_EQ(table.rows[2][table.column("predicted_ttft_ms")], "");
}

TEST(Serving, ARowWithoutAKvTypeTakesTheScenarios) {
  const Scratch scratch;
  const auto tpot = [&](const std::string& kv, const Value& scenario) {
    const Table table =
        validated(scratch.write("runs.csv",
                                "model,cluster,precision,kv_dtype,concurrency,requests,input_"
                                "tokens,output_tokens\nqwen3-8b,hgx-h100,fp8," +
                                    kv + ",8,8,8000,20\n"),
                  {.scenario = scenario});
    return table.number(0, table.column("predicted_tpot_ms"));
  };
  const Value narrow = yaml("{precision: {kv: fp8}}");
  EXPECT_EQ(tpot("", narrow), tpot("fp8", {}));
  EXPECT_EQ(tpot("bf16", narrow), tpot("", {}));
  EXPECT_LT(tpot("fp8", {}), tpot("", {}));
}

TEST(Serving, ThousandsPointsBesideDecimalCommasReadLikeThePlainFile) {
  const Scratch scratch;
  const auto report = [&](const std::string& text) {
    return to_csv(validated(scratch.write("runs.csv", text)));
  };
  EXPECT_EQ(
      report(
          "version;model;cluster;concurrency;requests;input_tokens;output_tokens;ttft_ms;tpot_ms\n"
          "0.5.9;qwen3-8b;hgx-h100;2;4;1.024;8;2.170;7,5\n"),
      report(
          "version,model,cluster,concurrency,requests,input_tokens,output_tokens,ttft_ms,tpot_ms\n"
          "0.5.9,qwen3-8b,hgx-h100,2,4,1024,8,2170,7.5\n"));
}

TEST(Serving, EveryEngineAndKindOfPoolHasAnErrorBand) {
  for (const char* engine : {"vllm", "sglang", "trtllm", "static"}) {
    for (const char* deployment : {"{tp: 1}", "{prefill: {tp: 1}, decode: {tp: 1}}"}) {
      const RunResult result = run_with(
          fmt::format("{{model: qwen3-8b, cluster: hgx-h100, engine: {}, deployment: {}, workload: "
                      "{{concurrency: 2, requests: 4, input_tokens: 500, output_tokens: 5}}}}",
                      engine, deployment));
      for (const Band band : {result.bands.ttft, result.bands.tpot}) {
        EXPECT_LT(band.low, 0.96) << engine << deployment;
        EXPECT_GT(band.high, 1.1) << engine << deployment;
      }
    }
  }
}

TEST(Serving, AFewRunsOfASlowerServerTightenThePredictionOfAnother) {
  // The "server" is the simulator with a slow host; the fit sees four loads and is judged on a
  // fifth.
  const auto row = [](int concurrency) {
    const RunResult truth = run_with(fmt::format(
        "{{model: qwen3-8b, cluster: hgx-h100, engine: {{timing: {{step_time: 2500 us}}}},"
        " workload: {{concurrency: {}, requests: 40, input_tokens: 500, output_tokens: 60}}}}",
        concurrency));
    return fmt::format(",qwen3-8b,hgx-h100,vllm,1,{},40,500,60,1,{},{}\n", concurrency,
                       mean_ms(truth, Metric::ttft), mean_ms(truth, Metric::tpot));
  };
  const Scratch scratch;
  const std::string header = serving_header + ",ttft_ms,tpot_ms\n";
  const std::string seen = scratch.write("seen.csv", header + row(1) + row(2) + row(8) + row(16));
  const std::string unseen = scratch.write("unseen.csv", header + row(4));
  const auto error = [&](const Value& profile) {
    const Table table = validated(unseen, {.profile = profile});
    return std::abs(table.number(0, table.column("predicted_tpot_ms")) /
                        table.number(0, table.column("tpot_ms")) -
                    1);
  };
  const Value profile = fit_profile(read_measurements({seen}, {}), {}).profile;
  EXPECT_GT(error({}), 0.12);
  EXPECT_LT(error(profile), 0.04);
  EXPECT_EQ(to_yaml(fit_profile(read_measurements({seen}, {}), {}).profile), to_yaml(profile));
}

TEST(Serving, AHeldOutModelIsPredictedWithoutItsOwnRows) {
  const Scratch scratch;
  const auto held_out = [&](double own_tpot) {
    std::string csv = serving_header + ",ttft_ms,tpot_ms\n";
    for (int repeat = 0; repeat < 12; ++repeat) {
      csv += fmt::format(
          ",qwen3-8b,hgx-h100,vllm,1,4,12,500,40,1,60,{}\n"
          ",llama-3.1-8b,hgx-h100,vllm,1,4,12,500,40,1,60,7\n",
          own_tpot);
    }
    const std::string path = scratch.write("runs.csv", csv);
    const Table table =
        validate(read_measurements({path}, {}), {}, {Holdout::model}).tables.front();
    return std::pair(table.number(0, table.column("predicted_tpot_ms")),
                     table.number(1, table.column("predicted_tpot_ms")));
  };
  const auto fast = held_out(6);
  const auto slow = held_out(10);
  EXPECT_NEAR(slow.first / fast.first, 1, 0.01);
  EXPECT_GT(slow.second / fast.second, 1.1);
}

}  // namespace
}  // namespace rackcast::testing
