// Which Hugging Face architectures are modelled, and what their configs leave unsaid.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"

namespace rackcast {
namespace {

struct Family {
  std::string_view model_types;
  /// What the transformers library assumes for absent keys, or fixes in its code. `module_names`
  /// gives the family's own start of a module's path for the usual one.
  std::string_view defaults;
  /// The keys of `mechanisms` that the family's code reads as it is modelled here.
  std::string_view known_keys = {};
  /// What its vision tower has beyond the config's sizes. Empty where the tower is not modelled.
  std::string_view tower = {};
};

/// The limits of its preprocessor_config.json.
constexpr std::string_view qwen3_tower = "{least_tokens: 64, most_tokens: 16384}";

constexpr auto families = std::to_array<Family>({
    {"llama phi3 granite granitemoe olmo internlm2 internlm3 seed_oss gpt_oss", "{}"},
    {"glm glm4", "{head_dim: 128, num_key_value_heads: 2}"},
    {"olmo2 olmo3 olmoe", "{use_qk_norm: true, qk_norm_type: per_layer}"},
    {"deepseek_v2 deepseek_v3 glm4_moe glm4_moe_lite minimax_m2", "{}"},
    {"kimi_k2", "{}", "", "{most_tokens: 4096}"},
    {"deepseek_v32 glm_moe_dsa", "{}", "indexer_types index_topk_freq index_topk_pattern"},
    {"deepseek_v4 deepseek_v41", "{qk_rope_head_dim: 64, module_names: {mlp: ffn}}",
     "compress_ratios hc_mult num_hash_layers o_lora_rank kv_source_layer_ids engram_layer_ids "
     "expert_dtype",
     "{gated: true}"},
    {"glm5_next", "{}",
     "linear_attn_config hc_mult indexer_types index_topk_freq index_topk_pattern index_kpool",
     "{gated: true}"},
    {"kimi_linear", "{}", "linear_attn_config routed_expert_hidden_size attn_res_block_size", "{}"},
    {"nemotron_h", "{gated_mlp: false, module_names: {self_attn: mixer, mlp: mixer}}",
     "hybrid_override_pattern layers_block_type ssm_state_size mamba_num_heads moe_latent_size"},
    {"minimax_m3 minimax_m3_vl minimax_m3_sparse",
     "{module_names: {mlp.shared_experts: block_sparse_moe.shared_experts}}",
     "sparse_attention_config"},
    {"mimo_v2 mimo_v2_flash", "{}", "hybrid_layer_pattern"},
    {"step3p5 step3p7 step3p7_flash",
     "{use_qk_norm: true, use_head_wise_attn_gate: true, first_k_dense_replace: 1, "
     "attention_other_setting: {num_attention_heads: 96}, "
     "module_names: {mlp.experts: moe, mlp.shared_experts: share_expert}}",
     "attention_other_setting"},
    {"muse_glimmer",
     "{attn_output_gate: true, use_qk_norm: true, head_dim: 128, sliding_window: 2048, "
     "sliding_window_pattern: 4, sliding_window_pattern_ends_model: true}"},
    {"mistral ministral ministral3 mixtral", "{num_key_value_heads: 8}"},
    {"qwen2 qwen2_moe qwen2_vl qwen2_5_vl mimo", "{use_sliding_window: false}"},
    {"qwen3_moe qwen3_vl_moe", "{use_sliding_window: false, use_qk_norm: true}", "", qwen3_tower},
    {"qwen3 qwen3_vl", "{use_sliding_window: false, head_dim: 128, use_qk_norm: true}", "",
     qwen3_tower},
    {"qwen3_next qwen3_5 qwen3_5_moe",
     "{attn_output_gate: true, full_attention_interval: 4, use_qk_norm: true}", "", qwen3_tower},
    {"llama4", "{attention_chunk_size: 8192, no_rope_layer_interval: 4, n_shared_experts: 1}"},
    {"gemma", "{tie_word_embeddings: true, head_dim: 256}"},
    {"gemma2", "{tie_word_embeddings: true, head_dim: 256, sliding_window_pattern: 2}"},
    {"gemma3",
     "{tie_word_embeddings: true, head_dim: 256, sliding_window_pattern: 6, vocab_size: 262208, "
     "num_attention_heads: 8, num_key_value_heads: 4, max_position_embeddings: 131072, "
     "sliding_window: 4096, use_qk_norm: true}",
     "", "{merge: 4, pools: true, most_tokens: 256}"},
    {"gemma4",
     "{tie_word_embeddings: true, head_dim: 256, global_head_dim: 512, sliding_window_pattern: 6, "
     "use_qk_norm: true, module_names: {mlp.experts: moe.experts, mlp.shared_experts: mlp}}",
     "attention_k_eq_v global_head_dim num_kv_shared_layers hidden_size_per_layer_input "
     "enable_moe_block",
     "{gated: true, merge: 3, pools: true, most_tokens: 280}"},
});

struct Mechanism {
  std::string_view keys;  ///< Any of them, if it is set, reveals the mechanism.
  std::string_view name;
};

/// Families give one key different meanings, so these are read only where a family lists them.
constexpr auto mechanisms = std::to_array<Mechanism>({
    {"hybrid_override_pattern layers_block_type ssm_state_size mamba_d_state mamba_num_heads "
     "state_size",
     "Mamba state-space layers"},
    {"compress_ratios", "compressed attention"},
    {"hc_mult hc_count", "hyper-connections"},
    {"num_hash_layers", "hash-routed experts"},
    {"expert_dtype", "a separate type for experts"},
    {"o_lora_rank", "grouped low-rank output projections"},
    {"attention_k_eq_v", "attention whose keys serve as its values"},
    {"global_head_dim attention_other_setting hybrid_layer_pattern",
     "heads that differ by the kind of layer"},
    {"num_kv_shared_layers cla_share_factor kv_source_layer_ids", "KV shared between layers"},
    {"hidden_size_per_layer_input ple_layer_ids", "per-layer embeddings"},
    {"engram_layer_ids ngram_vocab_size_base ngram_vocab_size_ratio", "n-gram tables"},
    {"is_encoder_decoder", "an encoder-decoder"},
    {"cross_attention_layers add_cross_attention", "cross-attention"},
    {"block_configs", "layers of differing shapes"},
    {"linear_attn_config", "Kimi delta attention"},
    {"zero_expert_num", "zero-computation experts"},
    {"moe_latent_size routed_expert_hidden_size", "latent experts"},
    {"enable_moe_block", "experts beside a dense block"},
    {"attn_res_block_size", "attention over saved residuals"},
    {"indexer_types index_topk_freq index_topk_pattern",
     "token picks shared between sparse layers"},
    {"index_kpool indexer_compress_ratio", "pooled index keys"},
    {"sparse_attention_config sparse_config indexer_budget", "block-sparse attention"},
    {"dual_chunk_attention_config", "dual chunk attention"},
    {"conv_L_cache", "convolution layers"},
    {"d_rel", "attention with learned relative positions"},
    {"total_ut_steps num_loops", "layers that run several times"},
    {"altup_num_inputs", "alternating updates"},
});

bool is_set(const Value* value) {
  if (value == nullptr) return false;
  if (value->is_list()) return !value->items().empty();
  return value->is_map() || (value->as_text() != "false" && value->as_text() != "0");
}

/// `family` is null for one that is not modelled.
void refuse_missing_mechanisms(const Value& text, const std::string& type, const Family* family) {
  const auto known = split_words(family != nullptr ? family->known_keys : "");
  std::vector<std::string> needed;
  const Value* first = nullptr;
  for (const auto& [keys, name] : mechanisms) {
    for (const std::string_view key : split_words(keys)) {
      if (!is_set(text.find(key)) || std::ranges::count(known, key) > 0) continue;
      if (first == nullptr) first = text.find(key);
      needed.push_back(fmt::format("{} ({})", name, key));
      break;
    }
  }
  if (first != nullptr) {
    first->fail(
        fmt::format("this model uses {}, which rackcast does not model in the {} architecture; to "
                    "approximate it, give `model` a map of dimensions",
                    join(needed, ", "), in_quotes(type)));
  }
}

/// `LlamaForCausalLM` stands for `llama` in a config that gives no `model_type`.
std::string model_type_of(const Value& text, const Value& config) {
  const Value* type = text.find("model_type");
  if (type == nullptr) type = config.find("model_type");
  if (type == nullptr) type = config.find_path("architectures.0");
  std::string name = (type != nullptr ? *type : text.at("model_type")).as_text();
  name = name.substr(0, name.find("For"));
  if (name.ends_with("_text")) name.resize(name.rfind('_'));
  return name;
}

const Family& family_of(const Value& text, const Value& config) {
  const std::string type = model_type_of(text, config);
  const std::string folded = folded_name(type);
  for (const Family& family : families) {
    const auto types = split_words(family.model_types);
    if (std::ranges::find(types, folded, folded_name) == types.end()) continue;
    refuse_missing_mechanisms(text, type, &family);
    return family;
  }
  refuse_missing_mechanisms(text, type, nullptr);
  const Value* place = text.find("model_type");
  (place != nullptr ? *place : config)
      .fail(fmt::format("the {} architecture is not modelled; if it is built like a supported one "
                        "(llama, qwen3_moe, deepseek_v3, ...), set model_type to that, or give "
                        "`model` a map of dimensions",
                        in_quotes(type)));
}

void refuse_other_variants(const Value& text) {
  const Value* activation = text.find("hidden_act");
  if (activation != nullptr && activation->as_text().starts_with("relu")) {
    activation->fail("feed-forward blocks without a gate (ReLU) are not modelled");
  }
  const Value* kinds = text.find("attn_type_list");
  if (kinds == nullptr) return;
  for (const Value& kind : kinds->items()) {
    if (kind.as_text() != "1") kind.fail("lightning attention is not modelled");
  }
}

}  // namespace

Value language_config(const Value& config) {
  const Value* nested = find_any(config, {"text_config", "llm_config"});
  const Value& text = nested != nullptr ? *nested : config;
  const Family& family = family_of(text, config);
  Value filled = parse_yaml(family.defaults, "");
  if (!family.tower.empty()) filled.set("tower_defaults", parse_yaml(family.tower, ""));
  for (const auto* key : {"tie_word_embeddings", "dtype", "torch_dtype", "quantization_config"}) {
    if (const Value* outer = config.find(key)) filled.set(key, *outer);
  }
  filled.merge(text);
  refuse_other_variants(filled);
  return filled;
}

}  // namespace rackcast
