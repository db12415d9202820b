// Multi-head latent attention: all heads expand their keys and values from one cached latent.
#pragma once

#include "sim/model/mixers/keys.hpp"

namespace rackcast {

struct Latent {
  int heads = 0;
  int q_rank = 0;  ///< 0: queries are not compressed.
  int kv_rank = 0;
  int nope_dim = 0;
  int value_dim = 0;
  int rope_dim = 0;
  bool output_gate = false;

  static constexpr std::string_view name = "latent";

  template <typename Kind = Latent>
  static Settings<Kind> settings() {
    using namespace setting;
    const Type<int> head = whole(1, most_heads);
    return {
        {"heads", &Kind::heads, head, "Query heads", required},
        {"q_rank", &Kind::q_rank, whole(0, most_width), "Rank of the compressed queries",
         omit_default},
        {"kv_rank", &Kind::kv_rank, whole(1, most_width), "Rank of the latent KV", required},
        {"nope_dim", &Kind::nope_dim, head, "A latent head's key, less its rotary part", required},
        {"value_dim", &Kind::value_dim, head, "Width of a head's value", required},
        {"rope_dim", &Kind::rope_dim, whole(0, most_heads), "Rotary part of a latent head",
         required},
        {"output_gate", &Kind::output_gate, flag(), "The layer's input also makes a gate",
         omit_default}};
  }

  static bool is_implied_by(const Value& keys) { return keys.find("kv_rank") != nullptr; }
  void complete(LayerKeys& /*keys*/) {}

  static bool translate(ConfigLayer& layer) {
    if (!layer.is_softmax_attention() || layer.config.find("kv_lora_rank") == nullptr) return false;
    layer.required("num_attention_heads", "heads");
    layer.optional("q_lora_rank", "q_rank");
    layer.required("kv_lora_rank", "kv_rank");
    layer.required("qk_rope_head_dim", "rope_dim");
    layer.required("qk_nope_head_dim", "nope_dim");
    layer.required("v_head_dim", "value_dim");
    layer.optional("mla_use_output_gate", "output_gate");
    return true;
  }

  MixerTraits traits() const {
    MixerTraits traits{.heads = heads, .vector_parameters = 1.0 * q_rank + kv_rank};
    if (q_rank > 0) traits.input_modules = "self_attn.q_b_proj";
    return traits;
  }

  int query_source(int hidden) const { return q_rank > 0 ? q_rank : hidden; }

  /// Every rank holds the down-projection whole.
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    const std::int64_t own = share_of(heads, tp);
    std::vector<Matrix> all{
        {"q_kv_down", q_rank + kv_rank + rope_dim, hidden, precisions.attention},
        {"q_up", own * (nope_dim + rope_dim), query_source(hidden), precisions.attention},
        {"kv_up", own * (nope_dim + value_dim), kv_rank, precisions.attention},
        {"out", hidden, own * value_dim, precisions.attention_output, Matrix::Role::output}};
    if (output_gate) all.push_back({"gate", own * value_dim, hidden, precisions.attention});
    return all;
  }

  std::vector<CacheEntry> cache(Precision kv, int /*tp*/, const Storage& /*storage*/) const {
    return {{CacheEntry::Keeps::all_tokens, bytes_per_value(kv) * (kv_rank + rope_dim)}};
  }

  bool operator==(const Latent&) const = default;
};

}  // namespace rackcast
