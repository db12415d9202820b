#include "comm/curve.hpp"

#include <algorithm>
#include <bit>

namespace rackcast {
namespace {

/// The first knot of the straight piece that serves `units`. The end pieces run on without limit.
int piece_of(double units) {
  const double clamped = std::clamp(units, 1.0, knot_size(knot_count - 2));
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(clamped))) - 1;
}

}  // namespace

double seconds_at(const Knots& seconds, double units) {
  const int piece = piece_of(units);
  const double along = units / knot_size(piece) - 1;
  // Below one unit the first piece may be steep enough to reach zero.
  return std::max(seconds[piece] + along * (seconds[piece + 1] - seconds[piece]), seconds[0] / 2);
}

Estimate Curve::at(Bytes size) const {
  if (!table_ || !(size.value > 0)) return {};
  const CurveTable& table = *table_;
  const double units = size / table.unit;
  const bool measured = units >= table.lowest_measured && units <= table.highest_measured;
  return {Duration(seconds_at(table.seconds, units)), measured ? table.inside : table.outside};
}

Duration Curve::wire_time(Bytes size) const {
  if (!table_ || !(size.value > 0)) return {};
  const double units = size / table_->unit;
  return std::min(Duration(units * table_->wire_seconds[piece_of(units)]), at(size).time);
}

Duration Curve::least_time(Bytes size) const {
  if (!table_) return {};
  return std::min(Duration(size / table_->unit * table_->floor_slope), at(size).time);
}

const std::vector<LinkLoad>& Curve::loads() const {
  static const std::vector<LinkLoad> none;
  return table_ ? table_->loads : none;
}

std::string_view Curve::algorithm(Bytes size) const {
  return table_ ? table_->algorithms[piece_of(size / table_->unit)] : "none";
}

}  // namespace rackcast
