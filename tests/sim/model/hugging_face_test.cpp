#include <fmt/core.h>

#include <map>

#include "base/document.hpp"
#include "sim/model/model.hpp"
#include "sim/model/weights.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Value tiny_config(std::string_view changes) {
  Value config = yaml(
      "{model_type: llama, hidden_size: 64, vocab_size: 100, num_hidden_layers: 4, "
      "num_attention_heads: 8, num_key_value_heads: 2, intermediate_size: 128, "
      "max_position_embeddings: 512}");
  config.merge(yaml(changes));
  return config;
}

std::string config_error(std::string_view changes) {
  return error_of([&] { load_model(tiny_config(changes)); });
}

std::vector<std::int64_t> windows_of(std::string_view changes) {
  std::vector<std::int64_t> windows;
  for (const Mixer& mixer : blocks_of<Mixer>(load_model(tiny_config(changes)).layers)) {
    windows.push_back(mixer.size("window"));
  }
  return windows;
}

Model quantised(const std::string& settings) {
  return load_model(tiny_config("quantization_config: " + settings));
}

TEST(HuggingFace, AnEagleHeadHasNoEmbeddingAndASmallVocabulary) {
  const Model head = load_model(tiny_config(
      "{architectures: [LlamaForCausalLMEagle3], hidden_size: 4096, intermediate_size: 14336, "
      "num_attention_heads: 32, num_key_value_heads: 8, num_hidden_layers: 1, vocab_size: 128256, "
      "draft_vocab_size: 32000}"));
  // The input's projection, QKV of twice the depth, the output, the FFN and the head.
  const double columns = 3 * 4096 + 2 * 6144 + 4096 + 3 * 14336 + 32000;
  EXPECT_NEAR(parameters(head) / (4096 * columns), 1, 1e-4);
}

TEST(HuggingFace, PresetsHaveTheirMakersCountsOfParameters) {
  for (const auto& [name, billions] :
       {std::pair{"glm-4.6", 355.0}, {"gpt-oss-20b", 20.9}, {"qwen3-next-80b-a3b", 80.0}})
    EXPECT_NEAR(parameters(load_model(name)) / (1e9 * billions), 1, 0.01) << name;
}

TEST(HuggingFace, AFolderGivesItsNameAndItsQuantisation) {
  const Scratch scratch;
  scratch.write("tiny/config.json", to_json(tiny_config("{}")));
  scratch.write("tiny/hf_quant_config.json",
                R"({"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8",
                    "exclude_modules": ["lm_head", "*.o_proj"]}})");
  const Model model = load_model(Value::map({{"preset", scratch.path("tiny")}, {"layers", 6}}));
  EXPECT_EQ(model.name, "tiny");
  EXPECT_EQ(model.layers.size(), 6U);
  EXPECT_EQ(to_json(describe(load_precisions({}, model))),
            to_json(yaml("{weights: fp8, attention: fp8, attention_output: bf16, dense: fp8, "
                         "shared_experts: fp8, head: bf16, kv: fp8}")));
  EXPECT_EQ(load_precisions("fp8", model).kv, Precision::bf16);
}

TEST(HuggingFace, EachFamilyPlacesItsWindows) {
  using Windows = std::vector<std::int64_t>;
  EXPECT_EQ(windows_of("{model_type: mistral, sliding_window: 9}"), (Windows{9, 9, 9, 9}));
  EXPECT_EQ(windows_of("{model_type: gemma2, sliding_window: 9}"), (Windows{9, 0, 9, 0}));
  EXPECT_EQ(windows_of("{model_type: qwen2, sliding_window: 9}"), (Windows{0, 0, 0, 0}));
  EXPECT_EQ(windows_of("{model_type: qwen2, sliding_window: 9, use_sliding_window: true, "
                       "max_window_layers: 3}"),
            (Windows{0, 0, 0, 9}));
}

TEST(HuggingFace, ExpertLayersMayAlternateWithDenseOnes) {
  const Model model = load_model(
      tiny_config("{model_type: llama4_text, num_local_experts: 4, num_experts_per_tok: 1, "
                  "interleave_moe_layer_step: 2, intermediate_size_mlp: 256}"));
  EXPECT_EQ(blocks_of<FeedForward>(model.layers)[2], (FeedForward{.hidden = 256}));
  EXPECT_EQ(blocks_of<FeedForward>(model.layers)[3], (FeedForward{128, 4, 128, 1}));
}

TEST(HuggingFace, TiedEmbeddingsCountOnce) {
  EXPECT_EQ(parameters(load_model(tiny_config("{}"))) -
                parameters(load_model(tiny_config("{tie_word_embeddings: true}"))),
            100 * 64);
}

TEST(HuggingFace, YarnStretchesTheContext) {
  const auto* yarn = "rope_scaling: {type: yarn, factor: 4, original_max_position_embeddings: 400}";
  EXPECT_EQ(load_model(tiny_config(yarn)).max_context, 1600);
}

TEST(HuggingFace, QuantisersAreRecognised) {
  EXPECT_EQ(quantised("{quant_method: awq, bits: 4}").checkpoints[0].dense, Precision::int4);
  const Precisions mix =
      quantised(R"({quant_method: compressed-tensors, ignore: [lm_head, 're:.*\.\d+\.self_attn'],
                    config_groups: {a: {weights: {type: float, num_bits: 8, strategy: block},
                                        input_activations: {num_bits: 8}}}})")
          .checkpoints[0];
  EXPECT_EQ(mix.dense, Precision::fp8_block);
  EXPECT_EQ(mix.attention, Precision::bf16);
}

TEST(HuggingFace, CheckpointsWithoutNarrowActivationsAreWeightOnly) {
  const auto compressed = [](const char* weights, const char* activations) {
    return fmt::format(
        "{{quant_method: compressed-tensors, config_groups: {{a: {{weights: {{{}}}, "
        "input_activations: {}}}}}}}",
        weights, activations);
  };
  const std::map<std::string, std::string> types{
      {"{quant_method: gptq, bits: 8, group_size: 128}", "int8_a16"},
      {"{quant_method: auto-round, bits: 8, act_bits: 8}", "int8"},
      {"{quant_algo: W4A16_NVFP4}", "nvfp4_a16"},
      {"{quant_algo: NVFP4, config_groups: {a: {weights: {num_bits: 4}}}}", "nvfp4_a16"},
      {"{quant_algo: NVFP4}", "nvfp4"},
      {"{quant_method: quark, global_quant_config: {weight: {dtype: fp8_e4m3}}}", "fp8_a16"},
      {"{quant_method: quark, global_quant_config: {weight: {dtype: fp4}, input_tensors: {dtype: "
       "fp4}}}",
       "mxfp4_a4"},
      {compressed("type: float, num_bits: 4, group_size: 32", "{num_bits: 4}"), "mxfp4_a4"},
      {compressed("type: float, num_bits: 4, group_size: 32", "null"), "mxfp4"},
      {compressed("type: float, num_bits: 4, group_size: 16", "null"), "nvfp4_a16"},
      {compressed("type: float, num_bits: 4, group_size: 16", "{num_bits: 4}"), "nvfp4"},
      {compressed("type: float, num_bits: 8", "null"), "fp8_a16"},
      {compressed("type: float, num_bits: 8, strategy: block", "null"), "fp8_block_a16"},
      {compressed("type: int, num_bits: 8", "null"), "int8_a16"},
      {compressed("type: int, num_bits: 8", "{num_bits: 8}"), "int8"}};
  for (const auto& [settings, name] : types) {
    const Model model = quantised(settings);
    EXPECT_EQ(name_of(model.checkpoints[0].dense), name) << settings;
    EXPECT_EQ(load_precisions(name, model), model.checkpoints[0]);
    EXPECT_EQ(load_model(describe(model)).checkpoints, model.checkpoints);
  }
}

TEST(HuggingFace, AMatrixKnowsItsGroup) {
  const auto down = [](const std::string& settings, const char* precision = "null") {
    const Model model = quantised(settings);
    return dense_matrices({.hidden = 128}, 64, load_precisions(yaml(precision), model), 1).back();
  };
  const std::string awq = "{quant_method: awq, bits: 4, group_size: 128}";
  EXPECT_EQ(down(awq).group, 128);
  EXPECT_EQ(down(awq, "{group: 64}").value_bytes, Bytes((4 + 20.0 / 64) / 8));
  EXPECT_EQ(down("{quant_method: gptq, bits: 4, group_size: -1}").group, 0);
  EXPECT_EQ(down("{quant_method: gptq, bits: 8, group_size: 32}").value_bytes, Bytes(1 + 2.0 / 32));
  EXPECT_EQ(down("{quant_method: fp8, weight_block_size: [64, 64]}").group, 64);
  EXPECT_EQ(down("{quant_method: fp8}").group, 0);
  const Matrix symmetric = down(
      "{quant_method: compressed-tensors, config_groups: {a: {weights: {type: int, num_bits: 4, "
      "group_size: 128, symmetric: true}}}}");
  EXPECT_EQ(symmetric.group, 128);
  EXPECT_EQ(symmetric.value_bytes, Bytes(4.125 / 8));
}

TEST(HuggingFace, AFourBitWeightTakesItsQuantisersScales) {
  const auto bits = [](const std::string& settings) {
    const Model model = quantised(settings);
    const Precisions mix = load_precisions({}, load_model(describe(model)));
    const Matrix matrix =
        dense_matrices(blocks_of<FeedForward>(model.layers)[0], model.hidden, mix, 1).front();
    return 8 * matrix.bytes().value / static_cast<double>(matrix.n * matrix.k);
  };
  EXPECT_EQ(bits("{quant_method: bitsandbytes, load_in_4bit: true}"), 4 + 32.0 / 64);
  EXPECT_NEAR(bits("{load_in_4bit: true, bnb_4bit_use_double_quant: true}"), 4.127, 1e-3);
  EXPECT_EQ(bits("{quant_method: bitsandbytes, load_in_4bit: false, load_in_8bit: true}"), 8);
  EXPECT_EQ(bits("{quant_method: auto-round, bits: 4, group_size: 128}"), 4 + 20.0 / 128);
  EXPECT_EQ(bits("{quant_method: auto-round, bits: 4, data_type: mx_fp, group_size: 32}"), 4.25);
  EXPECT_EQ(bits(R"({quant_method: auto-round, bits: 4, extra_config: {'.*mlp.*': {bits: 16}}})"),
            16);
  EXPECT_EQ(bits("{quant_method: bitsandbytes, load_in_4bit: true, llm_int8_skip_modules: [mlp]}"),
            16);
  EXPECT_TRUE(contains(config_error("{quantization_config: {quant_method: auto-round, bits: 2}}"),
                       "2-bit"));
}

TEST(ParamsFile, GivesTheModelOfItsConfig) {
  const Scratch scratch;
  const auto model = [&](const std::string& more) {
    scratch.write("m/params.json",
                  R"({"dim": 4096, "n_layers": 32, "n_heads": 32, "n_kv_heads": 8, )" + more + "}");
    return load_model(scratch.path("m"));
  };
  const std::string mistral = R"("head_dim": 128, "hidden_dim": 14336, "vocab_size": 32000)";
  EXPECT_EQ(parameters(model(mistral)), 7'241'732'096);
  EXPECT_EQ(model(mistral + R"(, "moe": {"num_experts": 8, "num_experts_per_tok": 2})").layers,
            load_model("mixtral-8x7b").layers);
  EXPECT_EQ(model(R"("vocab_size": 128256, "multiple_of": 1024, "ffn_dim_multiplier": 1.3)").layers,
            load_model("llama-3.1-8b").layers);
  const Model windowed = model(mistral + R"(, "sliding_window": [null, 512, 1024])");
  EXPECT_EQ(blocks_of<Mixer>(windowed.layers)[3].size("window"), 0);
  EXPECT_EQ(blocks_of<Mixer>(windowed.layers)[4].size("window"), 512);
  EXPECT_EQ(blocks_of<Mixer>(windowed.layers)[5].size("window"), 1024);
  EXPECT_TRUE(contains(error_of([&] { model(mistral + R"(, "moe_args": {})"); }), "moe_args"));
}

/// The type of a part in each of the tiny model's layers.
std::string layer_types(const Precisions& mix, WeightPart part) {
  std::string names;
  for (int layer = 0; layer < 4; ++layer)
    names += fmt::format("{}{}", layer > 0 ? " " : "", name_of(mix.of_layer(layer).*part));
  return names;
}

TEST(HuggingFace, LayersKeepTheirOwnPrecisions) {
  const Model model = quantised(
      "{quant_method: fp8, ignored_layers: [model.layers.0.mlp, model.layers.2.mlp.down_proj]}");
  const auto types = [&](const char* precision, WeightPart part) {
    const Precisions mix = load_precisions(yaml(precision), model);
    const Model again = load_model(yaml(to_yaml(describe(model))));
    EXPECT_EQ(load_precisions(yaml(precision), again), mix);
    EXPECT_EQ(load_precisions(yaml(to_yaml(describe(mix))), again), mix);
    return layer_types(mix, part);
  };
  EXPECT_EQ(types("null", &Precisions::dense), "bf16 fp8 fp8 fp8");
  EXPECT_EQ(types("{kv: fp8}", &Precisions::dense_output), "bf16 fp8 bf16 fp8");
  EXPECT_EQ(types("fp8_a16", &Precisions::dense), "bf16 fp8_a16 fp8_a16 fp8_a16");
  EXPECT_EQ(types("{attention: bf16}", &Precisions::dense), "bf16 fp8 fp8 fp8");
  EXPECT_EQ(types("{dense: fp8}", &Precisions::dense_output), "fp8 fp8 fp8 fp8");
  EXPECT_EQ(types("nvfp4", &Precisions::dense), "nvfp4 nvfp4 nvfp4 nvfp4");
  EXPECT_EQ(model.checkpoints[0].at_depth(4, 8).by_layer[0].layers, (std::vector{0, 1}));
}

TEST(HuggingFace, AQuantiserMayGiveModulesDifferentTypes) {
  const auto down = [](const std::string& settings) {
    return layer_types(quantised(settings).checkpoints[0], &Precisions::dense_output);
  };
  EXPECT_EQ(down("{quant_algo: MIXED_PRECISION, quantized_layers: {model.layers.1.mlp.down_proj: "
                 "{quant_algo: FP8}, model.layers.2.mlp.down_proj: {quant_algo: NVFP4}}}"),
            "bf16 fp8 nvfp4 bf16");
  EXPECT_EQ(down(R"({quant_method: compressed-tensors, config_groups: {
                       a: {targets: [Linear], weights: {type: int, num_bits: 4}},
                       b: {targets: ['re:.*\.3\.mlp'], weights: {type: int, num_bits: 8}}}})"),
            "int4 int4 int4 int8_a16");
  EXPECT_EQ(down(R"({quant_method: gptq, bits: 4,
                     dynamic: {'-:.*\.0\..*': {}, '+:.*\.1\..*': {bits: 8}}})"),
            "bf16 int8_a16 int4 int4");
}

TEST(HuggingFace, FamiliesBringTheirNormsAndExperts) {
  const auto keys = [](const std::string& changes) {
    return describe(load_model(tiny_config(changes)));
  };
  EXPECT_EQ(keys("model_type: gemma3_text").at("qk_norm").as_text(), "head");
  for (const std::string type : {"olmo2", "olmo3", "olmoe"})
    EXPECT_EQ(keys("model_type: " + type).at("qk_norm").as_text(), "layer");
  EXPECT_EQ(to_json(keys("model_type: olmo")), to_json(keys("{}")));
  EXPECT_EQ(keys("model_type: glm").at("head_dim").as_number(), 128);
  const Model granite = load_model(
      tiny_config("{model_type: granitemoe, num_local_experts: 32, num_experts_per_tok: 8}"));
  EXPECT_EQ(blocks_of<FeedForward>(granite.layers)[0], (FeedForward{0, 32, 128, 8}));
}

TEST(HuggingFace, AMechanismIsReadOnlyInTheFamiliesThatHaveIt) {
  for (const std::string key :
       {"hc_mult", "compress_ratios", "moe_latent_size", "num_kv_shared_layers", "index_kpool",
        "attn_res_block_size", "zero_expert_num", "conv_L_cache", "num_loops"}) {
    for (const std::string type : {"llama", "qwen3_moe", "a_later_family"}) {
      EXPECT_TRUE(contains(config_error(fmt::format("{{model_type: {}, {}: 2}}", type, key)),
                           "(" + key + ")"));
    }
    EXPECT_EQ(config_error("{" + key + ": 0}"), "");
  }
  EXPECT_TRUE(contains(config_error("{model_type: gemma4, hc_mult: 4}"), "(hc_mult)"));
}

TEST(HuggingFace, ALayerMayHaveSizesOfItsOwn) {
  const auto mixers = [](std::string_view changes) {
    return blocks_of<Mixer>(load_model(tiny_config(changes)).layers);
  };
  const auto own = mixers("per_layer_config: {'02': {head_dim: 32, num_key_value_heads: 1}}");
  EXPECT_EQ(own[1].size("head_dim"), 8);
  EXPECT_EQ(own[2].size("head_dim"), 32);
  EXPECT_TRUE(contains(config_error("per_layer_config: {'2': {conv_dim: 4}}"), "conv_dim"));
}

TEST(HuggingFace, KimisListsOfLayersMayCountFromZeroOrOne) {
  const auto recurrent = [](const std::string& lists) {
    std::string marks;
    const Model model = load_model(tiny_config(
        "{model_type: kimi_linear, kv_lora_rank: 16, qk_rope_head_dim: 4, qk_nope_head_dim: 8, "
        "v_head_dim: 8, linear_attn_config: {num_heads: 4, head_dim: 16, short_conv_kernel_size: "
        "4, " +
        lists + "}}"));
    for (const Mixer& mixer : blocks_of<Mixer>(model.layers))
      marks += mixer.traits().recurrent ? "r" : "-";
    return marks;
  };
  EXPECT_EQ(recurrent("kda_layers: [1, 2, 3], full_attn_layers: [4]"), "rrr-");
  EXPECT_EQ(recurrent("kda_layers: [0, 1, 2], full_attn_layers: [3]"), "rrr-");
}

TEST(HuggingFace, WhatIsNotModelledIsNamed) {
  EXPECT_TRUE(contains(config_error("{model_type: gpt2}"), "'gpt2' architecture is not modelled"));
  EXPECT_TRUE(contains(config_error("{mamba_d_state: 16}"), "Mamba"));
  EXPECT_TRUE(contains(config_error("{layer_types: [conv, conv, conv, conv]}"), "'conv' layers"));
  EXPECT_TRUE(contains(config_error("{quantization_config: {quant_method: bitnet}}"), "'bitnet'"));
  EXPECT_TRUE(
      contains(config_error("{quantization_config: {quant_method: fp8, ignore: ['re:a(?!b)']}}"),
               "regular expression"));
  EXPECT_TRUE(contains(config_error("{num_attention_heads: 0}"), "num_attention_heads: expected"));
}

}  // namespace
}  // namespace rackcast::testing
