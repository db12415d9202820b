#include "sim/plan/cost/cost.hpp"

namespace rackcast {

std::string_view name_of(Part part) {
  constexpr std::array<std::string_view, part_count> names{
      "attention",       "linear",           "experts",    "elementwise", "tensor_collectives",
      "expert_exchange", "context_exchange", "kv_offload", "host",        "bubble"};
  return names.at(static_cast<std::size_t>(part));
}

void CostBreakdown::send(Part part, const StageLinks& links, Channel channel, Bytes size,
                         double count, double factor) {
  if (!links.has(channel) || size <= Bytes() || count <= 0) return;
  add(part, links[channel].at(size) * (count * factor));
  cost.wire += links[channel].wire_time(size) * count;
  sent.at(static_cast<std::size_t>(channel)) += size * count;
}

void CostBreakdown::add(const CostBreakdown& other, double count) {
#pragma GCC unroll 16
  for (std::size_t i = 0; i < part_count; ++i) cost.parts[i] += other.cost.parts[i] * count;
  cost.wire += other.cost.wire * count;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < channel_count; ++i) sent[i] += other.sent[i] * count;
  for (std::size_t i = 0; i < by_standing.size(); ++i)
    by_standing[i] += other.by_standing[i] * count;
}

}  // namespace rackcast
