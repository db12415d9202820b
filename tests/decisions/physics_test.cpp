// No time under its floor, no better hardware that is slower, and no cliff that servers lack.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "sim/study/measure/validate.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

double ttft_of(const std::string& changes) { return mean_ms(run_with(changes), Metric::ttft); }
double tpot_of(const std::string& changes) { return mean_ms(run_with(changes), Metric::tpot); }

std::string all_at_once(int requests, int input, int output) {
  return fmt::format("workload: {{rate: inf, requests: {}, input_tokens: {}, output_tokens: {}}}\n",
                     requests, input, output);
}

TEST(Physics, AFleetOfLikeCellsHasTheLatencyOfOne) {
  for (const char* engine : {"vllm", "sglang", "trtllm"}) {
    const auto ttft = [&](int cells) {
      return ttft_of(fmt::format(
          "{{engine: {}, deployment: {{prefill: {{replicas: {}}}, decode: {{replicas: {}}}}}, "
          "workload: {{rate: {}, requests: {}, input_tokens: 1000, output_tokens: 500}}}}",
          engine, cells, cells, 10 * cells, 400 * cells));
    };
    EXPECT_NEAR(ttft(128) / ttft(1), 1, 0.2) << engine;
  }
}

TEST(Physics, EightBitExpertsAreNoSlowerThanSixteenBitOnes) {
  for (const char* model : {"mixtral-8x7b", "qwen3-30b-a3b", "llama-4-scout"}) {
    for (const char* engine : {"vllm", "sglang"}) {
      const auto tpot = [&](const char* precision) {
        return tpot_of(fmt::format(
            "{{model: {}, engine: {}, precision: {}, deployment: {{tp: 2}}, workload: "
            "{{concurrency: 16, requests: 64, input_tokens: 1000, output_tokens: 128}}}}",
            model, engine, precision));
      };
      EXPECT_LE(std::max(tpot("fp8"), tpot("fp8_block")), tpot("bf16")) << model << " " << engine;
    }
  }
}

TEST(Physics, ABriefSendBetweenStagesBarelyDelaysTheNextStep) {
  std::vector<double> steps;
  SimulationOptions options;
  options.on_step = [&](const StepReport& step) {
    if (step.stage == 0) steps.push_back(step.time.value);
  };
  run_with("cluster: hgx-h100\ndeployment: {tp: 4, pp: 2}\n" + all_at_once(8, 8192, 1), options);
  ASSERT_GE(steps.size(), 8U);
  EXPECT_LT(std::ranges::max(steps) - steps.front(), 0.2e-3);
}

TEST(Physics, AFasterLinkIsNeverSlower) {
  for (const int pp : {1, 2, 4}) {
    double before = 1e9;
    for (const int rate : {64, 80, 128, 256}) {
      const double now = ttft_of(
          fmt::format("cluster: {{preset: pcie-rtx-pro-6000, scale_up: {{bandwidth: {} GB/s}}}}\n"
                      "deployment: {{tp: 8, pp: {}}}\n{}",
                      rate, pp, all_at_once(32, 4000, 1)));
      EXPECT_LE(now, std::exchange(before, now)) << pp << " " << rate;
    }
  }
}

TEST(Physics, MoreArithmeticIsNeverSlower) {
  double before = 1e9;
  for (const int peak : {362, 370, 452, 724}) {
    const double now = ttft_of(fmt::format(
        "model: llama-3.1-405b\ndeployment: {{tp: 8, pp: 4}}\n"
        "cluster: {{preset: pcie-l40s, gpu: {{preset: l40s, peak: {{bf16: {} TFLOPS}}}}}}\n{}",
        peak, all_at_once(1, 9058, 1)));
    EXPECT_LE(now, std::exchange(before, now)) << peak;
  }
}

TEST(Physics, ExpertsTakeAsLongAsReadingThem) {
  const double bytes = 2.0 * 32 * 8 * 3 * 4096 * 14336;
  EXPECT_GT(tpot_of("model: mixtral-8x7b\ndeployment: {phase: decode, expert_routing: balanced}\n" +
                    all_at_once(16, 16, 64)),
            1e3 * bytes / 4.8e12);
}

TEST(Physics, AShortNeighbourDoesNotSpeedUpALongRequest) {
  const Scratch scratch;
  const auto slowest_tpot = [&](const std::string& others) {
    const std::string trace =
        scratch.write("t.csv", "arrival_s,input_tokens,output_tokens\n0,120000,2000\n" + others);
    return run_with(
               "model: {preset: qwen3-235b-a22b, max_context: 262144}\n"
               "deployment: {tp: 8, phase: decode}\nworkload: {trace: '" +
               trace + "'}")
        .latency(Metric::tpot)
        .value()
        .max.value;
  };
  EXPECT_GE(slowest_tpot("0,10,4000\n"), slowest_tpot(""));
}

TEST(Physics, AStepPastTheLargestGraphCostsLittleMoreAndIsExplained) {
  const auto decode = [](int requests) {
    return run_with(
        "model: deepseek-r1\ncluster: hgx-b200\nengine: sglang\n"
        "deployment: {tp: 8, phase: decode}\n" +
        all_at_once(requests, 128, 64));
  };
  const RunResult within = decode(512);
  const RunResult past = decode(513);
  EXPECT_LT(mean_ms(past, Metric::tpot), 2 * mean_ms(within, Metric::tpot));
  EXPECT_TRUE(contains(join(past.warnings.texts(), " "), "cuda_graph_tokens"));
  EXPECT_FALSE(contains(join(within.warnings.texts(), " "), "cuda_graph_tokens"));
}

TEST(Physics, FasterMemoryStaysAheadPastTheMeasuredLengths) {
  const Scratch scratch;
  for (const char* engine : {"vllm", "sglang", "trtllm"}) {
    for (const int length : {1 << 18, 1 << 20}) {
      const std::string path = scratch.write(
          "calls.csv", fmt::format("op,gpu,engine,dtype,heads,kv_heads,head_dim,batch,length\n"
                                   "attention_decode,gb200,{0},bf16,8,1,128,1,{1}\n"
                                   "attention_decode,h200,{0},bf16,8,1,128,1,{1}\n",
                                   engine, length));
      const Table table = validate(read_measurements({path}, {}), {}).tables.front();
      const std::size_t time = table.column("predicted_latency_us");
      EXPECT_LT(table.number(0, time), table.number(1, time)) << engine << " " << length;
    }
  }
}

TEST(Physics, AB300DecodesAsAB200Does) {
  const auto tpot = [](const std::string& cluster) {
    return tpot_of(
        "model: gpt-oss-120b\nprecision: nvfp4\nengine: trtllm\n"
        "deployment: {phase: decode}\ncluster: " +
        cluster + "\n" + all_at_once(70, 7000, 24));
  };
  EXPECT_NEAR(tpot("hgx-b300") / tpot("hgx-b200"), 1, 0.05);
}

/// The set-up of vLLM's issue 20780, from which vLLM's priors for speculation are taken.
RunResult one_user_with(const std::string& drafts) {
  return run_with(
      "cluster: hgx-h100\n"
      "workload: {concurrency: 1, requests: 80, input_tokens: 100, output_tokens: 212}\n"
      "engine: {preset: vllm, speculation: {draft_model: {layers: 1, hidden: 4096, heads: 32, "
      "kv_heads: 8, ffn_hidden: 14336, vocabulary: 32000, max_context: 2048, draft_head: true}, " +
      drafts + "}}");
}

TEST(Physics, AnEagleHeadGainsWhatWasMeasured) {
  const auto tpot = [](const char* drafts) { return mean_ms(one_user_with(drafts), Metric::tpot); };
  EXPECT_NEAR(tpot("draft_tokens: 4, acceptance_length: 3.08") / 4.05, 1, 0.1);
  EXPECT_NEAR(tpot("draft_tokens: 7, acceptance_length: 3.53") / 4.29, 1, 0.1);
}

TEST(Physics, TheResultSaysWhatAnAcceptanceAmountsTo) {
  const Value result = describe(one_user_with("draft_tokens: 7, acceptance: 0.362"));
  EXPECT_NEAR(result.find_path("pools.0.tokens_per_step")->as_number(),
              (1 - std::pow(0.362, 8)) / (1 - 0.362), 1e-4);
}

TEST(Physics, OneUserGainsNothingFromASecondNodeOfTensorParallelism) {
  const auto tpot = [](int tp) {
    return tpot_of(fmt::format(
        "{{model: deepseek-r1, engine: sglang, deployment: {{tp: {}}}, workload: {{concurrency: 1, "
        "requests: 8, input_tokens: 128, output_tokens: 128}}}}",
        tp));
  };
  EXPECT_GT(tpot(16), tpot(8));
}

}  // namespace
}  // namespace rackcast::testing
