#include "kernels/ops.hpp"

#include <bit>

#include "base/math/random.hpp"

namespace rackcast::kernels {
namespace {

Timing time_traffic(const Chip& chip, const Parameters& p, const Call& call) {
  const double bytes = std::get<Bytes>(call).value;
  const double time = p.launch * chip.latency + bytes / (chip.bandwidth * p.memory);
  return {time, time, bytes / chip.bandwidth, std::max(0.0, bytes - chip.l2) / chip.bandwidth};
}

/// An element-wise kernel; one that moves nothing is a bare launch.
OpModel traffic_model(std::string_view name) {
  return {.name = name,
          .time = time_traffic,
          .coordinates = [](const Call& call,
                            const Timing&) { return Coordinates{std::get<Bytes>(call).value + 1}; },
          .shape_id = [](const Call& call) { return hash_sizes({std::get<Bytes>(call).value}); },
          .free = {RACKCAST_FREE(launch, 2, 0.01, 1e4), RACKCAST_FREE(memory, 0.88, 0.01, 20)},
          .layout = {.axes = {{"bytes", 2}}}};
}

const std::array<OpModel, op_count>& op_models() {
  static const std::array<OpModel, op_count> models{gemm_model(),
                                                    attention_prefill_model(),
                                                    attention_decode_model(),
                                                    mla_prefill_model(),
                                                    mla_decode_model(),
                                                    mla_block_prefill_model(),
                                                    mla_block_decode_model(),
                                                    sparse_block_prefill_model(),
                                                    sparse_block_decode_model(),
                                                    delta_prefill_model(),
                                                    delta_decode_model(),
                                                    moe_model(),
                                                    traffic_model("memory_copy"),
                                                    traffic_model("launch_graph"),
                                                    traffic_model("launch_stream")};
  return models;
}

}  // namespace

Parameters OpModel::starting_parameters() const {
  Parameters parameters = held;
  for (const FreeParameter& parameter : free) parameters.*parameter.field = parameter.start;
  return parameters;
}

const OpModel& model_of(Op op) { return op_models()[static_cast<std::size_t>(op)]; }

std::optional<Op> find_op(std::string_view name) {
  const auto* found = std::ranges::find(op_models(), name, &OpModel::name);
  if (found == op_models().end()) return std::nullopt;
  return static_cast<Op>(found - op_models().begin());
}

std::vector<std::string_view> op_names() {
  std::vector<std::string_view> names;
  for (const OpModel& model : op_models()) names.push_back(model.name);
  return names;
}

bool times_whole_block(Op op) {
  return op == Op::mla_block_prefill || op == Op::mla_block_decode ||
         op == Op::sparse_block_prefill || op == Op::sparse_block_decode;
}

std::uint64_t hash_sizes(std::initializer_list<double> sizes) {
  std::uint64_t hash = 0;
  for (const double size : sizes) hash = mix_bits(hash + std::bit_cast<std::uint64_t>(size));
  return hash;
}

}  // namespace rackcast::kernels
