#include "kernels/families/attention/latent.hpp"

#include "kernels/fused_attention.hpp"
#include "kernels/kernel_model.hpp"

namespace rackcast {

using namespace kernels;

namespace {

/// The tables are all at DeepSeek-V3's dimensions, as is a default LatentShape.
constexpr double measured_hidden = 7168;
constexpr double measured_query_rank = 1536;

/// The engine whose prefill rows time the absorbed form, though its server expands a prompt, and
/// the architecture on which they no longer do. Before Blackwell, SGLang's rows take 3.1 times
/// TensorRT-LLM's, near the 3.4 times more work of that form.
constexpr std::string_view absorbing_engine = "sglang";
constexpr std::string_view absorbing_until = "blackwell";

double latent_bytes(const LatentShape& shape) {
  return (shape.kv_rank + shape.rope_dim) * size_of(shape.kv);
}

/// Cached tokens are kept as latents, so the expanded form first rebuilds their keys and values.
double time_to_expand(const Chip& chip, const Parameters& p, const LatentShape& shape,
                      const PrefillLoad& load) {
  const double tokens = load.batch * load.cached;
  const double values = tokens * shape.heads * (shape.nope_dim + shape.value_dim);
  const double bytes = values * activation_size + tokens * latent_bytes(shape);
  return overlapped(2 * values * shape.kv_rank / chip.math(Precision::bf16),
                    bytes / (chip.bandwidth * Parameters{}.memory), p.exposed);
}

template <Heads (*form)(const LatentShape&) = expanded_heads>
struct LatentPrefill final : AttentionCall<LatentShape, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
    const KeySpan keys = key_span(load);
    Timing timing = time_prefill(chip, p, form(shape), load, keys);
    if (load.cached > 0) {
      const double expansion = time_to_expand(chip, p, shape, load);
      timing.served += expansion;
      timing.measured += expansion;
      // Heads that share their keys also share a tile, so a short chunk is padded once for all.
      Parameters packed = p;
      packed.padding = std::max(1.0, p.padding / shape.heads);
      const Timing packed_time = time_prefill(chip, packed, absorbed_heads(shape), load, keys);
      if (packed_time.served < timing.served) timing = packed_time;
    }
    if (!block) return timing;
    timing.measured = timing.served;
    return within_block(chip, p, timing, block, load.batch * load.fresh);
  }

  Coordinates coordinates(const Timing& timing) const override {
    const PrefillLoad like = equivalent_prefill(load, key_span(load));
    return heads_batch_length(shape.heads, like.batch, like.fresh, timing);
  }
};

struct LatentDecode final : AttentionCall<LatentShape, DecodeLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
    const Timing timing = time_decode(chip, p, absorbed_heads(shape), load);
    return within_block(chip, p, timing, block, load.batch);
  }

  Coordinates coordinates(const Timing& timing) const override {
    return heads_batch_length(shape.heads, load.batch, load.mean_context, timing);
  }
};

template <typename LatentCall>
Measurement read_latent(Row& row) {
  const LatentShape shape{.heads = row.size("heads"), .kv = row.key.kv};
  if (!row.key.op->whole_block) return read_attention<LatentCall>(row, shape);
  const Block block = latent_block(shape, measured_hidden, measured_query_rank, row.key.dtype);
  return read_attention<LatentCall>(row, shape, block);
}

Measurement read_latent_prefill(Row& row) {
  const bool absorbed =
      row.key.engine == absorbing_engine && !row.gpu->architecture.starts_with(absorbing_until);
  return absorbed ? read_latent<LatentPrefill<absorbed_heads>>(row)
                  : read_latent<LatentPrefill<>>(row);
}

}  // namespace

Heads expanded_heads(const LatentShape& shape) {
  const double heads = shape.heads;
  const double score_dim = shape.nope_dim + shape.rope_dim;
  const double value_dim = shape.value_dim;
  return {heads, heads, score_dim, value_dim, (score_dim + value_dim) * activation_size};
}

Heads absorbed_heads(const LatentShape& shape) {
  const double rank = shape.kv_rank;
  return {static_cast<double>(shape.heads), 1, rank + shape.rope_dim, rank, latent_bytes(shape)};
}

Block latent_block(const LatentShape& shape, double hidden, double query_rank,
                   Precision precision) {
  const double heads = shape.heads;
  const double query_width = heads * (shape.nope_dim + shape.rope_dim);
  const double kv_width = heads * (shape.nope_dim + shape.value_dim);
  const double weights = hidden * (query_rank + shape.kv_rank + shape.rope_dim) +
                         query_rank * query_width + shape.kv_rank * kv_width +
                         heads * shape.value_dim * hidden;
  return {hidden, query_width + kv_width, weights, precision};
}

Estimate prefill_time(const KernelModel& model, const LatentShape& shape, const PrefillLoad& load) {
  static const Op& op = *find_op("mla_prefill");
  return model.estimator(op, Precision::bf16, shape.kv).served(LatentPrefill<>(shape, load));
}

Estimate decode_time(const KernelModel& model, const LatentShape& shape, const DecodeLoad& load) {
  static const Op& op = *find_op("mla_decode");
  return model.estimator(op, Precision::bf16, shape.kv).served(LatentDecode(shape, load));
}

std::vector<Op> latent_ops() {
  const CorrectionLayout layout = heads_batch_length_layout();
  const Op block_prefill = timed_in_block(
      {"mla_block_prefill", read_latent<LatentPrefill<>>, prefill_parameters(), layout});
  const Op block_decode =
      timed_in_block({"mla_block_decode", read_latent<LatentDecode>, decode_parameters(), layout});
  return {{"mla_prefill", read_latent_prefill, prefill_parameters(), layout, block_prefill.name},
          {"mla_decode", read_latent<LatentDecode>, decode_parameters(), layout, block_decode.name},
          block_prefill,
          block_decode};
}

}  // namespace rackcast
