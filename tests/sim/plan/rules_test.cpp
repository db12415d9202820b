// What each release of an engine starts.
#include "sim/plan/engines/rules.hpp"

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

std::string faults_with(const std::string& changes) {
  return join(make_plan(scenario_with("{" + changes + "}")).launch_faults, "; ");
}

TEST(Releases, TheNearestKnownAppliesAndTheNewestByDefault) {
  const auto release = [](const std::string& engine) {
    return to_text(load_engine(yaml(engine), load_accelerator("h100")).release);
  };
  EXPECT_EQ(release("vllm"), to_text(known_releases("vllm").back()));
  EXPECT_EQ(release("{release: '0.18.1'}"), "0.19");
  EXPECT_EQ(release("{release: 0.10}"), "0.11");
  EXPECT_EQ(release("{release: '7.0'}"), release("vllm"));
  EXPECT_EQ(release("{preset: sglang, release: v0.5.9.post2}"), "0.5.10");
  EXPECT_TRUE(contains(error_of([&] { release("{release: nightly}"); }), "release"));
}

TEST(Releases, HaveTheirOwnDefaults) {
  const auto vllm = [](const std::string& release) {
    return load_engine(Value::map({{"release", release}}), load_accelerator("b200"));
  };
  EXPECT_EQ(vllm("0.19").max_batch_tokens, 8192);
  EXPECT_EQ(vllm("0.36").max_batch_tokens, 16384);
  EXPECT_EQ(vllm("0.19").block_tokens, 16);
  EXPECT_EQ(vllm("0.36").block_tokens, 64);
  EXPECT_EQ(vllm("0.19").memory_fraction, 0.9);
  EXPECT_EQ(vllm("0.26").memory_fraction, 0.92);
}

TEST(Rules, EveryReleaseStartsItsDefaultsOnThePlainLayouts) {
  for (const std::string_view engine : measured_engine_names()) {
    if (engine == "atom") continue;
    for (const Release& release : known_releases(engine)) {
      for (const char* layout : {"tp: 2", "pp: 2", "dp: 4, ep: 4", "prefill: {}, decode: {}"}) {
        EXPECT_EQ(
            faults_with(fmt::format(
                "model: qwen3-30b-a3b, engine: {{preset: {}, release: '{}'}}, deployment: {{{}}}",
                engine, to_text(release), layout)),
            "");
      }
    }
  }
}

TEST(Rules, NameWhatDoesNotStart) {
  const std::string drafts = "speculation: {draft_tokens: 1, acceptance: 0.8}";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"deployment: {cp: 2}", "only for latent attention"},
      {"model: deepseek-r1, deployment: {tp: 8, cp: 2}, engine: {release: '0.19'}",
       "vLLM 0.19 has no prefill context parallelism"},
      {"deployment: {tp: 8, dcp: 2}", "at tp 8, 8 KV heads allow dcp 1"},
      {"deployment: {tp: 2, cp: 2, cp_mode: helix}, engine: sglang", "no Helix"},
      {"model: qwen3-30b-a3b, deployment: {dp: 4, tp: 2}, engine: trtllm", "dp or tp must be 1"},
      {"model: deepseek-r1, deployment: {tp: 8, pp: 2}, engine: {preset: sglang, " + drafts + "}",
       "only in a prefill pool"},
      {"model: qwen3-32b, precision: fp8_block, deployment: {tp: 16}", "25,600 / 16 = 1,600"},
      {"model: {preset: llama-3.1-8b, ffn_hidden: 14464}, precision: {weights: int4, group: 128}, "
       "deployment: {tp: 2}",
       "128-wide group"},
      {"engine: {max_batch_tokens: 512, max_batch_size: 1024}", "above the token budget"},
      {"engine: {kv_capacity_tokens: 20000, max_context: 30000}", "cannot hold one request"},
      {"engine: {release: '0.19', memory_fraction: 1}", "more than is free"},
      {"engine: trtllm, cluster: oam-mi300x", "only on NVIDIA's"},
      {"engine: trtllm, precision: nvfp4", "no weight-only kernels"},
      {"precision: {kv: nvfp4}", "only on Blackwell"},
      {"precision: nvfp4, cluster: oam-mi355x", "MXFP4"},
      {"deployment: {prefill: {}, decode: {pp: 2}}", "in the decode pool"},
      {"deployment: {prefill: {}, decode: {engine: sglang}}", "another engine"}};
  for (const auto& [changes, reason] : cases) EXPECT_TRUE(contains(faults_with(changes), reason));
}

TEST(Rules, LeaveWhatStarts) {
  for (const char* changes :
       {"model: deepseek-r1, deployment: {tp: 8, cp: 2}", "deployment: {tp: 16, dcp: 2}",
        "precision: fp8_block, cluster: hgx-a100", "precision: nvfp4",
        "precision: nvfp4_a16, cluster: oam-mi355x", "engine: static, deployment: {cp: 2}"})
    EXPECT_EQ(faults_with(changes), "");
}

TEST(Rules, ALayoutThatDoesNotStartMeetsNoSloUnlessItIsAWhatIf) {
  const std::string asked = "deployment: {cp: 2}\nslo: {ttft: {p99: 10 s}}\n";
  const Value refused = describe(run_with(asked));
  EXPECT_FALSE(refused.find_path("slo.met")->as_bool());
  EXPECT_FALSE(refused.find_path("launch.ok")->as_bool());
  EXPECT_TRUE(contains(refused.find_path("slo.reasons.0")->as_text(), "nearest that starts"));
  const Value what_if = describe(run_with(asked + "engine: {any_layout: true}"));
  EXPECT_TRUE(what_if.find_path("slo.met")->as_bool());
  EXPECT_FALSE(what_if.find_path("launch.ok")->as_bool());
  EXPECT_EQ(what_if.find_path("ttft_ms.mean")->as_number(),
            refused.find_path("ttft_ms.mean")->as_number());
}

TEST(Rules, AtomServesOnePoolOnOneAmdNode) {
  const auto faults = [](const char* cluster, const char* layout) {
    return faults_with(fmt::format(
        "model: qwen3-30b-a3b, engine: atom, cluster: {}, deployment: {{{}}}", cluster, layout));
  };
  EXPECT_EQ(faults("oam-mi355x", "tp: 2"), "");
  EXPECT_EQ(faults("oam-mi355x", "dp: 4, ep: 4"), "");
  EXPECT_TRUE(contains(faults("hgx-h200", "tp: 2"), "only on AMD's GPUs"));
  EXPECT_TRUE(contains(faults("oam-mi355x", "pp: 2"), "no pipeline parallelism"));
  EXPECT_TRUE(contains(faults("oam-mi355x", "dp: 16, ep: 16"), "on one node"));
  EXPECT_TRUE(contains(faults("oam-mi355x", "prefill: {}, decode: {}"), "no prefill and decode"));
}

TEST(Rules, TheNearestLayoutThatIsNamedStarts) {
  int named = 0;
  for (const std::string_view engine : {"vllm", "sglang", "trtllm"}) {
    const std::string base =
        fmt::format("model: qwen3-30b-a3b, precision: fp8_block, engine: {}, ", engine);
    const std::vector<Layout> layouts = valid_layouts(load_model("qwen3-30b-a3b"), 8);
    for (std::size_t index = 0; index < layouts.size(); index += 9) {
      const std::string text =
          faults_with(base + "deployment: " + to_json(describe(layouts[index])));
      if (text.empty()) continue;
      const std::size_t start = text.find('`') + 1;
      ASSERT_GT(start, 0U) << text;
      EXPECT_EQ(faults_with(base + text.substr(start, text.find('`', start) - start)), "") << text;
      ++named;
    }
  }
  EXPECT_GT(named, 5);
}

}  // namespace
}  // namespace rackcast::testing
