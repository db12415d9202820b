#include "comm/network.hpp"

#include <algorithm>
#include <limits>

#include "comm/fit/profile.hpp"

namespace rackcast {
namespace {

/// Shards round down, so a measured size may fall just short of its knot.
constexpr double range_slack = 1.01;
/// Where measurements are level, time still gains this share of the wire time.
constexpr double least_rise = 0.01;

double datasheet_slope(const CostModel& model, std::span<const CostLine> lines) {
  ByTier full{};
  full.fill(1);
  double slope = std::numeric_limits<double>::infinity();
  for (const CostLine& line : lines) {
    slope = std::min(slope, line.volume * line.pattern->seconds_per_unit(full));
  }
  return slope * model.key.unit_bytes;
}

/// Works outwards from the first measured knot, so that guesses yield to measurements.
void keep_rising(Knots& times, int anchor, double floor_slope) {
  const auto rise = [&](int knot) { return least_rise * floor_slope * knot_size(knot); };
  for (int knot = anchor; knot > 0; --knot) {
    times[knot - 1] = std::min(times[knot - 1], times[knot] - rise(knot - 1));
  }
  for (int knot = anchor + 1; knot < knot_count; ++knot) {
    times[knot] = std::max(times[knot], times[knot - 1] + rise(knot - 1));
  }
}

/// The physical model times its measured corrections. Times rise with size, and are never under
/// what the links need at their datasheet rates.
CurveTable tabulate(const CostModel& model, const ProfileSet& profiles) {
  const FitChoice basis = profiles.find(model.library, model.key);
  const std::vector<CostLine> lines = model.lines(*basis.tuning);
  CurveTable table{.unit = Bytes(model.key.unit_bytes)};
  for (int knot = 0; knot < knot_count; ++knot) {
    const CostLine& line = cheapest(lines, knot_size(knot));
    table.seconds[knot] = line.at(knot_size(knot));
    table.wire_seconds[knot] = line.wire;
    table.algorithms[knot] = line.algorithm;
  }
  const Knots factors = blend_series(basis.series, model.key, table.seconds);
  const double floor_slope = datasheet_slope(model, lines);
  for (int knot = 0; knot < knot_count; ++knot) {
    table.seconds[knot] =
        std::max(table.seconds[knot] * factors[knot], floor_slope * knot_size(knot));
  }
  const auto [first, last] = measured_knots(basis.series, model.key);
  keep_rising(table.seconds, first <= last ? first : 0, floor_slope);
  if (first <= last) {
    table.lowest_measured = knot_size(first) / range_slack;
    table.highest_measured = knot_size(last) * range_slack;
  }
  table.inside = basis.standing;
  table.outside = std::max(basis.standing, Standing::extrapolated);

  const CostLine& largest = cheapest(lines, knot_size(knot_count - 1));
  table.loads = largest.pattern->loads;
  for (LinkLoad& load : table.loads) load.bytes_per_byte *= largest.volume;
  return table;
}

/// Takes from `engine` the small sizes at which its own kernels beat NCCL as `nccl` has it.
CurveTable splice(CurveTable nccl, const CurveTable& engine) {
  for (int knot = 0; knot < knot_count; ++knot) {
    if (!engine.algorithms[knot].ends_with("shot") || engine.seconds[knot] >= nccl.seconds[knot]) {
      break;
    }
    nccl.seconds[knot] = engine.seconds[knot];
    nccl.wire_seconds[knot] = engine.wire_seconds[knot];
    nccl.algorithms[knot] = engine.algorithms[knot];
  }
  nccl.inside = std::max({nccl.inside, engine.inside, Standing::rescaled});
  nccl.outside = std::max(nccl.outside, engine.outside);
  return nccl;
}

}  // namespace

Network::Network(std::shared_ptr<const Cluster> cluster, const Value& fitted)
    : cluster_(std::move(cluster)),
      profiles_(std::make_shared<const ProfileSet>(cluster_->spec(), fitted)) {}

Curve Network::collective(Collective kind, const std::vector<Group>& siblings,
                          std::string_view library) const {
  const GroupSet groups(*cluster_, siblings);
  if (groups.shape().ranks == 1) return {};
  if (library != "mpi" && !has_own_all_reduce(library)) library = "nccl";
  const auto model = model_collective(kind, groups, library);
  CurveTable table = tabulate(*model, *profiles_);
  if (has_own_all_reduce(model->library) &&
      profiles_->find("nccl", model->key).rank < profiles_->find(library, model->key).rank) {
    // The engine's table is borrowed or absent, and NCCL was measured closer to home.
    table = splice(tabulate(*model_collective(kind, groups, "nccl"), *profiles_), table);
  }
  return Curve(std::move(table));
}

Curve Network::exchange(const Exchange& exchange, const std::vector<Group>& siblings) const {
  const GroupSet groups(*cluster_, siblings);
  if (groups.shape().ranks == 1 || !(exchange.bytes_per_token.value > 0)) return {};
  return Curve(tabulate(*model_exchange(exchange, groups), *profiles_));
}

TransferCosts Network::transfer_costs() const {
  const bool between = cluster_->gpus() > cluster_->gpus_per_island();
  const Tuning& t = *profiles_->find("nccl", {"all_to_all", 2, between ? 2 : 1}).tuning;
  const ClusterSpec& spec = cluster_->spec();
  const GroupShape pair{.ranks = 2,
                        .islands = between ? 2 : 1,
                        .all_linked = spec.scale_up.kind != ScaleUpKind::pcie &&
                                      spec.gpus_per_domain >= spec.gpus_per_node};
  // RDMA writes get a NIC's best rate, which is that of a ring; NCCL's sends use few channels.
  return {tier_efficiencies(t, pair, t.direct_efficiency, t.simple_net_efficiency),
          microseconds(t.direct_base_us), microseconds(t.direct_base_us + t.simple_net_hop_us)};
}

std::string Network::link_name(int link) const {
  const Link& found = cluster_->links().at(link);
  return cluster_->device_name(found.from) + " -> " + cluster_->device_name(found.to);
}

}  // namespace rackcast
