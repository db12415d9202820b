#include "comm/fit/operation_cost.hpp"

#include <algorithm>
#include <limits>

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

CurveTable tabulate(const CostModel& model, const Tuning& tuning) {
  const std::vector<CostLine> lines = model.lines(tuning);
  CurveTable table{.unit = Bytes(model.key.unit_bytes)};
  for (int knot = 0; knot < knot_count; ++knot) {
    const CostLine& line = cheapest(lines, knot_size(knot));
    table.seconds[knot] = line.at(knot_size(knot));
    table.wire_seconds[knot] = line.wire;
    table.algorithms[knot] = line.algorithm;
  }
  return table;
}

/// Takes from `engine` the small sizes at which its own kernels beat NCCL as `nccl` has it.
CurveTable splice(CurveTable nccl, const CurveTable& engine, int own_knots) {
  for (int knot = 0; knot < own_knots; ++knot) {
    nccl.seconds[knot] = engine.seconds[knot];
    nccl.wire_seconds[knot] = engine.wire_seconds[knot];
    nccl.algorithms[knot] = engine.algorithms[knot];
  }
  nccl.inside = std::max({nccl.inside, engine.inside, Standing::rescaled});
  nccl.outside = std::max(nccl.outside, engine.outside);
  return nccl;
}

int knots_won(const CurveTable& engine, const CurveTable& nccl) {
  int knot = 0;
  while (knot < knot_count && is_engines_own(engine.algorithms[knot]) &&
         engine.seconds[knot] < nccl.seconds[knot])
    ++knot;
  return knot;
}

/// A curve over bytes, as one over tokens of which each takes `bytes`.
CurveTable by_tokens(const CurveTable& over_bytes, double bytes, Bytes unit) {
  const Curve curve(over_bytes);
  CurveTable table{.unit = unit,
                   .lowest_measured = over_bytes.lowest_measured / bytes,
                   .highest_measured = over_bytes.highest_measured / bytes,
                   .inside = std::max(over_bytes.inside, Standing::rescaled),
                   .outside = over_bytes.outside};
  table.floor_slope = over_bytes.floor_slope * bytes;
  for (int knot = 0; knot < knot_count; ++knot) {
    const Bytes size(bytes * knot_size(knot));
    table.seconds[knot] = curve.at(size).time.value;
    table.wire_seconds[knot] = curve.wire_time(size).value / knot_size(knot);
    table.algorithms[knot] = curve.algorithm(size);
  }
  return table;
}

}  // namespace

double least_slope(const OperationCost& cost) {
  const bool may_reduce = cost.key().op == "all_reduce" && cost.shape().islands > 2;
  return cost.floor_slope() * (may_reduce ? 0.5 : 1);
}

void keep_rising(Knots& times, int anchor, double floor_slope) {
  const auto rise = [&](int knot) { return least_rise * floor_slope * knot_size(knot); };
  for (int knot = anchor; knot > 0; --knot) {
    times[knot - 1] = std::min(times[knot - 1], times[knot] - rise(knot - 1));
  }
  for (int knot = anchor + 1; knot < knot_count; ++knot) {
    times[knot] = std::max(times[knot], times[knot - 1] + rise(knot - 1));
  }
}

void set_measured_range(CurveTable& table, std::pair<int, int> knots, Standing standing) {
  if (const auto [first, last] = knots; first <= last) {
    table.lowest_measured = knot_size(first) / range_slack;
    table.highest_measured = knot_size(last) * range_slack;
  }
  table.inside = standing;
  table.outside = std::max(standing, Standing::extrapolated);
}

OperationCost::Corrected::Corrected(std::unique_ptr<CostModel> routed, const ProfileSet& profiles)
    : model(std::move(routed)),
      basis(profiles.find(model->library, model->key)),
      factors(blend_series(basis.series, model->key, tabulate(*model, *basis.tuning).seconds)),
      measured(measured_knots(basis.series, model->key)),
      floor_slope(datasheet_slope(*model, model->lines(*basis.tuning))) {}

CurveTable OperationCost::Corrected::table(const LinkChange& links) const {
  Tuning tuning = *basis.tuning;
  tuning.links = links;
  CurveTable table = tabulate(*model, tuning);
  for (int knot = 0; knot < knot_count; ++knot) {
    table.seconds[knot] =
        std::max(table.seconds[knot] * factors[knot], floor_slope * knot_size(knot));
  }
  keep_rising(table.seconds, measured.first <= measured.second ? measured.first : 0, floor_slope);
  set_measured_range(table, measured, basis.standing);
  table.floor_slope = floor_slope;
  return table;
}

OperationCost::OperationCost(const Operation& operation, const GroupSet& groups,
                             const ProfileSet& profiles)
    : own_(model_operation(operation, groups), profiles),
      library_(own_.model->library),
      key_(own_.model->key) {
  if (has_own_all_reduce(library_) && profiles.find("nccl", key_).rank < own_.basis.rank)
    nccl_.emplace(model_operation({operation.collective}, groups), profiles);
  if (const Exchange& exchange = operation.exchange; operation.is_grouped_sends()) {
    key_ = exchange_key(exchange, groups.shape());
    units_ = exchange.bytes_per_token.value * exchange.top_k * exchange.imbalance;
  }
}

CurveTable OperationCost::table(const LinkChange& links) const {
  CurveTable table = own_.table(links);
  if (nccl_) {
    const CurveTable nccl = nccl_->table(links);
    // An engine chooses by size, whatever the links are like.
    return splice(nccl, table,
                  links == LinkChange() ? knots_won(table, nccl)
                                        : knots_won(own_.table({}), nccl_->table({})));
  }
  return key_ == own_.model->key ? table : by_tokens(table, units_, Bytes(key_.unit_bytes));
}

std::vector<LinkLoad> OperationCost::loads() const {
  const Corrected& large = nccl_ ? *nccl_ : own_;
  const std::vector<CostLine> lines = large.model->lines(*large.basis.tuning);
  const CostLine& line = cheapest(lines, knot_size(knot_count - 1));
  std::vector<LinkLoad> loads = line.pattern->loads;
  for (LinkLoad& load : loads) load.bytes_per_byte *= line.volume;
  return loads;
}

}  // namespace rackcast
