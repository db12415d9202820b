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
};

/// Makes the samples rise with size, which removes stray slow and fast ones, and sets them against
/// `lines`.
Series fit_series(const SeriesKey& key, std::vector<Sample> samples,
                  std::span<const CostLine> lines);

struct CommCorrection {
  Knots factors{};
  /// The knots that this shape of group, or shapes on both sides of it, were measured at. Empty
  /// where the first is past the last.
  int first_measured = knot_count;
  int last_measured = -1;
};

/// Blends the series of the same operation by their nearness to `key`. `modelled` is the physical
/// time at each knot.
CommCorrection blend_series(std::span<const Series> measured, const SeriesKey& key,
                            const Knots& modelled);

}  // namespace rackcast
