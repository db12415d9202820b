#include "comm/fit/correction.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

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
  const auto median = [](const std::vector<double>& pool) { return pool[(pool.size() - 1) / 2]; };
  std::vector<std::vector<double>> pools;
  for (const Sample& sample : samples) {
    std::vector<double> pool{sample.seconds};
    for (; !pools.empty() && median(pools.back()) > median(pool); pools.pop_back()) {
      pool.insert(pool.end(), pools.back().begin(), pools.back().end());
      std::ranges::sort(pool);
    }
    pools.push_back(std::move(pool));
  }
  auto next = samples.begin();
  for (const std::vector<double>& pool : pools) {
    for (const auto end = next + std::ssize(pool); next != end; ++next)
      next->seconds = median(pool);
  }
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

}  // namespace

std::vector<Sample> thinned(std::vector<Sample> samples) {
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

std::vector<Sample> cleaned(std::vector<Sample> samples) {
  samples = thinned(std::move(samples));
  make_rising(samples);
  return samples;
}

Series fit_series(const SeriesKey& key, std::span<const Sample> samples,
                  const std::function<double(double)>& modelled) {
  std::vector<Residual> residuals;
  residuals.reserve(samples.size());
  for (const auto& [units, time] : samples) {
    residuals.push_back({std::log2(units), std::log(time / modelled(units))});
  }
  Series series{.key = key, .first_knot = nearest_knot(residuals.front().octave)};
  for (int knot = series.first_knot; knot <= nearest_knot(residuals.back().octave); ++knot) {
    double log_factor = residual_at(residuals, knot);
    const auto above =
        std::ranges::lower_bound(residuals, knot, {}, &Residual::octave) - residuals.begin();
    if (above > 0 && above < std::ssize(samples) &&
        samples[above].units > 3 * samples[above - 1].units) {
      // Across a gap, the model's bends hold as far as the rows on both sides bear its shape out.
      constexpr double other_shape = 0.1;
      const Sample& from = samples[above - 1];
      const Sample& to = samples[above];
      const double units = knot_size(knot);
      const double straight =
          std::lerp(from.seconds, to.seconds, (units - from.units) / (to.units - from.units));
      const double doubt =
          std::abs(residuals[above].log_factor - residuals[above - 1].log_factor) / other_shape;
      log_factor =
          std::lerp(log_factor, std::log(straight / modelled(units)), std::min(1.0, doubt));
    }
    series.factors.push_back(std::exp(log_factor));
  }
  return series;
}

Knots blend_series(std::span<const Series> measured, const SeriesKey& key, const Knots& modelled) {
  // Across the network, a sharded collective changes protocol by the size of a shard.
  const bool by_shard = key.islands > 1 && (key.op == "all_gather" || key.op == "reduce_scatter" ||
                                            key.op == "all_to_all");
  Knots sums{};
  Knots weights{};
  for (const Series& series : measured) {
    if (series.key.op != key.op) continue;
    const double distance = squared(nearest_distance) + squared_distance(series.key, key);
    const double doublings = std::log2(static_cast<double>(key.ranks) / series.key.ranks);
    // A large factor marks a poor choice of algorithm by the library, and its choices change with
    // the group's size. So a factor of 4 carries over one doubling, of 2 over two, and so on.
    const double widest = std::pow(4, 1 / std::max(std::abs(doublings), 0.01));
    const int shift = by_shard ? static_cast<int>(std::lround(doublings)) : 0;
    const int first = series.first_knot + shift;
    for (int knot = 0; knot < knot_count; ++knot) {
      const int held = std::clamp(knot, first, series.last_knot() + shift);
      double factor = std::clamp(series.factors[held - first], 1 / widest, widest);
      // What was measured where bandwidth rules says little about latency, so it fades there.
      if (knot < first) {
        factor = std::lerp(1.0, factor, modelled[knot] / modelled[std::min(first, knot_count - 1)]);
      }
      const double weight = 1 / squared(distance + squared((knot - held) * per_octave_outside));
      sums[knot] += weight * factor;
      weights[knot] += weight;
    }
  }
  Knots factors{};
  for (int knot = 0; knot < knot_count; ++knot) {
    factors[knot] = weights[knot] > 0 ? sums[knot] / weights[knot] : 1;
  }
  return factors;
}

std::pair<int, int> measured_knots(std::span<const Series> measured, const SeriesKey& key) {
  const auto extent = [&](auto compare_ranks) {
    std::pair<int, int> knots{knot_count, -1};
    for (const Series& series : measured) {
      if (series.key.op != key.op || !compare_ranks(series.key.ranks, key.ranks)) continue;
      knots = {std::min(knots.first, series.first_knot),
               std::max(knots.second, series.last_knot())};
    }
    return knots;
  };
  if (const auto exact = extent(std::equal_to()); exact.first <= exact.second) return exact;
  const auto smaller = extent(std::less());
  const auto larger = extent(std::greater());
  return {std::max(smaller.first, larger.first), std::min(smaller.second, larger.second)};
}

}  // namespace rackcast
