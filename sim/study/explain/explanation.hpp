// Where a run's requests spent their time, when it went worst, and why a limit is missed.
#pragma once

#include "sim/study/judge/steady_run.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

/// Those that belong to one request.
inline constexpr std::array request_metrics{Metric::ttft, Metric::tpot, Metric::e2e};
inline constexpr double tail_share = 0.01;

/// "the queue", "their own prefill"
std::string_view words_for(Delay part);
/// "time to first token"
std::string_view words_for(Metric metric);

struct LatencyParts {
  Metric metric = Metric::ttft;
  Delays mean;
  Delays slowest;  ///< The mean of the `tail_share` that are slowest in this metric.
};

struct Cause {
  Metric metric = Metric::ttft;
  Delay part = Delay::queue;
  Delays late;       ///< The parts of the late requests' time.
  double ratio = 1;  ///< Of the figure to its limit.
  std::string text;

  double share_of(Delay one) const { return late[one] > Duration() ? late[one] / late.total() : 0; }
};

/// One for a queue that grows and one for each other limit that slowness misses, in the order of
/// `reasons_of`.
/// The metrics explain.
std::vector<Cause> causes_of(const Metrics& metrics, const Verdict& verdict);

inline constexpr std::array series_percentiles{50, 90, 99};

struct SeriesPoint {
  Duration start;
  double requests_per_s = 0;

  Occupancy occupancy;
  /// Of the requests that arrived, at `series_percentiles`. Empty where none has the metric.
  std::vector<Duration> ttft;
  std::vector<Duration> tpot;
};

struct WorstWindow {
  Duration start;
  Duration end;
  Metric metric = Metric::ttft;
  bool is_judged = false;  ///< It is one of the SLO's windows, and not just a tenth of the run.
};

struct Explanation {
  std::vector<LatencyParts> parts;  ///< For each metric that some request has.
  std::vector<Cause> causes;
  Duration step;
  std::vector<SeriesPoint> series;
  std::optional<WorstWindow> worst;
  /// Ten equal parts of the measured time, whose spread shows the noise in its figures. Empty where
  /// the requests came too nearly at once.
  std::vector<TimeStep> tenths;
};

/// The metrics explain.
Explanation explain(const Workload& workload, const Metrics& metrics, const Verdict& verdict);
/// Adds `tail`, `latency_parts`, `series` and `tenths` to a result's fields.
void add_fields(const Explanation& explanation, Value& fields);

}  // namespace rackcast
