// The routed experts of one layer as two grouped products, with the sorting and summing around
// them.
#include <cmath>

#include "kernels/ops.hpp"

namespace rackcast::kernels {
namespace {

/// Gate, up and down.
constexpr double matrices_per_expert = 3;
/// Grouped kernels tile an expert's width in these steps.
constexpr double width_step = 128;

Timing time_experts(const Chip& chip, const Parameters& p, const Call& any) {
  const auto& call = std::get<ExpertCall>(any);
  const ExpertLoad& load = call.load;
  const double expert_weights = matrices_per_expert * call.hidden * call.width;
  const double expert_bytes = expert_weights * size_of(call.weights);
  const double weight_bytes = load.active_experts * expert_bytes;
  const double cold = weight_bytes / (chip.bandwidth * p.memory);

  // Each expert's last tile is on average half empty, and a tile's ends cost as much as some depth.
  const double rows = load.assignments + load.active_experts * p.padding;
  const double width = std::ceil(call.width / width_step) * width_step;
  const double flops_per_row = 2 * call.hidden * (matrices_per_expert * width + p.diagonal);
  const double math = rows * flops_per_row / (chip.math(call.weights) * p.math);
  // With too few tiles to fill the SMs, each product lasts as long as one tile's walk along k.
  const double chain = (call.hidden + width) * width_step * size_of(call.weights) * chip.sms /
                       (chip.fabric * p.feed);

  const double passes =
      call.hidden * (p.token_passes * call.seen_tokens + p.slot_passes * call.seen_slots +
                     p.query_passes * load.assignments) +
      width * (p.inner_passes * load.assignments + p.kv_passes * call.seen_slots);
  const double around = (p.launch + p.sequence_cost * call.seen_slots / chip.sms) * chip.latency +
                        passes * activation_size / chip.bandwidth;
  const auto with_weights = [&](double memory) {
    return around + overlapped(overlapped(math, memory, p.exposed), chain, p.exposed);
  };

  const double flops = 2 * load.assignments * expert_weights;
  // A row's own draw may load a rank less than expected, but no less than an even share.
  const double even_flops = 2 * call.tokens * call.top_k / call.ep * expert_weights;
  const double fewest_bytes = call.top_k / call.ep * expert_bytes;
  return {with_weights(cold), with_weights(cold * warm_share(chip, p, weight_bytes)),
          roofline(chip, call.weights, flops, weight_bytes),
          roofline(chip, call.weights, even_flops, std::max(0.0, fewest_bytes - chip.l2)),
          math / cold};
}

Coordinates expert_coordinates(const Call& any, const Timing& timing) {
  const auto& call = std::get<ExpertCall>(any);
  constexpr std::uint64_t labels = 1 << 16;
  const auto layer = static_cast<double>(
      1 + hash_sizes({call.hidden, call.width * call.tp, call.experts, call.top_k}) % labels);
  return {call.tokens,
          call.hidden,
          call.width,
          call.experts / call.ep,
          call.ep,
          call.tp,
          call.tokens * call.top_k / call.experts,
          timing.measured,
          layer,
          call.exponent};
}

}  // namespace

ExpertCall::ExpertCall(const ExpertShape& shape, double group_tokens)
    : hidden(shape.hidden),
      width(static_cast<double>(shape.expert_hidden) / shape.tp),
      experts(shape.experts),
      top_k(shape.top_k),
      tp(shape.tp),
      ep(shape.ep),
      tokens(group_tokens),
      seen_tokens(group_tokens),
      seen_slots(group_tokens * shape.top_k),
      exponent(shape.routing.kind == Routing::Kind::power_law ? shape.routing.exponent : 1),
      load(busiest_rank_load(shape, group_tokens)),
      weights(shape.weights) {
  if (shape.dispatched) {
    seen_tokens = std::min(seen_tokens, load.assignments);
    seen_slots = std::min(seen_slots, load.assignments);
  }
}

int variant_of(const Routing& routing) { return routing.kind == Routing::Kind::balanced ? 1 : 0; }

OpModel moe_model() {
  enum : std::uint8_t { tokens, hidden, width, local, ep, tp, rows, time, layer, exponent };
  return {
      .name = "moe",
      .time = time_experts,
      .coordinates = expert_coordinates,
      .shape_id =
          [](const Call& any) {
            const auto& call = std::get<ExpertCall>(any);
            return hash_sizes(
                {call.hidden, call.width, call.experts, call.top_k, call.tp, call.ep});
          },
      .free = {RACKCAST_FREE(launch, 20, 3, 300), RACKCAST_FREE(math, 0.7, 0.01, 1.3),
               RACKCAST_FREE(memory, 0.85, 0.03, 1.1), RACKCAST_FREE(feed, 2, 0.03, 30),
               RACKCAST_FREE(exposed, 0.4, 0.01, 1), RACKCAST_FREE(padding, 32, 1, 256),
               RACKCAST_FREE(diagonal, 200, 5, 10000), RACKCAST_FREE(l2_cost, 0.7, 0.2, 1),
               RACKCAST_FREE(token_passes, 2, 0.05, 50), RACKCAST_FREE(slot_passes, 0.3, 0.005, 30),
               RACKCAST_FREE(query_passes, 2, 0.05, 30), RACKCAST_FREE(inner_passes, 2, 0.05, 50),
               RACKCAST_FREE(kv_passes, 0.2, 0.005, 50),
               RACKCAST_FREE(sequence_cost, 0.02, 0.0005, 2)},
      .layout = {.axes = {{"tokens", 0.1},
                          {"hidden", 0.3},
                          {"width", 0.25},
                          {"local_experts", 0.5},
                          derived_axis(0.9),
                          derived_axis(0.9),
                          derived_axis(0.9),
                          derived_axis(0.9),
                          label_axis(),
                          derived_axis(0.1)},
                 .terms = {{tokens, ep},
                           {tokens, local},
                           {rows, width},
                           {rows, ep},
                           {rows, local},
                           {width, hidden},
                           {width, ep},
                           {time, width},
                           {layer, tokens},
                           {layer, time},
                           {layer, ep},
                           {layer, tp},
                           {exponent, tokens},
                           {exponent, ep}},
                 .smoothing = 4},
      .variants = {"skewed", "balanced"}};
}

}  // namespace rackcast::kernels
