// Kimi delta attention: the delta rule with a decay for each channel, made by a low-rank product.
#pragma once

#include "sim/model/mixers/delta.hpp"

namespace rackcast {

struct Kda {
  int heads = 0;
  int head_dim = 0;
  int conv_width = 0;
  bool full_rank_gate = false;

  static constexpr std::string_view name = "kda";

  static Settings<Kda> settings() {
    using namespace setting;
    const Type<int> head = whole(1, most_heads);
    return {{"heads", &Kda::heads, head, "Query heads", required},
            {"head_dim", &Kda::head_dim, head, "Width of a head", required},
            {"conv_width", &Kda::conv_width, head, "Width of a recurrent layer's convolution",
             required},
            {"full_rank_gate", &Kda::full_rank_gate, flag(),
             "One matrix makes a kda layer's output gate", omit_default}};
  }

  static bool is_implied_by(const Value& /*keys*/) { return false; }
  void complete(LayerKeys& /*keys*/) {}

  static bool translate(ConfigLayer& layer) {
    const Value* sizes = layer.find("linear_attn_config");
    if (layer.type != "linear_attention" || sizes == nullptr) return false;
    layer.entry.set("heads", sizes->at("num_heads"))
        .set("head_dim", sizes->at("head_dim"))
        .set("conv_width", sizes->at("short_conv_kernel_size"));
    layer.optional("linear_attn_config.use_full_rank_gate", "full_rank_gate");
    return true;
  }

  /// Its convolution and its state are those of this one.
  Delta as_delta() const { return {{heads, heads, head_dim}, conv_width}; }

  MixerTraits traits() const {
    return {.heads = heads,
            .kv_heads = heads,
            .recurrent = true,
            .vector_parameters = as_delta().traits().vector_parameters};
  }

  /// "decay" makes each head's write strength, and the low-rank inputs, which every rank holds.
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    const std::int64_t width = share_of(heads, tp) * head_dim;
    const std::int64_t low_ranks = full_rank_gate ? 1 : 2;
    std::vector<Matrix> all{
        {"qkv", width * (full_rank_gate ? 4 : 3), hidden, precisions.attention},
        {"decay", share_of(heads, tp) + low_ranks * head_dim, hidden, Precision::bf16},
        {"decay_up", width, head_dim, Precision::bf16},
        {"out", hidden, width, precisions.attention_output, Matrix::Role::output}};
    if (!full_rank_gate) all.push_back({"gate", width, head_dim, Precision::bf16});
    return all;
  }

  std::vector<CacheEntry> cache(Precision kv, int tp, const Storage& storage) const {
    return as_delta().cache(kv, tp, storage);
  }

  bool operator==(const Kda&) const = default;
};

}  // namespace rackcast
