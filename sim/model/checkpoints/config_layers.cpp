// The layers of a Hugging Face config: each one's type, its own sizes and its feed-forward block.
#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"
#include "sim/model/mixers/keys.hpp"

namespace rackcast {
namespace {

/// Whether layer `index` is the last of each run of `period`.
bool ends_period(int index, int period) { return period > 0 && (index + 1) % period == 0; }

bool slides(const Value& text, int index) {
  const Value* enabled = text.find("use_sliding_window");
  if (text.find("sliding_window") == nullptr || (enabled != nullptr && !enabled->as_bool()))
    return false;
  const bool counts_back = text.find("sliding_window_pattern_ends_model") != nullptr;
  return index >= count_or(text, {"max_window_layers"}, 0) &&
         !ends_period(counts_back ? index - depth_of(text) : index,
                      count_or(text, {"sliding_window_pattern"}, 0));
}

/// Of a model whose layers are one block each; empty for any other.
std::string lone_block_type(const ConfigLayer& layer) {
  constexpr std::array<std::string_view, 6> names{"mamba", "attention",        "moe",
                                                  "mlp",   "linear_attention", "full_attention"};
  constexpr std::array types{"mamba", "full_attention", "moe", "mlp"};
  if (const Value* name = layer.entry_in(layer.config, "layers_block_type"))
    return types.at(name->as_choice(names) % types.size());
  const Value* pattern = layer.find("hybrid_override_pattern");
  if (pattern == nullptr) return "";
  const std::size_t found = std::string_view("M*E-").find(pattern->as_text().at(layer.index));
  if (found == std::string_view::npos)
    pattern->fail(fmt::format("the letter of layer {} is none of M, *, E and -", layer.index));
  return types.at(found);
}

/// In the words of `layer_types`, which older configs lack.
std::string attention_type(const ConfigLayer& layer) {
  const Value& text = layer.config;
  const int index = layer.index;
  if (const Value* type = layer.entry_in(text, "layer_types")) return type->as_text();
  if (const Value* flag = layer.entry_in(text, "hybrid_layer_pattern"))
    return flag->as_int(0, 1) == 1 ? "sliding_attention" : "full_attention";
  if (const Value* linear = text.find("linear_attn_config")) {
    // Kimi's lists count from 1.
    const Value& listed = linear->at("kda_layers");
    const bool from_0 = lists_layer(listed, 0) || lists_layer(linear->at("full_attn_layers"), 0);
    return lists_layer(listed, index + (from_0 ? 0 : 1)) ? "linear_attention" : "full_attention";
  }
  if (text.find("linear_num_value_heads") != nullptr) {
    const int period = count_or(text, {"full_attention_interval"}, 0);
    return ends_period(index, period) ? "full_attention" : "linear_attention";
  }
  if (text.find("attention_chunk_size") != nullptr) {
    const Value* has_rope = layer.entry_in(text, "no_rope_layers");
    const bool global = has_rope != nullptr
                            ? has_rope->as_number() == 0
                            : ends_period(index, count_or(text, {"no_rope_layer_interval"}, 0));
    return global ? "full_attention" : "chunked_attention";
  }
  return slides(text, index) ? "sliding_attention" : "full_attention";
}

/// A key that layers of one type read in place of the usual one. Later rows win.
struct TypedKey {
  std::string_view type;  ///< Empty for all.
  std::string_view path;
  std::string_view usual;
};

constexpr auto typed_keys = std::to_array<TypedKey>({
    {"", "num_attention_groups", "num_key_value_heads"},
    {"full_attention", "global_head_dim", "head_dim"},
    {"full_attention", "num_global_key_value_heads", "num_key_value_heads"},
    {"sliding_attention", "swa_num_attention_heads", "num_attention_heads"},
    {"sliding_attention", "swa_num_key_value_heads", "num_key_value_heads"},
    {"sliding_attention", "swa_head_dim", "head_dim"},
    {"sliding_attention", "swa_v_head_dim", "v_head_dim"},
    {"sliding_attention", "attention_other_setting.num_attention_heads", "num_attention_heads"},
    {"sliding_attention", "attention_other_setting.num_attention_groups", "num_key_value_heads"},
    {"sliding_attention", "attention_other_setting.head_dim", "head_dim"},
    {"sliding_attention", "num_sliding_attention_heads", "num_attention_heads"},
});

void find_own_keys(ConfigLayer& layer) {
  const Value& text = layer.config;
  for (const auto& [type, path, usual] : typed_keys) {
    const Value* value = type.empty() || type == layer.type ? text.find_path(path) : nullptr;
    if (value != nullptr) layer.own.set(usual, *value);
  }
  if (const Value* window = layer.entry_in(text, "sliding_window"))
    layer.own.set("sliding_window", *window);
  if (const Value* all = text.find("per_layer_config")) {
    for (const auto& [place, keys] : all->entries()) {
      if (parse_number(place) != layer.index) continue;
      keys.allow_keys({"num_attention_heads", "num_key_value_heads", "head_dim", "sliding_window",
                       "intermediate_size"});
      layer.own.merge(keys);
    }
  }
  if (layer.index < depth_of(text) - count_or(text, {"num_kv_shared_layers"}, 0)) return;
  layer.own.set("borrows_cache", true);
  if (layer.is_on("use_double_wide_mlp"))
    layer.own.set("intermediate_size", 2 * layer.at("intermediate_size").as_int(1, most_width));
}

void translate_attention(ConfigLayer& layer) {
  if (layer.type == "sliding_attention") layer.required("sliding_window", "window");
  if (layer.type == "chunked_attention") {
    layer.required("attention_chunk_size", "window");
    layer.entry.set("chunked", true);
  }
  if (!translate_mixer(layer))
    layer.at("layer_types").fail(fmt::format("{} layers are not modelled", in_quotes(layer.type)));
}

bool has_experts(const ConfigLayer& layer) {
  const Value& text = layer.config;
  const int index = layer.index;
  if (layer.type == "moe" || layer.type == "mlp") return layer.type == "moe";
  if (layer.find("enable_moe_block") != nullptr) return layer.is_on("enable_moe_block");
  if (const Value* type = layer.entry_in(text, "mlp_layer_types"))
    return type->as_text() != "dense";
  if (const Value* flag = layer.entry_in(text, "moe_layer_freq")) return flag->as_number() != 0;
  if (const Value* listed = text.find("moe_layers")) return lists_layer(*listed, index);
  if (const Value* listed = text.find("moe_layers_enum")) {
    if (listed->is_list()) return lists_layer(*listed, index);
    const std::string numbers = listed->as_text();
    return std::ranges::any_of(split(numbers, ','), [&](std::string_view number) {
      return parse_number(trim(number)) == index;
    });
  }
  const Value* dense = text.find("mlp_only_layers");
  if (dense != nullptr && lists_layer(*dense, index)) return false;
  return index >= count_or(text, {"first_k_dense_replace"}, 0) &&
         index % std::max(1, count_or(text, {"moe_layer_freq"}, 1)) == 0 &&
         ends_period(index,
                     count_or(text, {"decoder_sparse_step", "interleave_moe_layer_step"}, 1));
}

void translate_feed_forward(ConfigLayer& layer) {
  const Value& text = layer.config;
  Value& entry = layer.entry;
  const ConfigKeys experts{"n_routed_experts", "num_local_experts", "num_experts",
                           "moe_num_experts"};
  layer.optional("gated_mlp", "gated");
  if (count_or(text, experts, 0) == 0 || !has_experts(layer)) {
    const Value* own = find_any(text, {"intermediate_size_mlp", "dense_intermediate_size"});
    entry.set("ffn_hidden", own != nullptr ? *own : layer.at("intermediate_size"));
    return;
  }
  copy_required(text, experts, entry, "experts");
  copy_required(text, {"moe_intermediate_size", "expert_intermediate_size", "intermediate_size"},
                entry, "expert_hidden");
  copy_required(text,
                {"num_experts_per_tok", "experts_per_token", "num_experts_per_token",
                 "top_k_experts", "moe_top_k"},
                entry, "top_k");
  copy_optional(text, {"moe_latent_size", "routed_expert_hidden_size"}, entry, "expert_latent");
  if (const Value* shared = find_any(text, {"n_shared_experts", "num_shared_experts"})) {
    Value width(shared->as_number(0, most_width) *
                entry.at("expert_hidden").as_number(1, most_width));
    width.set_place(shared->place());
    entry.set("shared_hidden", width);
  }
  copy_optional(text,
                {"shared_expert_intermediate_size", "shared_intermediate_size",
                 "moe_shared_expert_intermediate_size", "share_expert_dim"},
                entry, "shared_hidden");
  // Gemma's dense block runs beside its experts.
  if (layer.is_on("enable_moe_block")) layer.required("intermediate_size", "shared_hidden");
}

}  // namespace

int depth_of(const Value& text) {
  const Value* blocks = find_any(text, {"layers_block_type", "hybrid_override_pattern"});
  if (blocks == nullptr) return text.at("num_hidden_layers").as_int(1, most_layers);
  const auto count =
      blocks->is_list() ? std::ssize(blocks->items()) : std::ssize(blocks->as_text());
  if (count < 1 || count > most_layers)
    blocks->fail(fmt::format("must have from 1 to {} layers", most_layers));
  const int stated = count_or(text, {"num_hidden_layers"}, static_cast<int>(count));
  if (stated != count)
    blocks->fail(fmt::format("has {} layers, but num_hidden_layers is {}", count, stated));
  return stated;
}

Value translate_layers(const Value& text) {
  Value pattern = Value::list();
  for (int index = 0, count = depth_of(text); index < count; ++index) {
    ConfigLayer layer{text, index};
    const std::string lone = lone_block_type(layer);
    layer.type = lone.empty() ? attention_type(layer) : lone;
    find_own_keys(layer);
    const bool mixes = lone != "moe" && lone != "mlp";
    if (mixes) translate_attention(layer);
    if (!mixes || lone.empty()) translate_feed_forward(layer);
    if (!lone.empty()) layer.entry.set("blocks", mixes ? "attention" : "feed_forward");
    pattern.push(std::move(layer.entry));
  }
  return pattern;
}

}  // namespace rackcast
