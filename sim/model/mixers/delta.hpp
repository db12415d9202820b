// Gated delta-rule linear attention, as in Qwen3-Next: a short convolution, then a recurrent state.
#pragma once

#include "sim/model/mixers/keys.hpp"

namespace rackcast {

/// `heads` are its value heads, and `kv_heads` its key heads.
struct Delta : GroupedHeads {
  int conv_width = 0;

  static constexpr std::string_view name = "delta";

  static Settings<Delta> settings() {
    return GroupedHeads::settings<Delta>() +
           Settings<Delta>{{"conv_width", &Delta::conv_width, setting::whole(1, most_heads),
                            "Width of a recurrent layer's convolution", setting::required}};
  }

  static bool is_implied_by(const Value& /*keys*/) { return false; }

  static bool translate(ConfigLayer& layer) {
    if (layer.type != "linear_attention") return false;
    layer.required("linear_num_value_heads", "heads");
    layer.required("linear_num_key_heads", "kv_heads");
    layer.required("linear_value_head_dim", "head_dim");
    layer.required("linear_conv_kernel_dim", "conv_width");
    if (const Value& key_dim = layer.config.at("linear_key_head_dim");
        key_dim.as_number() != layer.entry.at("head_dim").as_number()) {
      key_dim.fail("linear attention whose keys and values differ in size is not modelled");
    }
    return true;
  }

  /// Of the queries, keys and values, which pass through the convolution.
  std::int64_t convolved_width(int tp) const {
    return (2 * share_of(kv_heads, tp) + share_of(heads, tp)) * head_dim;
  }

  MixerTraits traits() const {
    return {.heads = heads,
            .kv_heads = kv_heads,
            .recurrent = true,
            .vector_parameters = static_cast<double>(convolved_width(1) * conv_width),
            .input_modules = "linear_attn.in_proj_qkv linear_attn.in_proj_qkvz",
            .output_modules = "linear_attn.out_proj"};
  }

  /// "qkv" also makes the output gate; "decay" makes each head's decay and write strength.
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    const std::int64_t values = share_of(heads, tp) * head_dim;
    return {{"qkv", convolved_width(tp) + values, hidden, precisions.attention},
            {"decay", 2 * share_of(heads, tp), hidden, Precision::bf16},
            {"out", hidden, values, precisions.attention_output, Matrix::Role::output}};
  }

  /// The state accumulates, so checkpoints ask for 32 bits. The convolution's history has 16.
  std::vector<CacheEntry> cache(Precision /*kv*/, int tp, const Storage& /*storage*/) const {
    const std::int64_t state = share_of(heads, tp) * head_dim * head_dim;
    const std::int64_t history = convolved_width(tp) * (conv_width - 1);
    return {{CacheEntry::Keeps::state, Bytes(static_cast<double>(4 * state + 2 * history))}};
  }

  bool operator==(const Delta&) const = default;
};

}  // namespace rackcast
