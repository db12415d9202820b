#include "sim/study/measure/results/benchmark_files.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "sim/study/measure/serving/serving_runs.hpp"
#include "sim/study/measure/validate.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

class BenchmarkFiles : public ::testing::Test {
 protected:
  void read(const std::string& text) {
    warnings.clear();
    conflicts.clear();
    const std::string path = scratch.write("result.json", text);
    ASSERT_TRUE(is_benchmark_file(path));
    table = read_benchmark_file(path, scenario, warnings, conflicts);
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
  std::vector<std::string> conflicts;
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

TEST_F(BenchmarkFiles, SglangsAttentionRanksAreReadFromEitherKey) {
  scenario = yaml("{model: qwen3-30b-a3b, cluster: hgx-h200}");
  for (const char* ranks : {R"("dp_size": 4)", R"("dp_size": 1, "attn_dp_size": 4)"}) {
    read(sglang_with(fmt::format(
        R"("max_concurrency": 4, "server_info": {{"tp_size": 8, "enable_dp_attention": true, {}}})",
        ranks)));
    EXPECT_EQ(to_text(simulated().system.deployment.pools.at(0).layout), "dp 4 x tp 2");
  }
}

TEST_F(BenchmarkFiles, DraftsAreSimulatedOrTheRunIsNot) {
  read(result_with(R"("max_concurrency": 4, "spec_decode_acceptance_length": 2.5,
      "spec_decode_num_drafts": 200, "spec_decode_draft_tokens": 600)"));
  EXPECT_EQ(cell("draft_tokens") + " " + cell("acceptance_length") + cell("not_simulated"),
            "3 2.5");
  const std::string server = R"("max_concurrency": 4, "accept_length": 2.9, "server_info": {
      "speculative_algorithm": "EAGLE3", "speculative_num_draft_tokens": 4)";
  read(sglang_with(server + "}"));
  EXPECT_EQ(cell("draft_tokens") + " " + cell("acceptance_length") + cell("not_simulated"),
            "3 2.9");
  read(sglang_with(server + R"(, "speculative_eagle_topk": 4})"));
  EXPECT_TRUE(contains(cell("not_simulated"), "as a tree"));

  scenario.set("engine", yaml("{preset: sglang, speculation: {draft_tokens: 3, acceptance: 0.7}}"));
  read(sglang_with(R"("max_concurrency": 4, "server_info": {"tp_size": 1})"));
  EXPECT_TRUE(contains(join(conflicts, ""), "made no drafts"));
}

TEST_F(BenchmarkFiles, AiperfsLoadIsThatOfItsMeasuredPhase) {
  const auto with_phases = [](const std::string& phases) {
    return R"({"request_count": {"avg": 12}, "request_latency": {"unit": "ms", "avg": 900},
        "input_sequence_length": {"avg": 64}, "output_sequence_length": {"avg": 32},
        "input_config": {"models": {"items": [{"name": "Qwen/Qwen3-32B"}]}, "phases": [)" +
           phases + "]}}";
  };
  const std::string measured =
      R"({"name": "profiling", "type": "gamma", "rate": 5, "smoothness": 2})";
  read(with_phases(R"({"name": "warmup", "type": "concurrency", "concurrency": 64}, )" + measured));
  EXPECT_EQ(cell("request_rate") + " " + cell("burstiness") + " " + cell("concurrency"), "5 2 ");
  EXPECT_TRUE(contains(join(conflicts, ""), "Qwen3-32B"));
  EXPECT_TRUE(
      contains(error_of([&] { read(with_phases(measured + "," + measured)); }), "several phases"));
}

TEST_F(BenchmarkFiles, GuidellmGivesARunForEachBenchmark) {
  const auto benchmark = [](const std::string& strategy) {
    return R"({"config": {"strategy": )" + strategy +
           R"(}, "requests": {"successful": [{"x": "]"}]},
        "metrics": {"request_totals": {"successful": 20, "errored": 0, "total": 20},
        "prompt_token_count": {"successful": {"mean": 300}},
        "output_token_count": {"successful": {"mean": 51}},
        "request_latency": {"successful": {"mean": 0.43}},
        "time_to_first_token_ms": {"successful": {"mean": 30}},
        "time_per_output_token_ms": {"successful": {"mean": 8.43}},
        "inter_token_latency_ms": {"successful": {"mean": 8}}}})";
  };
  read(
      R"({"config": {"spec": {"data": [{"prefix_buckets": [{"prefix_tokens": 100}]}]}}, "benchmarks": [)" +
      benchmark(R"({"type_": "concurrent", "streams": 6})") + "," +
      benchmark(R"({"type_": "poisson", "rate": 3, "max_concurrency": 512})") + "]}");
  EXPECT_EQ(cell("concurrency") + " " + cell("request_rate", 1) + cell("concurrency", 1), "6 3");
  EXPECT_EQ(cell("tpot_ms") + " " + cell("e2e_ms") + " " + cell("shared_prefix_tokens"),
            "8 430 100");
  EXPECT_EQ(simulated().workload.longest_request(), 351);
}

TEST_F(BenchmarkFiles, InferencePerfsTpotComesFromItsTokensAndNotItsChunks) {
  read(R"({"load_summary": {"requested_rate": 4}, "successes": {"count": 90,
      "prompt_len": {"mean": 200}, "output_len": {"mean": 51}, "latency": {
      "request_latency": {"mean": 0.43}, "time_to_first_token": {"mean": 0.03},
      "time_per_output_token": {"mean": 0.004}}}})");
  EXPECT_EQ(cell("request_rate") + " " + cell("ttft_ms") + " " + cell("tpot_ms"), "4 30 8");
}

TEST_F(BenchmarkFiles, PrintedSummariesAreReadAmongOtherOutput) {
  const auto printed = [](const std::string& before, const std::string& inside) {
    return before + "100%|#####| 10/10 [00:04<00:00]\n==== Serving Benchmark Result ====\n" +
           inside +
           "Successful requests:   10\nTotal input tokens:  1000\nTotal generated tokens: 500\n"
           "---- Time to First Token ----\nMean TTFT (ms):  40.50\nP99 TTFT (ms): 77\n"
           "Mean TPOT (ms): 8.00\n====================\n";
  };
  read(printed("INFO 10:02:03 starting\nTraffic request rate: 2.0\nBurstiness factor: 0.5 (Gamma "
               "distribution)\n"
               "Maximum request concurrency: None\n",
               "") +
       replace_all(printed("", "Maximum request concurrency:  4\n"), "\n", "\r\n[pod/a] "));
  ASSERT_EQ(table.rows.size(), 2U);
  EXPECT_EQ(cell("request_rate") + " " + cell("burstiness") + " " + cell("ttft_p99_ms"),
            "2 0.5 77");
  EXPECT_EQ(cell("request_rate", 1) + cell("concurrency", 1) + " " + cell("ttft_ms", 1), "4 40.5");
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
  std::vector<std::filesystem::directory_entry> samples;
  for (const char* folder : {"samples/benchmarks", "samples/more-benchmarks"})
    std::ranges::copy(std::filesystem::directory_iterator(shared_path(folder)),
                      std::back_inserter(samples));
  for (const auto& file : samples) {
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
