#include "sim/study/measure/benchmark_files.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "sim/study/measure/serving_runs.hpp"
#include "sim/study/measure/validate.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

class BenchmarkFiles : public ::testing::Test {
 protected:
  void read(const std::string& text) {
    warnings.clear();
    const std::string path = scratch.write("result.json", text);
    ASSERT_TRUE(is_benchmark_file(path));
    table = read_benchmark_file(path, scenario, warnings);
  }

  /// A client's result of 10 requests, with these keys besides.
  static std::string result_with(const std::string& keys, int input = 1000, int output = 500) {
    return fmt::format(
        R"({{"completed": 10, "total_input_tokens": {}, "total_output_tokens": {}, {}}})", input,
        output, keys);
  }

  static std::string sglang_with(const std::string& keys, int input = 1000, int output = 500) {
    return result_with(R"("backend": "sglang", "total_output_tokens_retokenized": 1, )" + keys,
                       input, output);
  }

  std::string cell(std::string_view column, std::size_t row = 0) const {
    const auto index = table.find_column(column);
    return index ? table.rows.at(row)[*index] : "";
  }

  ScenarioSpec simulated() const {
    const ServingRun run = read_serving_runs(table, scenario, nullptr, {}).at(0);
    EXPECT_EQ(run.reason, "");
    return run.scenario.value();
  }

  std::string warned() const { return join(warnings.texts(), "\n"); }

  Scratch scratch;
  Value scenario = yaml("{model: llama-3.1-8b, cluster: hgx-h200}");
  Table table;
  Warnings warnings;
};

TEST_F(BenchmarkFiles, VllmResultGivesLoadLengthsAndMeans) {
  read(result_with(R"("backend": "vllm", "num_prompts": 10, "request_rate": 2.5,
      "burstiness": 0.5, "max_concurrency": null, "mean_ttft_ms": 40, "median_ttft_ms": 35,
      "mean_tpot_ms": 8, "mean_e2el_ms": 432, "output_throughput": 99)"));
  EXPECT_EQ(warned(), "");
  EXPECT_EQ(cell("ttft_ms"), "40");
  EXPECT_EQ(cell("ttft_p50_ms"), "35");
  EXPECT_EQ(cell("tpot_ms"), "8");
  EXPECT_EQ(cell("e2e_ms"), "432");
  EXPECT_EQ(cell("output_tokens_per_s"), "99");
  const Workload workload = simulated().workload;
  EXPECT_EQ(workload.rate, 2.5);
  EXPECT_EQ(workload.arrivals.burstiness, 0.5);
  EXPECT_EQ(workload.requests, 10);
  EXPECT_EQ(workload.longest_request(), 150);
  EXPECT_EQ(workload.mean_input_tokens(), 100);
}

TEST_F(BenchmarkFiles, TheLimitThatBindsSetsTheKindOfLoop) {
  for (const char* endless : {R"("inf")", "Infinity"}) {
    read(result_with(fmt::format(R"("request_rate": {})", endless)));
    EXPECT_EQ(cell("concurrency"), "10");
  }
  // At 2 a second and 3 s each, 6 requests are in flight.
  const std::string load = R"("request_rate": 2, "mean_e2el_ms": 3000, "max_concurrency": )";
  read(result_with(load + "4"));
  EXPECT_EQ(cell("concurrency") + "," + cell("request_rate"), "4,");
  EXPECT_TRUE(contains(warned(), "closed loop"));
  read(result_with(load + "8"));
  EXPECT_EQ(cell("concurrency") + "," + cell("request_rate"), ",2");
}

TEST_F(BenchmarkFiles, AClosedLoopReplacesTheScenariosOpenOne) {
  scenario.set("workload", yaml("{rate: 3, burstiness: 0.5, duration: 1 min}"));
  read(result_with(R"("max_concurrency": 4)"));
  EXPECT_EQ(simulated().workload.concurrency, 4);
}

TEST_F(BenchmarkFiles, ListedLengthsKeepTheirMeanAndSkewWithoutTheFailures) {
  read(result_with(R"("request_rate": 1, "num_prompts": 11,
      "input_lens": [10, 20, 20, 30, 40, 50, 80, 100, 150, 500, 9000],
      "output_lens": [14, 22, 30, 38, 46, 54, 62, 70, 78, 86, 0])"));
  EXPECT_TRUE(contains(warned(), "1 of 11 requests failed"));
  const RequestClass lengths = simulated().workload.classes.at(0);
  EXPECT_NEAR(lengths.input.mean(), 100, 0.01);
  EXPECT_GT(lengths.input.median, 40);
  EXPECT_LT(lengths.input.median, 80);
  EXPECT_EQ(lengths.input.high, 500);
  EXPECT_EQ(lengths.output.median, 0);
  EXPECT_EQ(lengths.output.mean(), 50);
}

TEST_F(BenchmarkFiles, TotalsAloneGiveAnAssumptionThatTheScenarioCanReplace) {
  const std::string result = result_with(R"("request_rate": 1)", 1000, 505);
  read(result);
  EXPECT_TRUE(contains(warned(), "uniform within 25%"));
  EXPECT_EQ(cell("input_min") + ".." + cell("input_max"), "75..125");

  scenario.set("workload", yaml("{input_tokens: {min: 1, max: 199}, output_tokens: 4000}"));
  read(result);
  const RequestClass lengths = simulated().workload.classes.at(0);
  EXPECT_EQ(lengths.input.high, 199);
  EXPECT_NEAR(lengths.output.mean(), 50.5, 0.5);
}

TEST_F(BenchmarkFiles, SglangsNominalLengthsCountOnlyForItsRandomSet) {
  const std::string asked = R"("request_rate": 1, "random_input_len": 200,
      "random_output_len": 100, "random_range_ratio": 0.0, "dataset_name": )";
  read(sglang_with(asked + R"("random")"));
  EXPECT_EQ(warned(), "");
  EXPECT_EQ(simulated().workload.longest_request(), 300);

  read(sglang_with(asked + R"("sharegpt")", 2400, 1900));
  EXPECT_TRUE(contains(warned(), "ShareGPT"));
  const Lengths prompts = simulated().workload.classes.at(0).input;
  EXPECT_NEAR(prompts.mean(), 240, 0.01);
  EXPECT_LT(prompts.median, 0.8 * 240);
}

TEST_F(BenchmarkFiles, SglangsServerFillsWhatTheScenarioLeavesOut) {
  scenario = yaml("{cluster: hgx-h200, engine: {preset: sglang, stream_interval: 5}}");
  read(sglang_with(R"("max_concurrency": 4, "server_info": {"model_path": "Qwen/Qwen3-30B-A3B",
      "tp_size": 8, "dp_size": 4, "enable_dp_attention": true, "max_running_requests": 64,
      "chunked_prefill_size": -1, "stream_interval": 1, "kv_cache_dtype": "fp8_e4m3"})"));
  const ScenarioSpec run = simulated();
  EXPECT_EQ(run.system.model.name, "qwen3-30b-a3b");
  EXPECT_EQ(to_text(run.system.deployment.pools.at(0).layout), "dp 4 x tp 2");
  EXPECT_EQ(run.system.engine.at("max_batch_size").as_number(), 16);
  EXPECT_EQ(run.system.engine.at("stream_interval").as_number(), 5);
  EXPECT_EQ(cell("kv_dtype"), "fp8");
  EXPECT_TRUE(contains(warned(), "engine.stream_interval 1, but the scenario's 5"));
}

TEST_F(BenchmarkFiles, ADistilledModelIsNotTakenForItsTeacher) {
  scenario = yaml("{cluster: hgx-h200}");
  read(result_with(R"("request_rate": 1, "model_id": "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B")"));
  EXPECT_TRUE(contains(error_of([&] { simulated(); }), "does not say its model"));
  read(result_with(R"("request_rate": 1, "model_id": "meta-llama/Meta-Llama-3.1-8B-Instruct")"));
  EXPECT_EQ(cell("model"), "llama-3.1-8b");
}

TEST_F(BenchmarkFiles, BothAiperfLayoutsGiveTheSameRow) {
  const std::string metrics = R"("request_count": {"avg": 12},
      "request_latency": {"unit": "sec", "avg": 1.5}, "inter_token_latency": {"unit": "ms", "avg": 7},
      "input_sequence_length": {"avg": 64, "min": 64, "max": 64, "std": 0},
      "output_sequence_length": {"avg": 32, "min": 32, "max": 32, "std": 0},
      "output_token_count": {"avg": 3})";
  const std::string first = R"({"unit": "us", "avg": 25000})";
  const std::string load = R"("input_config": {"loadgen": {"concurrency": 3}})";
  read(fmt::format(R"({{{}, "time_to_first_token": {}, {}}})", metrics, first, load));
  const std::string flat = to_csv(table);
  EXPECT_EQ(cell("ttft_ms") + " " + cell("tpot_ms") + " " + cell("e2e_ms"), "25 7 1500");
  EXPECT_EQ(simulated().workload.longest_request(), 96);
  read(fmt::format(R"({{"records": {{{}, "ttft": {}}}, {}}})", metrics, first, load));
  EXPECT_EQ(to_csv(table), flat);
}

TEST_F(BenchmarkFiles, ResultsMayBeAppendedOrListed) {
  const std::string one = result_with(R"("request_rate": 1, "tag": "} \" {")");
  const std::string two = result_with("\n\"max_concurrency\": 2, \"mean_ttft_ms\": 9");
  const std::vector texts{one + "\n" + two + "\n", "[" + one + ",\r\n" + two + "]",
                          "\xEF\xBB\xBF" + one + " // first\n" + two};
  for (const std::string& text : texts) {
    read(text);
    EXPECT_EQ(table.lines, (std::vector{1, 2}));
    EXPECT_EQ(cell("ttft_ms", 0) + "," + cell("ttft_ms", 1), ",9");
  }
}

TEST_F(BenchmarkFiles, AValueForEveryTokenDoesNotCountAgainstTheLimits) {
  std::string gaps;
  for (int token = 0; token < 1'100'000; ++token) gaps += "1,";
  read(result_with(R"("itls": [[)" + gaps + R"(1]], "generated_texts": ["]"], "request_rate": 3)"));
  EXPECT_EQ(cell("request_rate"), "3");
}

TEST_F(BenchmarkFiles, OtherFilesAreRefusedWithTheCause) {
  EXPECT_FALSE(is_benchmark_file(scratch.write("mpi.log", "[1,0]<stdout>: # nThread 1\n")));
  const auto refusal = [&](const std::string& text) { return error_of([&] { read(text); }); };
  EXPECT_TRUE(contains(refusal(R"({"hidden_size": 8})"), "is not a result of"));
  EXPECT_TRUE(
      contains(refusal(R"({"metadata": {"request_start_ns": 1}})"), "profile_export_aiperf"));
  EXPECT_TRUE(contains(refusal(R"({"completed": 3})"), "total_input_tokens"));
  const std::string whole = result_with(R"("request_rate": 1)");
  EXPECT_TRUE(contains(refusal(whole + "\n" + whole.substr(0, 30)), "not valid JSON"));
  EXPECT_TRUE(contains(refusal(whole + "\nTraceback"), "Traceback"));
}

TEST_F(BenchmarkFiles, EveryRealFileIsPredicted) {
  SKIP_WITHOUT_SHARED();
  const MeasurementOptions options{.scenario = scenario};
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(shared_path("samples/benchmarks"))) {
    table = validate(read_measurements({file.path().string()}, options), options).tables.at(0);
    EXPECT_EQ(cell("status"), "ok") << file.path();
    EXPECT_GT(parse_number(cell("ttft_ms")), 0) << file.path();
    EXPECT_GT(parse_number(cell("predicted_tpot_ms")), 0) << file.path();
    ++files;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace rackcast::testing
