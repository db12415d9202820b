// What is recommended starts, and has the memory that its engine would give it.
#include <fmt/core.h>

#include "tests/decisions/questions.hpp"

namespace rackcast::testing {
namespace {

const std::string few_requests =
    "workload: {rate: 1, requests: 10, input_tokens: 400, output_tokens: 50}\n";
const std::string light_question =
    "workload: {rate: 0.2, input_tokens: 400, output_tokens: 100}\n"
    "slo: {ttft: {p99: 2 s}, tpot: {p99: 50 ms}}\n";
const std::string dense_72b =
    "model: {layers: 80, hidden: 8192, vocabulary: 152064, heads: 64, kv_heads: 8, ffn_hidden: "
    "29568, max_context: 32768}\n";

/// Qwen3.5's shape, with the delta rule in three layers of four.
std::string hybrid(int layers, int hidden, int ffn, int heads, int value_heads) {
  return fmt::format(
      "model: {{layers: {}, hidden: {}, ffn_hidden: {}, vocabulary: 248320, max_context: 262144, "
      "pattern: [{{count: 3, attention: delta, heads: {}, kv_heads: 16, head_dim: 128, "
      "conv_width: 4}}, {{heads: {}, kv_heads: 4, head_dim: 256, output_gate: true}}]}}\n",
      layers, hidden, ffn, value_heads, heads);
}

const std::string hybrid_27b = hybrid(64, 5120, 17408, 24, 48);

Value result_for(const std::string& scenario) { return describe(ran(yaml(scenario))); }
Value sized_for(const std::string& question) {
  return size(yaml(question)).at("candidates").items().at(0);
}
double gib(const Value& result, const char* field) {
  return result.at("memory").at(field).as_number() / (1 << 30);
}

double flag_of(const Value& sized, const std::string& flag) {
  const std::string command = sized.find_path("launch.0.command")->as_text();
  return std::stod(command.substr(command.find(flag + " ") + flag.size()));
}

TEST(Starting, TheExampleBuysOnlyLayoutsThatVllmStarts) {
  Value question = load_document(source_path("scenarios/rfp.yaml"));
  question.set("sizing", yaml("{seeds: 1, pools: 1}")).set_path("workload.rate", 6);
  const Value answer = size(question);
  for (const Value& sized : answer.at("candidates").items()) {
    EXPECT_EQ(sized.find_path("scenario.deployment.cp"), nullptr);
    const RunResult result = ran(sized.at("scenario"));
    EXPECT_TRUE(result.plan.launch_faults.empty());
    EXPECT_TRUE(result.verdict.met());
  }
}

TEST(Starting, TheStatedContextFitsTheCache) {
  for (const char* precision : {"bf16", "fp8"}) {
    const Value sized =
        sized_for(fmt::format("{}model: llama-3.1-70b\nprecision: {}\ncandidates: [hgx-h100]",
                              light_question, precision));
    EXPECT_GE(flag_of(sized, "--max-model-len"), 500);
    EXPECT_LE(flag_of(sized, "--max-model-len"),
              figure(describe(ran(sized.at("scenario"))), "memory.kv_capacity_tokens"));
  }
}

TEST(Starting, ShardsNeverSplitAGroupOfScales) {
  const std::string question = dense_72b + light_question +
                               "precision: {weights: int4, group: 128}\ncandidates: [pcie-l40s]\n";
  const Value refused = sized_for(question);
  EXPECT_FALSE(refused.at("feasible").as_bool());
  EXPECT_TRUE(contains(refused.at("reason").as_text(), "tp 2 would not start"));
  EXPECT_TRUE(contains(refused.at("reason").as_text(), "29,568 / 2"));
  const Value what_if = sized_for(question + "engine: {any_layout: true}");
  EXPECT_EQ(figure(what_if, "scenario.deployment.tp"), 2);
}

TEST(Starting, ASplitBlockNamesTheLayoutsThatLoad) {
  const Scratch scratch;
  const Outcome outcome = shell(
      "rackcast run " +
      scratch.write("split.yaml", few_requests + "model: qwen3-235b-a22b\nprecision: fp8_block\n"
                                                 "cluster: hgx-h100\ndeployment: {tp: 8}"));
  EXPECT_EQ(outcome.status, 0);
  const std::string first = outcome.out.substr(0, outcome.out.find('\n'));
  for (const char* part : {"would not start", "1,536 / 8", "128", "ep 8", "tp 4"})
    EXPECT_TRUE(contains(first, part));
}

TEST(Starting, NoShapeSuitsAGpuOnWhichItWouldNotStart) {
  const Outcome outcome = shell("rackcast shapes llama-3.1-8b --gpu mi355x --precision nvfp4");
  EXPECT_TRUE(contains(outcome.out, "It would not start"));
  EXPECT_FALSE(contains(outcome.out, "suits this GPU"));
}

TEST(Starting, AnotherEnginesCheaperLayoutIsNamed) {
  const Value sized = sized_for(R"(
model: llama-3.1-8b
workload: {rate: 1, input_tokens: 400, output_tokens: 20}
slo: {ttft: {p99: 2 s}, tpot: {p99: 50 ms}}
candidates: [hgx-h100]
sizing: {pp: 2, pools: 2, seeds: 1})");
  EXPECT_FALSE(sized.at("feasible").as_bool());
  EXPECT_TRUE(contains(sized.at("reason").as_text(), "`engine: sglang`"));
  EXPECT_TRUE(contains(sized.at("reason").as_text(), "cannot hand KV to a pool with pp"));
}

TEST(EngineMemory, ATightModelHasTheRoomThatVllmLogged) {
  const auto with = [](const std::string& engine) {
    return result_for(dense_72b + few_requests +
                      "cluster: hgx-h100\ndeployment: {tp: 2}\nengine: " + engine);
  };
  const Value logged = with("{release: '0.19', memory_fraction: 0.95}");
  EXPECT_NEAR(gib(logged, "kv_bytes_per_gpu"), 3.04, 0.1);
  EXPECT_NEAR(figure(logged, "memory.kv_capacity_tokens"), 19'920, 600);
  EXPECT_NEAR(gib(with("{memory_fraction: 0.95}"), "kv_bytes_per_gpu"), 3.04, 0.5);
  EXPECT_THROW(with("{memory_fraction: 0.9}"), Infeasible);
}

TEST(EngineMemory, GptOssLeftVllmOf2025NoRoomOnOneH100) {
  const std::string scenario = few_requests + "model: gpt-oss-120b\ncluster: hgx-h100\n";
  EXPECT_NEAR(gib(result_for(scenario), "weight_bytes_per_gpu"), 65, 1);
  EXPECT_THROW(result_for(scenario + "engine: {release: '0.11'}"), Infeasible);
}

TEST(EngineMemory, CapacityCountsTheWindows) {
  const Value result = result_for(R"(
model: {layers: 62, hidden: 5376, vocabulary: 262208, heads: 32, kv_heads: 16, head_dim: 128,
        ffn_hidden: 21504, tied_embeddings: true, encoder_parameters: 457000000,
        pattern: [{count: 5, window: 1024}, {count: 1}]}
cluster: hgx-h100
engine: {memory_fraction: 0.95}
workload: {rate: inf, requests: 60, input_tokens: 7680, output_tokens: 512})");
  EXPECT_NEAR(gib(result, "kv_bytes_per_gpu"), 19.5, 0.5);
  EXPECT_NEAR(figure(result, "memory.kv_capacity_tokens") / 8192, 17, 1);
}

TEST(EngineMemory, StateSlotsCapSglangsBatch) {
  const Value result = result_for(hybrid_27b + R"(
cluster: hgx-b200
engine: {preset: sglang, memory_fraction: 0.8}
workload: {concurrency: 1024, requests: 2048, input_tokens: 8192, output_tokens: 1024})");
  const double tpot = figure(result, "tpot_ms.mean");
  EXPECT_NEAR(tpot, 31.6, 3);
  // By Little's law, so many requests are between their first token and their last.
  EXPECT_NEAR(figure(result, "throughput.output_tokens_per_s") * tpot / 1000, 43, 4);
}

TEST(EngineMemory, TheSequenceLimitStaysWithinVllmsStateBlocks) {
  const std::string base = hybrid_27b + light_question + "precision: fp8_block\n";
  const Value sized = sized_for(
      base + "engine: {memory_fraction: 0.95}\ncandidates: [hgx-h100]\nsizing: {pools: 1}");
  EXPECT_LE(flag_of(sized, "--max-num-seqs"), 856);
  const auto starts = [&](int limit) {
    return make_plan(
               read_scenario(yaml(fmt::format(
                   "{}cluster: hgx-h100\nengine: {{memory_fraction: 0.95, max_batch_size: {}}}",
                   base, limit))))
        .may_serve;
  };
  EXPECT_TRUE(starts(800));
  EXPECT_FALSE(starts(1024));
}

TEST(EngineMemory, APrefixIsReusedOnlyInWideBlocks) {
  const auto with = [](int prefix) {
    return result_for(fmt::format(
        "{}cluster: hgx-a100\nengine: {{prefix_caching: true, block_tokens: 16}}\nworkload: "
        "{{concurrency: 1, requests: 64, system_prompt: {}, input_tokens: 20, output_tokens: 8}}",
        hybrid(32, 2560, 9216, 16, 32), prefix));
  };
  EXPECT_EQ(figure(with(480), "memory.kv_block_tokens"), 528);
  EXPECT_EQ(figure(with(480), "prefix_hit_share"), 0);
  EXPECT_NEAR(figure(with(1000), "prefix_hit_share"), 528.0 / 1020 * 63 / 64, 0.001);
}

TEST(EngineMemory, TensorRtLlmReservesTheDeclaredLimit) {
  const auto ttft = [](const std::string& more) {
    return figure(result_for(fmt::format(R"(
model: llama-3.1-70b
precision: fp8
cluster: hgx-h100
engine: {{preset: trtllm{}}}
deployment: {{tp: 2}}
workload: {{rate: 6, requests: 4000, input_tokens: 500, output_tokens: {{median: 200, p99: 2000, max: 4096}}}})",
                                         more)),
                  "ttft_ms.p99");
  };
  EXPECT_GT(ttft(""), 10 * ttft(", declared_output_tokens: 0"));
  EXPECT_EQ(ttft(""), ttft(", declared_output_tokens: 4096"));
  EXPECT_LT(ttft(", declared_output_tokens: 0"), 500);
}

TEST(EngineMemory, DecodeContextParallelismSplitsTheCacheOnTheSameGpus) {
  const auto with = [](int dcp) {
    return result_for(fmt::format(
        "model: kimi-k2.5\ncluster: hgx-h200\ndeployment: {{tp: 8, dcp: {}}}\nworkload: "
        "{{concurrency: 8, requests: 8, input_tokens: 60000, output_tokens: 200}}",
        dcp));
  };
  const Value split = with(8);
  const Value copied = with(1);
  EXPECT_EQ(figure(split, "gpus"), 8);
  EXPECT_TRUE(split.find_path("launch.ok")->as_bool());
  EXPECT_NEAR(
      figure(split, "memory.kv_capacity_tokens") / figure(copied, "memory.kv_capacity_tokens"), 8,
      0.01);
  EXPECT_GT(figure(split, "time_share.context_exchange"), 0);
}

}  // namespace
}  // namespace rackcast::testing
