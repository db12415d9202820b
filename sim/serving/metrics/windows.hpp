// The stretches of time in each of which an SLO's limits must hold: the steps of a schedule, any
// ten minutes of a trace or a ramp, or what `slo.window` says.
#pragma once

#include <map>
#include <vector>

#include "base/math/histogram.hpp"
#include "sim/serving/metrics/slo.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

inline constexpr Duration usual_window = seconds(600);

/// The requests that arrived in a part of a window. Those of a load that repeats are pooled by
/// their place in its cycle.
struct WindowSlot {
  explicit WindowSlot(std::size_t limits);

  /// For each limit, as multiples of it: a bucket then ends exactly at the limit.
  std::vector<Histogram> ratios;
  std::vector<std::int64_t> rejected;  ///< Of the requests that each limit is on.
};
using WindowSlots = std::map<std::int64_t, WindowSlot>;

struct WindowFigure {
  Duration start;    ///< From that of the cycle, or of the run.
  double ratio = 0;  ///< Of the limit's statistic to the limit.
  double late_share = 0;
  Duration length;
};

/// The mean or a percentile of the sample and of so many more that are infinitely slow. The mean
/// leaves those out. Nothing where there is no request.
std::optional<double> statistic_of(const Histogram& sample, std::int64_t unserved,
                                   std::optional<double> percentile);

class Windows {
 public:
  Windows(const Slo& slo, const Workload& workload);

  bool is_whole() const { return width_ == Duration() && starts_.empty(); }
  std::int64_t slot_of(Instant at) const;

  /// The window in which the largest share is late for the `index`th limit. One with too few
  /// requests for the percentile is made longer. Nothing where all of the slots are one window.
  std::optional<WindowFigure> worst(const WindowSlots& slots, const Slo& slo,
                                    std::size_t index) const;

 private:
  using SlotRange = std::pair<std::int64_t, std::int64_t>;  ///< With both ends.

  void cut_schedule(const Workload& workload);
  std::vector<SlotRange> ranges_in(const WindowSlots& slots) const;
  /// A slot's number may go on into a later cycle.
  Duration start_of(std::int64_t slot) const;

  Duration cycle_;                ///< 0 where time does not wrap.
  double replayed_requests_ = 0;  ///< In a cycle whose laps are all alike.
  double least_beyond_ = 1;       ///< Requests that a window needs beyond the percentile.
  /// Slots are either all of one width, and a window is so many of them...
  Duration width_;
  std::int64_t window_slots_ = 0;
  /// ...or they follow a schedule.
  std::vector<Duration> starts_;
  std::vector<SlotRange> steps_;
};

}  // namespace rackcast
