// What a stretch of a run shows about the long run: whether its queue grows, whether its ramp is
// over, and how far its figures may be from those of another stretch.
#pragma once

#include <functional>

#include "sim/serving/metrics/metrics.hpp"
#include "sim/study/judge/verdict.hpp"

namespace rackcast {

/// A queue neither steady nor growing after so many requests is within about 1% of its capacity.
inline constexpr double longest_run = 400'000;

/// The last three quarters of the run before block `last`, or its last block if that is longer.
Stretch stretch_before(const Metrics& metrics, std::size_t last);

class StretchStats {
 public:
  /// `metrics` and `workload` must outlive this.
  StretchStats(const Metrics& metrics, const Workload& workload, Stretch stretch)
      : metrics_(metrics), workload_(workload), stretch_(stretch) {}

  double arrivals() const { return static_cast<double>(metrics_.added_in(stretch_).arrived); }
  /// The count and the sum of those recorded so far, in seconds.
  Moments latencies(Metric metric) const;
  /// Requests past their first token, at the stretch's end.
  double running() const;

  /// Whether the queue's least length has stayed at `most_waiting`, or has risen by more than so
  /// many standard deviations of a queue that is loaded to exactly its capacity.
  bool queue_rises(double deviations, std::int64_t most_waiting) const;
  /// Whether requests are served at one rate throughout, which a ramp-up or a cold cache prevents.
  bool service_is_level() const;
  /// Its later half, where that has several blocks.
  Stretch later_part() const;
  /// Requests served or rejected each second, in its later part.
  double service_rate() const;

  /// The rest need all of the stretch's requests to have finished.
  bool starts_after_ramp() const;
  /// Whether it is long compared with the time over which queue lengths are correlated.
  bool is_steady(Effort effort = Effort::verdict) const;

  enum class Certainty : std::uint8_t { close, met, missed };
  /// Whether another stretch would give the same verdict. `margin` is a factor on top of chance.
  Certainty certainty(const Verdict& verdict, double margin = 1) const;
  bool figures_are_precise() const;

 private:
  const ArrivalBlock& block(std::size_t index) const { return metrics_.blocks()[index]; }
  double noise_per_request() const;
  bool cache_is_changing(Stretch part) const;
  bool wait_is_rising() const;
  bool is_stationary(Moments ArrivalBlock::*samples, std::int64_t at_end) const;
  /// The standard error of a figure's logarithm, from its spread over the blocks.
  double error_of(const std::function<double(const Tally&)>& figure) const;

  const Metrics& metrics_;
  const Workload& workload_;
  Stretch stretch_;
};

/// Whether the share of rejections is further from the share allowed than chance explains.
bool rejections_are_clear(const Verdict& verdict, const Workload& workload);

}  // namespace rackcast
