// The time of one repeated collective as a function of its size.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "base/estimate.hpp"
#include "topologies/router.hpp"

namespace rackcast {

/// Knot k stands at 2^k units: bytes for a collective, tokens for an expert exchange.
inline constexpr int knot_count = 37;
using Knots = std::array<double, knot_count>;

constexpr double knot_size(int knot) { return static_cast<double>(std::int64_t{1} << knot); }

/// On the straight line between the knots around `units`.
double seconds_at(const Knots& seconds, double units);

struct CurveTable {
  Bytes unit{1};
  Knots seconds{};       ///< Rising.
  Knots wire_seconds{};  ///< For each unit.
  std::array<std::string_view, knot_count> algorithms{};
  double lowest_measured = 0;  ///< In units.
  double highest_measured = 0;
  Standing inside = Standing::calibrated;
  Standing outside = Standing::calibrated;
  std::vector<LinkLoad> loads;
  double floor_slope = 0;  ///< Seconds for each unit at the links' datasheet rates.
};

/// A repeated collective, solved once. Cheap to evaluate and to copy. The default costs nothing.
class Curve {
 public:
  Curve() = default;
  explicit Curve(CurveTable table) : table_(std::make_shared<const CurveTable>(std::move(table))) {}

  /// Nothing to send takes no time.
  Estimate at(Bytes size) const;
  /// The part of `at(size)` that grows when the links are shared with other traffic.
  Duration wire_time(Bytes size) const;
  /// What the links' datasheet rates allow, unless a measurement was faster.
  Duration least_time(Bytes size) const;
  /// Of all the sibling groups together, under the algorithm for large messages.
  const std::vector<LinkLoad>& loads() const;
  /// The cheapest at this size: "ring LL128", "NVLS", "one-shot".
  std::string_view algorithm(Bytes size) const;

 private:
  std::shared_ptr<const CurveTable> table_;
};

}  // namespace rackcast
