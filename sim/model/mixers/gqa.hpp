// Multi-head and grouped-query attention, over all tokens or a window.
#pragma once

#include "sim/model/mixers/keys.hpp"

namespace rackcast {

struct Gqa : GroupedHeads {
  /// Queries and keys may be normalised head by head, or over all heads, which ranks must agree on.
  enum class QkNorm : std::uint8_t { none, head, layer };

  int window = 0;     ///< 0: full attention.
  int value_dim = 0;  ///< 0: as `head_dim`.
  bool chunked = false;
  bool output_gate = false;
  bool head_gate = false;
  bool keys_are_values = false;
  bool borrows_cache = false;
  QkNorm qk_norm = QkNorm::none;

  /// As a layer's `attention` key gives it.
  static constexpr std::string_view name = "gqa";

  static Settings<Gqa> settings() {
    using namespace setting;
    return GroupedHeads::settings<Gqa>() +
           Settings<Gqa>{
               {"window", &Gqa::window, whole(0, most_context), "Tokens that the layer sees",
                omit_default},
               {"chunked", &Gqa::chunked, flag(), "The window is a fixed block instead of sliding",
                omit_default},
               {"output_gate", &Gqa::output_gate, flag(), "The layer's input also makes a gate",
                omit_default},
               {"head_gate", &Gqa::head_gate, flag(), "It makes one gate for each head",
                omit_default},
               {"value_dim", &Gqa::value_dim, whole(1, most_heads), "Width of a head's value",
                omit_default},
               {"keys_are_values", &Gqa::keys_are_values, flag(),
                "One matrix makes keys and values, though both are cached", omit_default},
               {"borrows_cache", &Gqa::borrows_cache, flag(), "It reads an earlier layer's cache",
                omit_default},
               {"qk_norm", &Gqa::qk_norm, choice<QkNorm>({"none", "head", "layer"}),
                "Queries and keys are normalised by head, or over the layer", omit_default}};
  }

  /// Whether a layer that names no kind is of this one.
  static bool is_implied_by(const Value& /*keys*/) { return true; }

  /// Runs after the keys are read, for defaults and checks that involve several of them.
  void complete(LayerKeys& keys) {
    GroupedHeads::complete(keys);
    if (value_dim == head_dim) value_dim = 0;
    if (window > 0) return;
    chunked = false;
    keys.used.erase("chunked");
  }

  /// Copies a Hugging Face layer's keys, and returns false where the layer is of another kind.
  static bool translate(ConfigLayer& layer) {
    if (!layer.is_softmax_attention()) return false;
    layer.required("num_attention_heads", "heads");
    layer.optional("num_key_value_heads", "kv_heads");
    layer.optional("head_dim", "head_dim");
    layer.optional("v_head_dim", "value_dim");
    layer.optional("attn_output_gate", "output_gate");
    layer.optional("attention_output_gate", "output_gate");
    layer.optional("use_head_wise_attn_gate", "head_gate");
    if (layer.type == "full_attention") layer.optional("attention_k_eq_v", "keys_are_values");
    if (layer.own.find("borrows_cache") != nullptr) layer.entry.set("borrows_cache", true);
    if (const Value* norm = layer.config.find("use_qk_norm"); norm != nullptr && norm->as_bool()) {
      const Value* span = layer.config.find("qk_norm_type");
      layer.entry.set("qk_norm",
                      span != nullptr && span->as_text() == "per_layer" ? "layer" : "head");
    }
    return true;
  }

  int values() const { return value_dim > 0 ? value_dim : head_dim; }
  void stand_alone() { borrows_cache = false; }

  /// These three are those of `Mixer`.
  MixerTraits traits() const {
    return {.heads = heads, .kv_heads = kv_heads, .borrows_cache = borrows_cache};
  }

  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    const std::int64_t own = share_of(heads, tp);
    const std::int64_t own_kv = borrows_cache ? 0 : share_of(kv_heads, tp);
    const std::int64_t inputs =
        own * (head_dim + (output_gate ? values() : 0)) + own_kv * (head_dim + values());
    std::vector<Matrix> all{
        {"qkv", inputs, hidden, precisions.attention, Matrix::Role::input,
         keys_are_values ? own_kv * values() : 0},
        {"out", hidden, own * values(), precisions.attention_output, Matrix::Role::output}};
    if (head_gate) all.push_back({"head_gate", own, hidden, Precision::bf16});
    return all;
  }

  /// An int8 key or value has a 32-bit scale of its own, where fp8 has one for the layer.
  std::vector<CacheEntry> cache(Precision kv, int tp, const Storage& /*storage*/) const {
    if (borrows_cache) return {};
    const Bytes head =
        bytes_per_value(kv) * (head_dim + values()) + Bytes(kv == Precision::int8 ? 8 : 0);
    return {{window > 0 ? CacheEntry::Keeps::window : CacheEntry::Keeps::all_tokens,
             head * static_cast<double>(share_of(kv_heads, tp)), window}};
  }

  bool operator==(const Gqa&) const = default;
};

}  // namespace rackcast
