// Measured corrections to the physical model: a factor at each power of two in size.
#pragma once

#include <functional>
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

/// One sample for each eighth of an octave, the one with the median rate, so that repeats and fine
/// sweeps count once. They are in order of size.
std::vector<Sample> thinned(std::vector<Sample> samples);
/// Thinned, and made to rise with size, which removes stray slow and fast ones.
std::vector<Sample> cleaned(std::vector<Sample> samples);

/// Sets cleaned samples against the seconds that `modelled` gives for their units.
Series fit_series(const SeriesKey& key, std::span<const Sample> samples,
                  const std::function<double(double)>& modelled);

/// The factors of the same operation's series, blended by their nearness to `key`. `modelled` is
/// the physical time at each knot.
Knots blend_series(std::span<const Series> measured, const SeriesKey& key, const Knots& modelled);

/// The first and last knots measured both on a group no smaller and on one no larger than this.
/// The first is past the last where there are none.
std::pair<int, int> measured_knots(std::span<const Series> measured, const SeriesKey& key);

}  // namespace rackcast
