#include "kernels/families/delta.hpp"

#include "kernels/fused_attention.hpp"
#include "kernels/kernel_model.hpp"

namespace rackcast {

using namespace kernels;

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

Coordinates delta_coordinates(const DeltaShape& shape, double batch, double length,
                              const Timing& timing) {
  const double heads = shape.heads;
  return {heads, batch, length, heads / shape.key_heads, heads * batch, timing.measured};
}

struct DeltaPrefill final : AttentionCall<DeltaShape, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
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

  Coordinates coordinates(const Timing& timing) const override {
    return delta_coordinates(shape, load.batch, load.fresh, timing);
  }
};

struct DeltaDecode final : AttentionCall<DeltaShape, DecodeLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
    const double state = load.batch * state_values(shape) * state_value_size;
    // The state is read once and written after every token, so that a draft can be rolled back.
    const double bytes = state * (1 + load.queries);
    const double cold = bytes / (chip.bandwidth * p.memory);
    const double convolution =
        p.kv_passes * load.batch * load.queries * key_bytes(shape) / chip.bandwidth;
    const double around = p.launch * chip.latency + convolution;
    return {around + cold, around + cold * warm_share(chip, p, state), state / chip.bandwidth,
            std::max(0.0, state - chip.l2) / chip.bandwidth};
  }

  Coordinates coordinates(const Timing& timing) const override {
    return delta_coordinates(shape, load.batch, 1, timing);
  }
};

template <typename DeltaCall>
Measurement read_delta(Row& row) {
  return read_attention<DeltaCall>(
      row, DeltaShape{row.size("heads"), row.size("key_heads"), row.size("head_dim")});
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const DeltaShape& shape, const PrefillLoad& load) {
  static const Op& op = *find_op("delta_prefill");
  return model.estimator(op).served(DeltaPrefill(shape, load));
}

Estimate decode_time(const KernelModel& model, const DeltaShape& shape, const DecodeLoad& load) {
  static const Op& op = *find_op("delta_decode");
  return model.estimator(op).served(DeltaDecode(shape, load));
}

std::vector<Op> delta_ops() {
  enum : std::uint8_t { heads, batch, length, group, rows, time };
  const std::vector<AxisLayout> axes{{"heads", 0.9},    {"batch", 0.9},    {"length", 0.9},
                                     derived_axis(0.5), derived_axis(0.3), derived_axis(0.9)};
  return {{.name = "delta_prefill",
           .read = read_delta<DeltaPrefill>,
           .free = {RACKCAST_FREE(launch, 20, 5, 60), RACKCAST_FREE(host_floor, 15, 1, 5000),
                    RACKCAST_FREE(math, 0.06, 0.002, 1), RACKCAST_FREE(padding, 64, 4, 1000),
                    RACKCAST_FREE(tile_latency, 1, 0.02, 50), RACKCAST_FREE(exposed, 0.5, 0.01, 1),
                    RACKCAST_FREE(query_passes, 3, 0.1, 50), RACKCAST_FREE(kv_passes, 3, 0.1, 50),
                    RACKCAST_FREE(sequence_cost, 0.02, 0.0005, 20)},
           .layout = {axes, {{rows, length}, {batch, length}, {heads, length}, {group, time}}},
           .needs_dtype = false},
          {.name = "delta_decode",
           .read = read_delta<DeltaDecode>,
           .free = {RACKCAST_FREE(launch, 6, 2, 60), RACKCAST_FREE(memory, 0.8, 0.03, 2),
                    RACKCAST_FREE(l2_reach, 0.4, 0.05, 1.2), RACKCAST_FREE(l2_cost, 0.6, 0.1, 1),
                    RACKCAST_FREE(kv_passes, 5, 0.1, 100)},
           .layout = {axes, {{rows, group}}},
           .needs_dtype = false}};
}

}  // namespace rackcast
