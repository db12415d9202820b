// Measured corrections to the physical model: a factor at each power of two in size.
#pragma once

#include <span>
#include <vector>

#include "comm/cost_model.hpp"
#include "comm/curve.hpp"

namespace rackcast {

struct Sample {
  double units = 0;
  double seconds = 0;
};

/// Measured over modelled time for one operation on one shape of group.
struct Series {
  SeriesKey key;
  int first_knot = 0;
  std::vector<double> factors;

  int last_knot() const { return first_knot + static_cast<int>(factors.size()) - 1; }
};

/// Makes the samples rise with size, which removes stray slow and fast ones, and sets them against
/// `lines`.
Series fit_series(const SeriesKey& key, std::vector<Sample> samples,
                  std::span<const CostLine> lines);

/// The factors of the same operation's series, blended by their nearness to `key`. `modelled` is
/// the physical time at each knot.
Knots blend_series(std::span<const Series> measured, const SeriesKey& key, const Knots& modelled);

/// The first and last knots measured both on a group no smaller and on one no larger than this.
/// The first is past the last where there are none.
std::pair<int, int> measured_knots(std::span<const Series> measured, const SeriesKey& key);

}  // namespace rackcast
