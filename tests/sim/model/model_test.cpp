#include "sim/model/model.hpp"

#include <map>

#include "base/document.hpp"
#include "sim/model/weights.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

double kv_of_all_layers(const Model& model, int tp) {
  return kv_bytes_per_token(model, Precision::bf16, tp).value;
}

Mixer mixer_of(const Model& model, int layer) { return blocks_of<Mixer>(model.layers).at(layer); }

std::string model_error(std::string_view text) {
  return error_of([&] { load_model(yaml(text)); });
}

Precisions mix_of(const char* model, std::string_view precision) {
  return load_precisions(yaml(precision), load_model(model));
}

TEST(Model, PresetsHaveTheirPublishedSizes) {
  // Billions, as on the model cards; Scout's and Qwen3.5's count a vision tower too.
  const std::map<std::string_view, double> published{
      {"llama-3.1-8b", 8.03},   {"llama-3.1-70b", 70.6},
      {"llama-3.1-405b", 405},  {"llama-4-scout", 109},
      {"mixtral-8x7b", 46.7},   {"qwen3-8b", 8.2},
      {"qwen3-32b", 32.8},      {"qwen3-30b-a3b", 30.5},
      {"qwen3-235b-a22b", 235}, {"qwen3.5-397b-a17b", 397},
      {"deepseek-r1", 671},     {"deepseek-v3.2", 671},
      {"kimi-k2.5", 1026},      {"minimax-m2.5", 229},
      {"gpt-oss-120b", 117},    {"glm-5", 744}};
  for (const auto& [name, billions] : published) {
    EXPECT_NEAR(parameters(load_model(name)) / 1e9, billions, 0.012 * billions) << name;
  }
  EXPECT_EQ(parameters(load_model("llama-3.1-8b")), 8'030'261'248);
  EXPECT_NEAR(active_parameters(load_model("mixtral-8x7b")), 12.9e9, 0.05e9);
}

TEST(Model, EveryPresetReadsBackFromItsDescription) {
  for (const std::string_view name : names_in(model_presets())) {
    const Model model = load_model(name);
    const Model again = load_model(yaml(to_yaml(describe(model))));
    EXPECT_EQ(again.name, name);
    EXPECT_TRUE(again.layers == model.layers && again.checkpoints == model.checkpoints) << name;
    EXPECT_TRUE(again.residual == model.residual && again.vision == model.vision) << name;
    EXPECT_EQ(parameters(again), parameters(model));
  }
}

TEST(Model, AnOverrideKeepsThePatternOfLayers) {
  const Model model = load_model(yaml("{preset: qwen3.5-397b-a17b, layers: 9, max_context: 4Ki}"));
  ASSERT_EQ(model.layers.size(), 9U);
  EXPECT_EQ(model.max_context, 4096);
  for (int index = 0; index < 9; ++index) {
    EXPECT_EQ(mixer_of(model, index).traits().recurrent, index % 4 != 3);
  }
  EXPECT_EQ(load_model(yaml("{preset: qwen3-8b, hidden_size: 512}")).hidden, 512);
}

TEST(Model, AMapOfDimensionsCountsInClosedForm) {
  const Model model = load_model(yaml(
      "{layers: 2, hidden: 8, vocabulary: 10, heads: 2, ffn_hidden: 16, tied_embeddings: true}"));
  EXPECT_EQ(parameters(model), 10 * 8 + 8 + 2 * (4 * 8 * 8 + 3 * 8 * 16 + 2 * 8));
}

TEST(Model, ALayerMayHoldOneBlockAlone) {
  const std::string sizes = "hidden: 8, vocabulary: 10, heads: 2, ffn_hidden: 16";
  const Model split = load_model(
      yaml("{layers: 4, " + sizes + ", pattern: [{blocks: attention}, {blocks: feed_forward}]}"));
  EXPECT_EQ(parameters(split), parameters(load_model(yaml("{layers: 2, " + sizes + "}"))));
  EXPECT_EQ(load_model(describe(split)).layers, split.layers);
  EXPECT_TRUE(contains(model_error("{layers: 1, blocks: attention, " + sizes + "}"),
                       "ffn_hidden: no layer"));
  EXPECT_TRUE(contains(model_error("{preset: qwen3-8b, blocks: feed_forward}"), "has attention"));
}

TEST(Model, MistakesAreNamed) {
  EXPECT_TRUE(contains(model_error("{preset: qwen3-8b, chunked: true}"), "chunked: no layer"));
  EXPECT_TRUE(contains(model_error("lama-3.1-8b"), "did you mean 'llama-3.1-8b'?"));
  EXPECT_TRUE(contains(model_error("{preset: qwen3-8b, layer: 4}"), "did you mean 'layers'?"));
  EXPECT_TRUE(contains(model_error("{preset: qwen3-8b, heads: 30}"), "heads: 30 heads cannot"));
  EXPECT_TRUE(contains(model_error("{preset: deepseek-r1, kv_heads: 8}"), "kv_heads: no layer"));
  EXPECT_TRUE(contains(model_error("{preset: mixtral-8x7b, top_k: 9}"), "from 1 to 8"));
  EXPECT_TRUE(contains(model_error("{preset: qwen3-8b, layers: 1e9}"), "from 1 to 4096"));
  EXPECT_TRUE(contains(model_error("{layers: 1, hidden: 8, vocabulary: 8}"), "key 'heads'"));
}

TEST(Weights, KvFollowsTheHeadSizeNotTheHiddenSize) {
  EXPECT_EQ(kv_of_all_layers(load_model("qwen3-32b"), 1), 262'144);
}

TEST(Weights, KvHeadsAreReplicatedPastTheirCount) {
  const Model model = load_model("llama-3.1-70b");
  EXPECT_EQ(kv_of_all_layers(model, 8), 40'960);
  EXPECT_EQ(kv_of_all_layers(model, 16), 40'960);
  EXPECT_EQ(mixer_of(model, 0).matrices(8192, {}, 16)[0].n, (4 + 2) * 128);
}

TEST(Weights, EveryRankHoldsTheWholeLatent) {
  EXPECT_EQ(kv_of_all_layers(load_model("deepseek-r1"), 8), 61 * 1152);
  EXPECT_EQ(kv_of_all_layers(load_model("deepseek-v3.2"), 8), 61 * (1152 + 132));
}

TEST(Weights, HalfOfGptOssKeepsOnlyAWindow) {
  Bytes sequence;
  for (const Mixer& mixer : blocks_of<Mixer>(load_model("gpt-oss-120b").layers))
    sequence += cache_bytes(mixer.cache(Precision::fp8, 1), 65'536);
  EXPECT_NEAR(sequence / gibibytes(1), 1.13, 0.005);
}

TEST(Weights, ADeltaLayerKeepsAStateInsteadOfKv) {
  const auto cache = mixer_of(load_model("qwen3.5-397b-a17b"), 0).cache(Precision::bf16, 2);
  EXPECT_EQ(token_bytes(cache).value, 0);
  EXPECT_EQ(state_bytes(cache).value, 32 * 128 * 128 * 4 + 48 * 128 * 3 * 2);
}

TEST(Weights, TpNeverDividesACompressedCache) {
  const Model model = load_model("deepseek-v4-pro");
  const double per_token = 30 * (584 + 132) / 4.0 + 31 * 584 / 128.0;
  for (const int tp : {1, 8}) {
    const auto held = [&](int tokens) {
      Bytes total;
      for (const Mixer& mixer : blocks_of<Mixer>(model.layers))
        total += cache_bytes(mixer.cache(Precision::fp8, tp), tokens);
      return total.value;
    };
    EXPECT_DOUBLE_EQ(held(2000) - held(1000), 1000 * per_token);
    EXPECT_DOUBLE_EQ(held(128) - 128 * per_token, 61 * 128 * 584 + (30 * 80 + 31 * 512) * 1024);
  }
}

TEST(Weights, MambaGroupsAreCopiedPastTheirCount) {
  const Mixer mamba = mixer_of(load_model("nemotron-3-super"), 0);
  for (const auto& [tp, groups] : {std::pair{1, 8}, {8, 1}, {16, 1}}) {
    const double inner = 128.0 / tp * 64;
    EXPECT_EQ(state_bytes(mamba.cache(Precision::bf16, tp)).value,
              inner * 128 * 4 + 3 * (inner + 2 * groups * 128) * 2);
  }
}

TEST(Weights, LatentExpertsAreAsWideAsTheirLatent) {
  const FeedForward ffn = blocks_of<FeedForward>(load_model("nemotron-3-super").layers).front();
  EXPECT_EQ(bytes_of(expert_matrices(ffn, 4096, {}, 1)).value, 2 * 2.0 * 1024 * 2688);
}

TEST(Tower, AnImageIsScaledIntoTheLimitsOfTokens) {
  const Tower qwen = load_model("qwen3-vl-8b").vision.value();
  EXPECT_EQ(qwen.tokens_of(1024, 768), 32 * 24);
  EXPECT_EQ(qwen.tokens_of(32, 32), 64);
  EXPECT_EQ(qwen.tokens_of(8192, 8192), 16'384);
  // Gemma fills its 280 tokens with the largest whole grid, from above or below.
  const Tower gemma = load_model("gemma-4-31b").vision.value();
  for (const int side : {100, 4000}) EXPECT_EQ(gemma.tokens_of(side, side), 16 * 16);
}

TEST(Weights, KimiInNvfp4KeepsAttentionAndHeadWide) {
  const Model model = load_model("kimi-k2.5");
  const Precisions mix = load_precisions("nvfp4", model);
  Bytes total = head_matrix(model, mix, 1).bytes() * 2;  // The embedding is as large.
  for (const Mixer& mixer : blocks_of<Mixer>(model.layers))
    total += bytes_of(mixer.matrices(model.hidden, mix, 1));
  for (const FeedForward& ffn : blocks_of<FeedForward>(model.layers)) {
    total += bytes_of(dense_matrices(ffn, model.hidden, mix, 1)) +
             bytes_of(expert_matrices(ffn, model.hidden, mix, 1)) * (ffn.experts / 4.0);
  }
  EXPECT_NEAR(total / gibibytes(1), 152, 2);
}

TEST(Precisions, ANameMeansThePublishedMixWithBf16Kv) {
  const Precisions mix = mix_of("deepseek-r1", "nvfp4");
  EXPECT_EQ(mix.attention, Precision::bf16);
  EXPECT_EQ(mix.attention_output, Precision::nvfp4);
  EXPECT_EQ(mix.kv, Precision::bf16);
  EXPECT_EQ(mix_of("llama-3.1-70b", "nvfp4").attention, Precision::nvfp4);
  EXPECT_EQ(mix_of("llama-3.1-70b", "nvfp4").head, Precision::bf16);
  EXPECT_EQ(mix_of("gpt-oss-120b", "mxfp4_a8").weights, Precision::mxfp4_a8);
  EXPECT_EQ(mix_of("gpt-oss-120b", "mxfp4_a8").attention, Precision::bf16);
}

TEST(Precisions, AMapChangesOnlyWhatItNames) {
  EXPECT_EQ(mix_of("deepseek-r1", "").weights, Precision::fp8_block);
  EXPECT_EQ(mix_of("deepseek-r1", "{kv: fp8}").weights, Precision::fp8_block);
  const Precisions mix = mix_of("deepseek-r1", "{weights: nvfp4, attention: fp8, kv: fp8}");
  EXPECT_EQ(mix.attention_output, Precision::fp8);
  EXPECT_EQ(mix.dense, Precision::nvfp4);
  EXPECT_EQ(load_precisions(describe(mix), load_model("deepseek-r1")), mix);
  EXPECT_EQ(mix_of("qwen3-8b", "{preset: int4, kv: fp8}").weights, Precision::int4);
  EXPECT_THROW(mix_of("qwen3-8b", "{kv: fp8_block}"), InputError);
}

}  // namespace
}  // namespace rackcast::testing
