// Mamba-2, as in Nemotron-H: a short convolution, then a state for each head.
#pragma once

#include "sim/model/mixers/keys.hpp"

namespace rackcast {

/// `kv_heads` are its groups: heads that write and read their states with the same vectors.
struct Mamba2 : GroupedHeads {
  int state_dim = 0;
  int conv_width = 0;
  int scan_tokens = 128;
  bool narrow_state = false;

  static constexpr std::string_view name = "mamba2";

  static Settings<Mamba2> settings() {
    using namespace setting;
    const Type<int> size = whole(1, most_heads);
    return GroupedHeads::settings<Mamba2>() +
           Settings<Mamba2>{{"state_dim", &Mamba2::state_dim, size,
                             "Values of state for each channel", required},
                            {"conv_width", &Mamba2::conv_width, size,
                             "Width of a recurrent layer's convolution", required},
                            {"scan_tokens", &Mamba2::scan_tokens, size,
                             "Tokens that the scan takes at a time", omit_default},
                            {"narrow_state", &Mamba2::narrow_state, flag(),
                             "The state has 16 bits, not 32", omit_default}};
  }

  static bool is_implied_by(const Value& /*keys*/) { return false; }

  static bool translate(ConfigLayer& layer) {
    if (layer.type != "mamba") return false;
    layer.required("mamba_num_heads", "heads");
    layer.required("n_groups", "kv_heads");
    layer.required("mamba_head_dim", "head_dim");
    layer.required("ssm_state_size", "state_dim");
    layer.required("conv_kernel", "conv_width");
    layer.optional("chunk_size", "scan_tokens");
    const Value* type = layer.find("mamba_ssm_cache_dtype");
    layer.entry.set("narrow_state", type != nullptr && type->as_text().ends_with("16"));
    return true;
  }

  int state_value_size() const { return narrow_state ? 2 : 4; }
  std::int64_t inner_width(int tp) const { return share_of(heads, tp) * head_dim; }
  std::int64_t convolved_width(int tp) const {
    return inner_width(tp) + 2 * share_of(kv_heads, tp) * state_dim;
  }

  MixerTraits traits() const {
    return {
        .heads = heads,
        .kv_heads = kv_heads,
        .recurrent = true,
        .vector_parameters = static_cast<double>(convolved_width(1) * conv_width + inner_width(1)),
        .input_modules = "mixer.in_proj",
        .output_modules = "mixer.out_proj"};
  }

  /// "in" also makes the output gate, and each head's step size.
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    return {{"in", convolved_width(tp) + inner_width(tp) + share_of(heads, tp), hidden,
             precisions.attention},
            {"out", hidden, inner_width(tp), precisions.attention_output, Matrix::Role::output}};
  }

  /// The convolution's history has 16 bits.
  std::vector<CacheEntry> cache(Precision /*kv*/, int tp, const Storage& /*storage*/) const {
    const std::int64_t state = inner_width(tp) * state_dim * state_value_size();
    const std::int64_t history = 2 * convolved_width(tp) * (conv_width - 1);
    return {{CacheEntry::Keeps::state, Bytes(static_cast<double>(state + history))}};
  }

  bool operator==(const Mamba2&) const = default;
};

}  // namespace rackcast
