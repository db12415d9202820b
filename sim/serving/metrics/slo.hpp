// The service level: latency limits at percentiles, where they must hold, and the share of
// rejections.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/presets.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

enum class Metric : std::uint8_t { ttft, itl, tpot, e2e };
inline constexpr std::size_t metric_count = 4;

std::string_view name_of(Metric metric);

/// The classes whose requests a limit is on.
struct LimitScope {
  std::string owner;  ///< The class whose own limit it is; empty for one of the scenario's.
  std::vector<bool> classes;
  double share = 1;  ///< Of all requests, where that is known.
};

struct Limit {
  Metric metric = Metric::ttft;
  std::optional<double> percentile;  ///< 0 to 100; unset for the mean.
  Duration limit;
  bool implied = false;                     ///< The scenario does not state it.
  std::shared_ptr<const LimitScope> scope;  ///< Null where it is on all requests.

  bool covers(std::size_t request_class) const { return !scope || scope->classes[request_class]; }
  bool is_of_a_class() const { return scope && !scope->owner.empty(); }
  double request_share() const { return scope ? scope->share : 1; }
};

/// Whether a queue makes the metric grow.
constexpr bool includes_waiting(Metric metric) {
  return metric == Metric::ttft || metric == Metric::e2e;
}

/// "ttft p99", or "ttft p99 of chat"
std::string to_text(const Limit& limit);

struct Slo {
  static constexpr Duration whole{std::numeric_limits<double>::infinity()};
  static constexpr double usual_max_rejected = 0.01;

  std::vector<Limit> limits;
  std::optional<Duration> window;  ///< Unset: the load's own; see windows.hpp.
  /// Where it is stated, it alone judges the rejected requests. Otherwise they also count as
  /// infinitely slow in the percentiles.
  std::optional<double> max_rejected;

  double rejections_allowed() const { return max_rejected.value_or(usual_max_rejected); }
};

/// `spec` is null, the name of a preset, or a map such as {ttft: {p99: 2 s}}.
Slo load_slo(const Value& spec);
/// With the classes' own limits. A class that limits a metric is free of the scenario's limits on
/// it.
Slo with_class_limits(Slo slo, const Workload& workload);
/// Without those of classes, which the workload describes.
Value describe(const Slo& slo);
Value slo_schema();
EmbeddedFolder slo_presets();

}  // namespace rackcast
