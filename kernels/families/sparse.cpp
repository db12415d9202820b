#include "kernels/families/sparse.hpp"

#include "base/text.hpp"
#include "kernels/fused_attention.hpp"
#include "kernels/kernel_model.hpp"

namespace rackcast {

using namespace kernels;

namespace {

/// The family's own fitted parameters.
enum : std::uint8_t {
  select_passes,   ///< Trips through memory of each index score.
  select_latency,  ///< Fixed time of picking the top keys.
  short_share,     ///< Share of the sparse work still done when every key is picked.
};

struct MeasuredSparseModel {
  std::string_view name;
  SparseShape shape;
  double hidden;
  double query_rank;
};

/// The blocks that the tables time, a variant each. From each model's config.json.
constexpr std::array<MeasuredSparseModel, 2> measured_sparse_models{
    {{"deepseek-v3.2", {.index_heads = 64}, 7168, 1536},
     {"glm-5", {.latent = {.nope_dim = 192, .value_dim = 256}, .index_heads = 32}, 6144, 2048}}};

/// Index scores are 32-bit, as is the scale beside each token's 8-bit index key.
constexpr double score_size = 4;

/// Scoring and selecting, when `queries` each see `context` tokens out of `distinct_keys` in all.
double time_indexer(const Chip& chip, const Parameters& p, const SparseShape& shape, double queries,
                    double context, double distinct_keys) {
  const double scores = queries * context;
  const double math =
      2 * scores * shape.index_heads * shape.index_dim / (chip.math(Precision::fp8) * p.index_math);
  const double keys = distinct_keys * (shape.index_dim + score_size) / (chip.bandwidth * p.memory);
  // One SM picks one query's keys, so a few long contexts leave most of the chip idle.
  const double selection = std::max(queries, chip.sms * p.tail) * context * score_size;
  return overlapped(math, keys, p.exposed) + p.own[select_passes] * selection / chip.bandwidth;
}

/// Each query gathers keys of its own, so only the heads share a tile.
double time_gathered(const Chip& chip, const Parameters& p, const Heads& heads, double queries,
                     double keys) {
  const double math = std::max(heads.queries, p.padding) * heads.flops_per_score() /
                      (chip.math(heads.compute) * p.math);
  const double gather = heads.kv_bytes / (chip.fabric * p.feed);
  return queries *
         (keys * overlapped(math, gather, p.exposed) + p.tile_latency * chip.latency / chip.sms);
}

struct SparsePrefill final : AttentionCall<SparseShape, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
    const double queries = load.batch * load.fresh;
    const KeySpan all = key_span(load);
    const KeySpan picked = key_span(load, shape.top_k);
    const Heads heads = expanded_heads(shape.latent);
    // Some kernels walk all of their `top_k` slots, filled or not.
    const double slots = std::min<double>(picked.mean + p.diagonal, shape.top_k);
    double time = time_gathered(chip, p, absorbed_heads(shape.latent), queries, slots) +
                  time_indexer(chip, p, shape, queries, all.mean, load.batch * all.distinct);
    const double flops = queries * heads.queries * picked.mean * heads.flops_per_score();
    if (all.longest > shape.top_k) {
      time += p.own[select_latency] * chip.latency;
    } else {
      // Where every key would be picked, an engine may run dense attention instead.
      const double dense = flops / (chip.math(heads.compute) * p.math);
      time = p.own[short_share] * time + (1 - p.own[short_share]) * std::min(dense, time);
    }
    time += (p.launch + p.sequence_cost * load.batch) * chip.latency;
    const double least = flops / chip.peak(Precision::fp8);
    return within_block(chip, p, {time, time, least, least}, block, queries);
  }

  Coordinates coordinates(const Timing& timing) const override {
    return heads_batch_length(shape.latent.heads, load.batch, load.fresh + load.cached, timing);
  }
};

struct SparseDecode final : AttentionCall<SparseShape, DecodeLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
    const double top_k = shape.top_k;
    const double queries = load.batch * load.queries;
    const DecodeLoad picked{.batch = queries,
                            .mean_context = std::min(load.mean_context, top_k),
                            .longest_context = std::min(load.longest_context, top_k)};
    Timing timing = time_decode(chip, p, absorbed_heads(shape.latent), picked);
    const double selecting = std::clamp(load.mean_context / top_k - 1, 0.0, 1.0);
    const double indexer =
        time_indexer(chip, p, shape, queries, load.mean_context, load.batch * load.mean_context) +
        selecting * p.own[select_latency] * chip.latency;
    timing.served += indexer;
    timing.measured += indexer;
    return within_block(chip, p, timing, block, load.batch);
  }

  Coordinates coordinates(const Timing& timing) const override {
    return heads_batch_length(shape.latent.heads, load.batch, load.mean_context, timing);
  }
};

template <typename SparseCall>
Measurement read_sparse(Row& row) {
  const std::vector<std::string_view>& names = row.key.op->variants;
  const std::string name = row.word("model");
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    row.fail("model", "no sparse block is known for '" + name + "'; " + suggest(name, names));
  row.key.variant = static_cast<int>(found - names.begin());
  const MeasuredSparseModel& model = measured_sparse_models.at(row.key.variant);
  SparseShape shape = model.shape;
  shape.latent.heads = row.size("heads");
  shape.latent.kv = row.key.kv;
  Block block = latent_block(shape.latent, model.hidden, model.query_rank, row.key.dtype);
  block.weights += model.query_rank * shape.index_heads * shape.index_dim +
                   model.hidden * (shape.index_dim + shape.index_heads);
  return read_attention<SparseCall>(row, shape, block);
}

/// That of the measured model with the nearest indexer. Every engine's blocks were measured with
/// block-scaled FP8 projections.
const Estimator& sparse_estimator(const KernelModel& kernels, const Op& op,
                                  const SparseShape& shape) {
  const auto distance = [&](const MeasuredSparseModel& model) {
    return std::abs(model.shape.index_heads - shape.index_heads);
  };
  const auto* nearest = std::ranges::min_element(measured_sparse_models, {}, distance);
  return kernels.estimator(op, Precision::fp8_block, shape.latent.kv,
                           static_cast<int>(nearest - measured_sparse_models.data()));
}

Op with_indexer(Op op) {
  op.free.insert(op.free.end(), {RACKCAST_FREE(index_math, 0.5, 0.01, 1.3),
                                 {"select_passes", 3, 0.05, 200, select_passes},
                                 {"select_latency", 10, 0.5, 60, select_latency},
                                 RACKCAST_FREE(tail, 0.5, 0.01, 4)});
  op = timed_in_block(std::move(op));
  op.layout = heads_batch_length_layout();
  for (const MeasuredSparseModel& model : measured_sparse_models) op.variants.push_back(model.name);
  // The indexer's scoring and selection are two more kernels.
  op.held.launch += 2 * Parameters{}.launch;
  return op;
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const SparseShape& shape, const PrefillLoad& load) {
  static const Op& op = *find_op("sparse_block_prefill");
  return sparse_estimator(model, op, shape).served(SparsePrefill(shape, load));
}

Estimate decode_time(const KernelModel& model, const SparseShape& shape, const DecodeLoad& load) {
  static const Op& op = *find_op("sparse_block_decode");
  return sparse_estimator(model, op, shape).served(SparseDecode(shape, load));
}

std::vector<Op> sparse_ops() {
  const std::vector<FreeParameter> gathering{
      RACKCAST_FREE(math, 0.7, 0.02, 2.5),          RACKCAST_FREE(feed, 1.5, 0.03, 20),
      RACKCAST_FREE(padding, 64, 8, 128),           RACKCAST_FREE(tile_latency, 2, 0.05, 10),
      RACKCAST_FREE(diagonal, 200, 4, 2048),        {"short_share", 0.5, 0.005, 1, short_share},
      RACKCAST_FREE(sequence_cost, 0.02, 0.0005, 2)};
  return {with_indexer({"sparse_block_prefill", read_sparse<SparsePrefill>, gathering}),
          with_indexer({"sparse_block_decode", read_sparse<SparseDecode>, decode_parameters()})};
}

}  // namespace rackcast
