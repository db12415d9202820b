// The params.json of Mistral's and Meta's own checkpoints.
#include <array>

#include "sim/model/checkpoints/hugging_face.hpp"

namespace rackcast {
namespace {

/// Hugging Face's key, and the path to its value in params.json.
constexpr auto params_keys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"hidden_size", "dim"},
    {"num_hidden_layers", "n_layers"},
    {"num_attention_heads", "n_heads"},
    {"num_key_value_heads", "n_heads"},
    {"num_key_value_heads", "n_kv_heads"},
    {"intermediate_size", "hidden_dim"},
    {"max_position_embeddings", "max_seq_len"},
    {"tie_word_embeddings", "tied_embeddings"},
    {"num_experts", "moe.num_experts"},
    {"num_experts_per_tok", "moe.num_experts_per_tok"},
    {"moe_intermediate_size", "moe.expert_hidden_dim"},
    {"n_shared_experts", "moe.num_shared_experts"},
    {"first_k_dense_replace", "moe.first_k_dense_replace"},
    {"moe_layer_freq", "moe.route_every_n"},
    {"vision_config", "vision_encoder"},
    {"audio_config", "multimodal.whisper_model_args"},
});

/// Meta's files give a rule in place of the width: two thirds of four times the model's, scaled and
/// rounded up.
std::int64_t width_by_rule(const Value& params) {
  const Value* scale = params.find("ffn_dim_multiplier");
  const std::int64_t usual = 8 * params.at("dim").as_integer(1, most_width) / 3;
  const auto scaled = static_cast<std::int64_t>(static_cast<double>(usual) *
                                                (scale != nullptr ? scale->as_number(0, 100) : 1));
  return round_up(scaled, params.at("multiple_of").as_integer(1, most_width));
}

/// A list of windows repeats over the layers, with null for full attention.
void translate_windows(const Value& params, Value& config) {
  const std::vector<Value>& windows = params.at("sliding_window").items();
  config.erase("sliding_window");
  if (windows.empty()) return;
  Value types;
  Value each;
  for (int layer = 0; layer < params.at("n_layers").as_int(1, most_layers); ++layer) {
    const Value& window = windows[layer % windows.size()];
    types.push(window.is_null() ? "full_attention" : "sliding_attention");
    each.push(window);
  }
  config.set("layer_types", types).set("sliding_window", each);
}

}  // namespace

bool is_params_file(const Value& document) {
  return document.find("dim") != nullptr && document.find("n_layers") != nullptr;
}

Value config_of_params(const Value& params) {
  for (const auto* key : {"moe_args", "n_groups", "vision_num_cross_attention_layers"}) {
    const Value* found = params.find(key);
    if (found != nullptr && (found->is_map() || found->as_number() > 0))
      found->fail("this mechanism is not read from params.json; give the model's config.json");
  }
  // The keys that both formats spell alike stay: head_dim, vocab_size and those of latent
  // attention.
  Value config = params;
  config.set("model_type", "mistral");
  for (const auto& [key, path] : params_keys) {
    if (const Value* value = params.find_path(path)) config.set(key, *value);
  }
  if (params.find("hidden_dim") == nullptr && params.find("multiple_of") != nullptr)
    config.set("intermediate_size", width_by_rule(params));
  if (params.or_null("sliding_window").is_list()) translate_windows(params, config);
  if (const Value* format = params.find_path("quantization.qformat_weight"))
    config.set("quantization_config", Value::map({{"quant_method", *format}}));
  return config;
}

}  // namespace rackcast
