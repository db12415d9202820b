// The expected load of the busiest rank under each kind of routing, in closed form.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/families/experts.hpp"

namespace rackcast {
namespace {

/// The load of one expert, taken at random.
struct ExpertSpread {
  double active = 0;      ///< Chance that it gets a token.
  double popularity = 0;  ///< Variance of its lasting share of the tokens, over the mean squared.
  double hottest = 1;     ///< The largest share, over the mean.
  bool sampled = true;    ///< Tokens choose at random, which adds noise to the shares.
};

/// Expected largest of `count` standard normals: Blom's quantile, with the inverse of the normal
/// distribution taken as Tukey's lambda curve. Within 2% of the exact value from 3 upward.
double expected_largest_normal(double count) {
  if (count < 2) return 0;
  const double share = (count - 0.375) / (count + 0.25);
  return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

/// Integral of x^power from `low` to `high`.
double power_integral(double power, double low, double high) {
  const double raised = power + 1;
  if (std::abs(raised) < 1e-9) return std::log(high / low);
  return (std::pow(high, raised) - std::pow(low, raised)) / raised;
}

/// The x up to which the integral of x^power from 1 comes to `area`.
double power_integral_limit(double power, double area) {
  const double raised = power + 1;
  return std::abs(raised) < 1e-9 ? std::exp(area) : std::pow(1 + raised * area, 1 / raised);
}

double chance_of_any(double chance_each, double tokens) {
  if (tokens < 1) return chance_each * tokens;
  return 1 - std::pow(1 - std::min(chance_each, 1.0), tokens);
}

/// The law and its supports are those with which the expert tables were measured.
ExpertSpread power_law_spread(const ExpertShape& shape, double tokens) {
  const double mean_load = tokens * shape.top_k / shape.experts;
  const double range = mean_load <= 1 ? 200 : std::max(0.8 * tokens, 1.001);
  const double power = -shape.routing.exponent;
  const double mass = power_integral(power, 1, range);
  const double mean = power_integral(power + 1, 1, range) / mass;
  const double square = power_integral(power + 2, 1, range) / mass;
  // An expert whose share comes to a fraction of a token gets one with that chance.
  const double scale = mean_load / mean;
  const double one_token = std::clamp(1 / scale, 1.0, range);
  const double active =
      (scale * power_integral(power + 1, 1, one_token) + power_integral(power, one_token, range)) /
      mass;
  const double hottest = power_integral_limit(power, mass * shape.experts / (shape.experts + 1));
  return {active, std::max(0.0, square / (mean * mean) - 1), hottest / mean, false};
}

ExpertSpread counted_spread(const ExpertShape& shape, double tokens) {
  const std::vector<double>& counts = shape.routing.counts;
  const auto size = static_cast<double>(counts.size());
  const double mean = std::accumulate(counts.begin(), counts.end(), 0.0) / size;
  ExpertSpread spread;
  for (const double count : counts) {
    const double share = count / mean;
    spread.active += chance_of_any(share * shape.top_k / shape.experts, tokens) / size;
    spread.popularity += (share - 1) * (share - 1) / size;
    spread.hottest = std::max(spread.hottest, share);
  }
  return spread;
}

/// Experts' popularity follows a gamma law about as uneven as the power law above, whose support
/// jumps where an expert's mean load passes one token. The Laplace transform gives the chance of no
/// token, and Wilson and Hilferty's cube the largest value.
ExpertSpread popular_spread(const ExpertShape& shape, double tokens) {
  constexpr double power_law_variance = 1.4;
  const double variance = std::max(1e-6, power_law_variance * shape.routing.skew);
  const double each = static_cast<double>(shape.top_k) / shape.experts;
  // One token's picks are distinct, so it reaches exactly top_k experts.
  const double hazard = std::expm1(-variance * std::log1p(-std::min(each, 1 - 1e-9)));
  // A step of many tokens holds whole prompts, whose tokens choose alike. The variance then grows
  // as the power law's does, by a half for each factor of e. Models are trained to spread a
  // large batch, so it stays under the power law's however much a few tokens agree.
  const double lasting = std::min(shape.routing.skew, 0.7) *
                         (power_law_variance + std::max(0.0, std::log(tokens / 128)) / 2);
  const double root =
      1 - lasting / 9 + expected_largest_normal(shape.experts) * std::sqrt(lasting) / 3;
  return {tokens < 1 ? each * tokens : -std::expm1(-std::log1p(tokens * hazard) / variance),
          lasting, std::max(1.0, root * root * root)};
}

ExpertSpread spread_of(const ExpertShape& shape, double tokens) {
  const Routing& routing = shape.routing;
  if (routing.kind == Routing::Kind::power_law) return power_law_spread(shape, tokens);
  if (routing.kind == Routing::Kind::popular) return popular_spread(shape, tokens);
  if (routing.kind == Routing::Kind::counts &&
      std::ranges::any_of(routing.counts, [](double count) { return count > 0; })) {
    return counted_spread(shape, tokens);
  }
  return {.active = chance_of_any(static_cast<double>(shape.top_k) / shape.experts, tokens)};
}

/// Expected largest of the ranks' counts, which sum to a fixed total and each have this mean and
/// variance. Small counts lean right, as a Poisson's do (Cornish and Fisher's first term).
double expected_largest(double mean, double variance, double ranks, double normal, double lean) {
  if (ranks < 2 || variance <= 0) return mean;
  const double deviation = std::sqrt(variance * ranks / (ranks - 1));
  return mean + deviation * normal + lean * std::min(deviation, 1.0) * (normal * normal - 1) / 6;
}

/// Token-expert pairs on the busiest rank, where the average rank has `mean`.
double busiest_assignments(const ExpertShape& shape, const ExpertSpread& spread, double mean,
                           double normal) {
  const Routing& routing = shape.routing;
  const double ranks = shape.ep;
  const double local = shape.experts / ranks;
  const double elsewhere = 1 - 1 / ranks;
  // A token's experts are distinct, which narrows the spread of its picks over the ranks.
  const double distinct = 1 - (shape.top_k - 1.0) / std::max(shape.experts - 1, 1);
  const double noise = mean * distinct * (spread.sampled ? 1 : 1 - spread.active);
  const bool rebalanced = routing.rebalanced || routing.redundant > 0;
  const double lasting = rebalanced ? 0 : mean * mean * spread.popularity / local;
  // No placement helps with one expert that outweighs a rank's fair share. Copies do, and they go
  // to experts in proportion to their share. No expert gets a token twice.
  const double share = std::min(spread.hottest, static_cast<double>(shape.experts) / shape.top_k);
  const double copies = std::min(1 + routing.redundant * share / shape.experts, ranks);
  return std::max(expected_largest(mean, (noise + lasting) * elsewhere, ranks, normal, 1),
                  mean / local * share / copies);
}

}  // namespace

ExpertLoad busiest_rank_load(const ExpertShape& shape, double tokens) {
  if (tokens <= 0) return {};
  const Routing& routing = shape.routing;
  const double ranks = shape.ep;
  const double local = std::ceil((shape.experts + routing.redundant) / ranks);
  const double all = tokens * shape.top_k;
  const double most = tokens * std::min<double>(shape.top_k, local);
  const double mean = all * std::ceil(shape.experts / ranks) / shape.experts;
  const double fewest = std::min(all, 1.0);
  if (routing.kind == Routing::Kind::balanced) {
    const double assignments = std::max(mean, fewest);
    return {std::min(local, assignments), assignments};
  }

  const ExpertSpread spread = spread_of(shape, tokens);
  const double normal = expected_largest_normal(ranks);
  const double assignments =
      std::min(std::max(busiest_assignments(shape, spread, mean, normal), fewest), most);
  const double active = spread.active;
  const double busiest =
      expected_largest(local * active, local * active * (1 - active) * (1 - 1 / ranks), ranks,
                       normal, 1 - 2 * active);
  return {std::min({std::max(busiest, fewest), local, assignments}), assignments};
}

}  // namespace rackcast
