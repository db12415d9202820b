// Sparse attention: an indexer scores every earlier token, and attention reads the best few.
#include "kernels/families/latent_attention.hpp"

namespace rackcast::kernels {
namespace {

struct MeasuredSparseModel {
  std::string_view name;
  SparseShape shape;
  Block block;
};

/// From each model's config.json.
constexpr std::array<MeasuredSparseModel, 2> measured_sparse_models{
    {{"deepseek-v3.2", {.index_heads = 64}, {.hidden = 7168, .query_rank = 1536}},
     {"glm-5",
      {.latent = {.nope_dim = 192, .value_dim = 256}, .index_heads = 32},
      {.hidden = 6144, .query_rank = 2048}}}};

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
  return overlapped(math, keys, p.exposed) + p.select_passes * selection / chip.bandwidth;
}

double index_weights(const SparseShape& shape, const Block& block) {
  return static_cast<double>(block.query_rank) * shape.index_heads * shape.index_dim +
         static_cast<double>(block.hidden) * (shape.index_dim + shape.index_heads);
}

template <typename SparseCall>
Timing in_sparse_block(const Chip& chip, const Parameters& p, const SparseCall& call,
                       const Timing& core, double tokens) {
  if (!call.block) return core;
  return within_block(chip, p, core, call.shape.latent, *call.block, tokens,
                      index_weights(call.shape, *call.block));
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

Timing time_sparse_prefill(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<SparsePrefill>(any);
  const PrefillLoad& load = call.load;
  const double queries = load.batch * load.fresh;
  const KeySpan all = key_span(load);
  const KeySpan picked = key_span(load, call.shape.top_k);
  const Heads heads = expanded_heads(call.shape.latent);
  // Some kernels walk all of their `top_k` slots, filled or not.
  const double slots = std::min<double>(picked.mean + p.diagonal, call.shape.top_k);
  double time = time_gathered(chip, p, absorbed_heads(call.shape.latent), queries, slots) +
                time_indexer(chip, p, call.shape, queries, all.mean, load.batch * all.distinct);
  const double flops = queries * heads.queries * picked.mean * heads.flops_per_score();
  if (all.longest > call.shape.top_k) {
    time += p.select_latency * chip.latency;
  } else {
    // Where every key would be picked, an engine may run dense attention instead.
    const double dense = flops / (chip.math(heads.compute) * p.math);
    time = p.short_share * time + (1 - p.short_share) * std::min(dense, time);
  }
  time += (p.launch + p.sequence_cost * load.batch) * chip.latency;
  const double least = flops / chip.peak(Precision::fp8);
  return in_sparse_block(chip, p, call, {time, time, least, least}, queries);
}

Timing time_sparse_decode(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<SparseDecode>(any);
  const DecodeLoad& load = call.load;
  const double top_k = call.shape.top_k;
  const double queries = load.batch * load.queries;
  const DecodeLoad picked{.batch = queries,
                          .mean_context = std::min(load.mean_context, top_k),
                          .longest_context = std::min(load.longest_context, top_k)};
  Timing timing = time_decode(chip, p, absorbed_heads(call.shape.latent), picked);
  const double selecting = std::clamp(load.mean_context / top_k - 1, 0.0, 1.0);
  const double indexer = time_indexer(chip, p, call.shape, queries, load.mean_context,
                                      load.batch * load.mean_context) +
                         selecting * p.select_latency * chip.latency;
  timing.served += indexer;
  timing.measured += indexer;
  return in_sparse_block(chip, p, call, timing, load.batch);
}

template <typename SparseCall>
std::uint64_t sparse_shape_id(const Call& any) {
  const auto& call = std::get<SparseCall>(any);
  return hash_sizes({static_cast<double>(call.shape.latent.heads), call.load.batch});
}

OpModel sparse_model(OpModel model, std::vector<FreeParameter> attention) {
  attention.insert(
      attention.end(),
      {RACKCAST_FREE(index_math, 0.5, 0.01, 1.3), RACKCAST_FREE(select_passes, 3, 0.05, 200),
       RACKCAST_FREE(select_latency, 10, 0.5, 60), RACKCAST_FREE(tail, 0.5, 0.01, 4)});
  model.free = block_parameters(std::move(attention));
  model.layout = heads_batch_length_layout();
  for (const MeasuredSparseModel& measured : measured_sparse_models) {
    model.variants.push_back(measured.name);
  }
  model.held = parameters_hidden_by_block();
  // The indexer's scoring and selection are two more kernels.
  model.held.launch += 2 * Parameters{}.launch;
  return model;
}

}  // namespace

int variant_of(const SparseShape& shape) {
  const auto distance = [&](const MeasuredSparseModel& model) {
    return std::abs(model.shape.index_heads - shape.index_heads);
  };
  return static_cast<int>(std::ranges::min_element(measured_sparse_models, {}, distance) -
                          measured_sparse_models.begin());
}

SparseShape measured_sparse_shape(int variant) { return measured_sparse_models.at(variant).shape; }

Block measured_sparse_block(int variant) { return measured_sparse_models.at(variant).block; }

OpModel sparse_block_prefill_model() {
  const auto coordinates = [](const Call& any, const Timing& timing) {
    const auto& call = std::get<SparsePrefill>(any);
    return heads_batch_length(call.shape.latent.heads, call.load.batch,
                              call.load.fresh + call.load.cached, timing);
  };
  return sparse_model(
      {.name = "sparse_block_prefill",
       .time = time_sparse_prefill,
       .coordinates = coordinates,
       .shape_id = sparse_shape_id<SparsePrefill>},
      {RACKCAST_FREE(math, 0.7, 0.02, 2.5), RACKCAST_FREE(feed, 1.5, 0.03, 20),
       RACKCAST_FREE(padding, 64, 8, 128), RACKCAST_FREE(tile_latency, 2, 0.05, 10),
       RACKCAST_FREE(diagonal, 200, 4, 2048), RACKCAST_FREE(short_share, 0.5, 0.005, 1),
       RACKCAST_FREE(sequence_cost, 0.02, 0.0005, 2)});
}

OpModel sparse_block_decode_model() {
  const auto coordinates = [](const Call& any, const Timing& timing) {
    const auto& call = std::get<SparseDecode>(any);
    return heads_batch_length(call.shape.latent.heads, call.load.batch, call.load.mean_context,
                              timing);
  };
  return sparse_model({.name = "sparse_block_decode",
                       .time = time_sparse_decode,
                       .coordinates = coordinates,
                       .shape_id = sparse_shape_id<SparseDecode>},
                      decode_parameters());
}

}  // namespace rackcast::kernels
