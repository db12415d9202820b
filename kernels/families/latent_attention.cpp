#include "kernels/families/latent_attention.hpp"

namespace rackcast::kernels {
namespace {

double latent_bytes(const LatentShape& shape) {
  return (shape.kv_rank + shape.rope_dim) * size_of(shape.kv);
}

/// Cached tokens are kept as latents, so the expanded form first rebuilds their keys and values.
double time_to_expand(const Chip& chip, const Parameters& p, const LatentPrefill& call) {
  const double tokens = call.load.batch * call.load.cached;
  const double values = tokens * call.shape.heads * (call.shape.nope_dim + call.shape.value_dim);
  const double bytes = values * activation_size + tokens * latent_bytes(call.shape);
  return overlapped(2 * values * call.shape.kv_rank / chip.math(Precision::bf16),
                    bytes / (chip.bandwidth * Parameters{}.memory), p.exposed);
}

Timing time_latent_prefill(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<LatentPrefill>(any);
  const KeySpan keys = key_span(call.load);
  const Heads heads = call.absorbed ? absorbed_heads(call.shape) : expanded_heads(call.shape);
  Timing timing = time_prefill(chip, p, heads, call.load, keys);
  if (call.load.cached > 0) {
    const double expansion = time_to_expand(chip, p, call);
    timing.served += expansion;
    timing.measured += expansion;
    // Heads that share their keys also share a tile, so a short chunk is padded once for all.
    Parameters packed = p;
    packed.padding = std::max(1.0, p.padding / call.shape.heads);
    const Timing absorbed = time_prefill(chip, packed, absorbed_heads(call.shape), call.load, keys);
    if (absorbed.served < timing.served) timing = absorbed;
  }
  if (!call.block) return timing;
  timing.measured = timing.served;
  return within_block(chip, p, timing, call.shape, *call.block, call.load.batch * call.load.fresh);
}

Timing time_latent_decode(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<LatentDecode>(any);
  const Timing timing = time_decode(chip, p, absorbed_heads(call.shape), call.load);
  return call.block ? within_block(chip, p, timing, call.shape, *call.block, call.load.batch)
                    : timing;
}

Coordinates latent_prefill_coordinates(const Call& any, const Timing& timing) {
  const auto& call = std::get<LatentPrefill>(any);
  const PrefillLoad load = equivalent_prefill(call.load, key_span(call.load));
  return heads_batch_length(call.shape.heads, load.batch, load.fresh, timing);
}

Coordinates latent_decode_coordinates(const Call& any, const Timing& timing) {
  const auto& call = std::get<LatentDecode>(any);
  return heads_batch_length(call.shape.heads, call.load.batch, call.load.mean_context, timing);
}

template <typename LatentCall>
std::uint64_t latent_shape_id(const Call& any) {
  const auto& call = std::get<LatentCall>(any);
  return hash_sizes({static_cast<double>(call.shape.heads), call.load.batch});
}

OpModel as_block_model(OpModel kernel, std::string_view name) {
  kernel.name = name;
  kernel.free = block_parameters(std::move(kernel.free));
  kernel.held = parameters_hidden_by_block();
  return kernel;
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

Timing within_block(const Chip& chip, const Parameters& p, Timing core, const LatentShape& shape,
                    const Block& block, double tokens, double index_weights) {
  const double heads = shape.heads;
  const double hidden = block.hidden;
  const double query_width = heads * (shape.nope_dim + shape.rope_dim);
  const double kv_width = heads * (shape.nope_dim + shape.value_dim);
  const double weights = hidden * (block.query_rank + shape.kv_rank + shape.rope_dim) +
                         block.query_rank * query_width + shape.kv_rank * kv_width +
                         heads * shape.value_dim * hidden + index_weights;
  const double flops = 2 * tokens * weights;
  const double bytes = weights * size_of(block.weights);
  const double products = overlapped(flops / (chip.math(block.weights) * p.projection_math),
                                     bytes / (chip.bandwidth * p.projection_memory), 0.5);
  const double passes = p.token_passes * hidden + p.inner_passes * (query_width + kv_width);
  const double around = p.glue * chip.latency + tokens * passes * activation_size / chip.bandwidth;
  core.measured = behind_host(core.measured + products + around, p);
  core.measured_roofline += roofline(chip, block.weights, flops, std::max(0.0, bytes - chip.l2));
  return core;
}

std::vector<FreeParameter> block_parameters(std::vector<FreeParameter> kernel) {
  std::erase_if(kernel, [](const FreeParameter& parameter) {
    return parameter.field == &Parameters::launch || parameter.field == &Parameters::host_floor ||
           parameter.field == &Parameters::query_passes ||
           parameter.field == &Parameters::kv_passes;
  });
  kernel.insert(
      kernel.end(),
      {RACKCAST_FREE(glue, 40, 2, 1000), RACKCAST_FREE(host_floor, 30, 1, 10000),
       RACKCAST_FREE(projection_math, 0.8, 0.05, 1.3),
       RACKCAST_FREE(projection_memory, 0.7, 0.05, 2), RACKCAST_FREE(token_passes, 3, 0.1, 100),
       RACKCAST_FREE(inner_passes, 2, 0.05, 100)});
  return kernel;
}

Parameters parameters_hidden_by_block() {
  return {.launch = 10, .query_passes = 0.3, .kv_passes = 0.3};
}

OpModel mla_prefill_model() {
  return {.name = "mla_prefill",
          .time = time_latent_prefill,
          .coordinates = latent_prefill_coordinates,
          .shape_id = latent_shape_id<LatentPrefill>,
          .free = prefill_parameters(),
          .layout = heads_batch_length_layout()};
}

OpModel mla_decode_model() {
  return {.name = "mla_decode",
          .time = time_latent_decode,
          .coordinates = latent_decode_coordinates,
          .shape_id = latent_shape_id<LatentDecode>,
          .free = decode_parameters(),
          .layout = heads_batch_length_layout()};
}

OpModel mla_block_prefill_model() {
  return as_block_model(mla_prefill_model(), "mla_block_prefill");
}

OpModel mla_block_decode_model() { return as_block_model(mla_decode_model(), "mla_block_decode"); }

}  // namespace rackcast::kernels
