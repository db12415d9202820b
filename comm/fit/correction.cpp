#include "comm/fit/correction.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

// Distances are in doublings of the group's size. These say what other differences count as.
constexpr double per_doubling_of_siblings = 0.3;
constexpr double per_octave_outside = 0.5;
/// Keeps the weight of an exact match finite.
constexpr double nearest_distance = 0.03;

double squared(double x) { return x * x; }

/// Isotonic regression by pooling neighbours that fall. A pool takes its lower median, since
/// disturbances only ever add time.
void make_rising(std::vector<Sample>& samples) {
  struct Pool {
    std::size_t first;
    double seconds;
  };
  std::vector<Pool> pools;
  std::vector<double> pooled;
  for (std::size_t end = 1; end <= samples.size(); ++end) {
    Pool pool{end - 1, samples[end - 1].seconds};
    while (!pools.empty() && pools.back().seconds > pool.seconds) {
      pool.first = pools.back().first;
      pools.pop_back();
      pooled.clear();
      for (std::size_t at = pool.first; at < end; ++at) pooled.push_back(samples[at].seconds);
      const auto middle = pooled.begin() + (std::ssize(pooled) - 1) / 2;
      std::ranges::nth_element(pooled, middle);
      pool.seconds = *middle;
    }
    pools.push_back(pool);
  }
  for (std::size_t end = samples.size(); !pools.empty(); pools.pop_back()) {
    for (; end > pools.back().first; --end) samples[end - 1].seconds = pools.back().seconds;
  }
}

/// One sample for each eighth of an octave, the one with the median rate, so that repeats and fine
/// sweeps count once.
std::vector<Sample> thin_out(std::vector<Sample> samples) {
  const auto bin = [](const Sample& sample) { return std::lround(8 * std::log2(sample.units)); };
  std::ranges::sort(samples, {}, [&](const Sample& sample) {
    return std::pair(bin(sample), sample.seconds / sample.units);
  });
  std::vector<Sample> kept;
  for (auto first = samples.begin(); first != samples.end();) {
    const auto last = std::ranges::upper_bound(first, samples.end(), bin(*first), {}, bin);
    kept.push_back(first[(last - first - 1) / 2]);
    first = last;
  }
  return kept;
}

struct Residual {
  double octave;
  double log_factor;
};

/// The mean of the residuals within an octave, weighted by nearness; across a gap, a straight line.
double residual_at(const std::vector<Residual>& residuals, int knot) {
  double sum = 0;
  double weights = 0;
  for (const Residual& residual : residuals) {
    const double weight = squared(std::max(0.0, 1 - std::abs(residual.octave - knot)));
    sum += weight * residual.log_factor;
    weights += weight;
  }
  if (weights > 0.2) return sum / weights;
  const auto above = std::ranges::lower_bound(residuals, knot, {}, &Residual::octave);
  if (above == residuals.begin()) return above->log_factor;
  const Residual& below = above[-1];
  if (above == residuals.end()) return below.log_factor;
  return std::lerp(below.log_factor, above->log_factor,
                   (knot - below.octave) / (above->octave - below.octave));
}

int nearest_knot(double octave) {
  return std::clamp(static_cast<int>(std::lround(octave)), 0, knot_count - 1);
}

double squared_distance(const SeriesKey& a, const SeriesKey& b) {
  const auto doublings = [](double x, double y) { return squared(std::log2(x / y)); };
  return doublings(a.ranks, b.ranks) +
         doublings(static_cast<double>(a.ranks) / a.islands,
                   static_cast<double>(b.ranks) / b.islands) +
         doublings(a.siblings, b.siblings) * squared(per_doubling_of_siblings) +
         doublings(a.experts, b.experts) + doublings(a.top_k, b.top_k) +
         doublings(a.unit_bytes, b.unit_bytes);
}

/// A large factor marks a poor choice of algorithm by the library, and its choices change with the
/// group's size. So a factor of 4 carries over one doubling, of 2 over two, and so on.
double widest_carried_factor(const SeriesKey& measured, const SeriesKey& key) {
  const double doublings = std::abs(std::log2(static_cast<double>(key.ranks) / measured.ranks));
  return std::pow(4, 1 / std::max(doublings, 0.01));
}

/// Across the network, a sharded collective changes protocol by the size of a shard.
int shard_shift(const SeriesKey& measured, const SeriesKey& key) {
  const bool sharded =
      key.op == "all_gather" || key.op == "reduce_scatter" || key.op == "all_to_all";
  if (!sharded || key.islands == 1) return 0;
  return static_cast<int>(std::lround(std::log2(static_cast<double>(key.ranks) / measured.ranks)));
}

/// The sizes measured both on a group no smaller and on one no larger than this.
void mark_measured(std::span<const Series* const> candidates, const SeriesKey& key,
                   CommCorrection& correction) {
  const bool exact = std::ranges::any_of(
      candidates, [&](const Series* series) { return series->key.ranks == key.ranks; });
  correction.first_measured = 0;
  correction.last_measured = knot_count - 1;
  for (const int side : {-1, 1}) {
    int first = knot_count;
    int last = -1;
    for (const Series* series : candidates) {
      const int difference = series->key.ranks - key.ranks;
      if (exact ? difference != 0 : difference * side < 0) continue;
      first = std::min(first, series->first_knot);
      last = std::max(last, series->first_knot + static_cast<int>(series->factors.size()) - 1);
    }
    correction.first_measured = std::max(correction.first_measured, first);
    correction.last_measured = std::min(correction.last_measured, last);
  }
}

}  // namespace

Series fit_series(const SeriesKey& key, std::vector<Sample> samples,
                  std::span<const CostLine> lines) {
  samples = thin_out(std::move(samples));
  make_rising(samples);
  std::vector<Residual> residuals;
  residuals.reserve(samples.size());
  for (const auto& [units, time] : samples) {
    residuals.push_back({std::log2(units), std::log(time / cheapest(lines, units).at(units))});
  }
  Series series{.key = key, .first_knot = nearest_knot(residuals.front().octave)};
  for (int knot = series.first_knot; knot <= nearest_knot(residuals.back().octave); ++knot) {
    series.factors.push_back(std::exp(residual_at(residuals, knot)));
  }
  return series;
}

CommCorrection blend_series(std::span<const Series> measured, const SeriesKey& key,
                            const Knots& modelled) {
  std::vector<const Series*> candidates;
  for (const Series& series : measured) {
    if (series.key.op == key.op) candidates.push_back(&series);
  }
  Knots sums{};
  Knots weights{};
  for (const Series* series : candidates) {
    const double distance = squared(nearest_distance) + squared_distance(series->key, key);
    const double widest = widest_carried_factor(series->key, key);
    const int first = series->first_knot + shard_shift(series->key, key);
    const int last = first + static_cast<int>(series->factors.size()) - 1;
    for (int knot = 0; knot < knot_count; ++knot) {
      const int held = std::clamp(knot, first, last);
      double factor = std::clamp(series->factors[held - first], 1 / widest, widest);
      // What was measured where bandwidth rules says little about latency, so it fades there.
      if (knot < first) {
        factor = std::lerp(1.0, factor, modelled[knot] / modelled[std::min(first, knot_count - 1)]);
      }
      const double weight = 1 / squared(distance + squared((knot - held) * per_octave_outside));
      sums[knot] += weight * factor;
      weights[knot] += weight;
    }
  }
  CommCorrection correction;
  for (int knot = 0; knot < knot_count; ++knot) {
    correction.factors[knot] = candidates.empty() ? 1 : sums[knot] / weights[knot];
  }
  mark_measured(candidates, key, correction);
  return correction;
}

}  // namespace rackcast
