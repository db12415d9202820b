// Gated delta-rule linear attention: a short convolution, then a scan over a square state a head.
#include "kernels/ops.hpp"

namespace rackcast::kernels {
namespace {

/// Tokens that the chunked scan of flash-linear-attention takes at a time.
constexpr double scan_chunk = 64;
constexpr double state_value_size = 4;
/// A token's output, its read of the state and its update each touch the state once.
constexpr double state_products = 3;

double state_values(const DeltaShape& shape) {
  return static_cast<double>(shape.heads) * shape.head_dim * shape.head_dim;
}

double value_bytes(const DeltaShape& shape) {
  return 2 * activation_size * shape.heads * shape.head_dim;
}

double key_bytes(const DeltaShape& shape) {
  return 2 * activation_size * shape.key_heads * shape.head_dim;
}

Timing time_delta_prefill(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<DeltaPrefill>(any);
  const DeltaShape& shape = call.shape;
  const PrefillLoad& load = call.load;
  const double tokens = load.batch * load.fresh;
  const double flops_per_token = 2 * state_products * state_values(shape);
  const double math =
      (tokens + load.batch * p.padding) * flops_per_token / (chip.math(Precision::bf16) * p.math);
  const double memory = p.query_passes * pass_time(chip, tokens * value_bytes(shape)) +
                        p.kv_passes * pass_time(chip, tokens * key_bytes(shape));
  // A sequence's chunks follow one another, however many SMs are free.
  const double chain = load.fresh / scan_chunk * p.tile_latency * chip.latency;
  const double time = (p.launch + p.sequence_cost * load.batch) * chip.latency +
                      overlapped(math, chain, p.exposed) + memory;
  const double bytes = tokens * (value_bytes(shape) + key_bytes(shape));
  const double least =
      roofline(chip, Precision::bf16, tokens * flops_per_token, std::max(0.0, bytes - chip.l2));
  return {time, behind_host(time, p), least, least, math / memory};
}

Timing time_delta_decode(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<DeltaDecode>(any);
  const double state = call.load.batch * state_values(call.shape) * state_value_size;
  // The state is read once and written after every token, so that a draft can be rolled back.
  const double bytes = state * (1 + call.load.queries);
  const double cold = bytes / (chip.bandwidth * p.memory);
  const double convolution =
      p.kv_passes * call.load.batch * call.load.queries * key_bytes(call.shape) / chip.bandwidth;
  const double around = p.launch * chip.latency + convolution;
  return {around + cold, around + cold * warm_share(chip, p, state), state / chip.bandwidth,
          std::max(0.0, state - chip.l2) / chip.bandwidth};
}

Coordinates delta_coordinates(const DeltaShape& shape, double batch, double length,
                              const Timing& timing) {
  const double heads = shape.heads;
  return {heads, batch, length, heads / shape.key_heads, heads * batch, timing.measured};
}

template <typename DeltaCall>
std::uint64_t delta_shape_id(const Call& any) {
  const auto& call = std::get<DeltaCall>(any);
  return hash_sizes({static_cast<double>(call.shape.heads), call.load.batch});
}

CorrectionLayout delta_layout(bool prefill) {
  enum : std::uint8_t { heads, batch, length, group, rows, time };
  CorrectionLayout layout{.axes = {{"heads", 0.9},
                                   {"batch", 0.9},
                                   {"length", 0.9},
                                   derived_axis(0.5),
                                   derived_axis(0.3),
                                   derived_axis(0.9)},
                          .terms = {{rows, group}}};
  if (prefill) layout.terms = {{rows, length}, {batch, length}, {heads, length}, {group, time}};
  return layout;
}

}  // namespace

OpModel delta_prefill_model() {
  const auto coordinates = [](const Call& any, const Timing& timing) {
    const auto& call = std::get<DeltaPrefill>(any);
    return delta_coordinates(call.shape, call.load.batch, call.load.fresh, timing);
  };
  return {.name = "delta_prefill",
          .time = time_delta_prefill,
          .coordinates = coordinates,
          .shape_id = delta_shape_id<DeltaPrefill>,
          .free = {RACKCAST_FREE(launch, 20, 5, 60), RACKCAST_FREE(host_floor, 15, 1, 5000),
                   RACKCAST_FREE(math, 0.06, 0.002, 1), RACKCAST_FREE(padding, 64, 4, 1000),
                   RACKCAST_FREE(tile_latency, 1, 0.02, 50), RACKCAST_FREE(exposed, 0.5, 0.01, 1),
                   RACKCAST_FREE(query_passes, 3, 0.1, 50), RACKCAST_FREE(kv_passes, 3, 0.1, 50),
                   RACKCAST_FREE(sequence_cost, 0.02, 0.0005, 20)},
          .layout = delta_layout(true)};
}

OpModel delta_decode_model() {
  const auto coordinates = [](const Call& any, const Timing& timing) {
    const auto& call = std::get<DeltaDecode>(any);
    return delta_coordinates(call.shape, call.load.batch, 1, timing);
  };
  return {.name = "delta_decode",
          .time = time_delta_decode,
          .coordinates = coordinates,
          .shape_id = delta_shape_id<DeltaDecode>,
          .free = {RACKCAST_FREE(launch, 6, 2, 60), RACKCAST_FREE(memory, 0.8, 0.03, 2),
                   RACKCAST_FREE(l2_reach, 0.4, 0.05, 1.2), RACKCAST_FREE(l2_cost, 0.6, 0.1, 1),
                   RACKCAST_FREE(kv_passes, 5, 0.1, 100)},
          .layout = delta_layout(false)};
}

}  // namespace rackcast::kernels
