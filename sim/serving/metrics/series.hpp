// A run through time, in a bounded number of equal steps. Neighbours merge as the run goes on.
#pragma once

#include <span>

#include "sim/serving/metrics/tally.hpp"

namespace rackcast {

/// What the servers hold at one moment.
struct Occupancy {
  double batch = 0;     ///< Decoding requests for each scheduler.
  double kv_share = 0;  ///< Their mean use of KV room.
  double fullest_kv_share = 0;
  double waiting = 0;  ///< Requests without a first token.

  void add(const Occupancy& other, double times = 1) {
    batch += other.batch * times;
    kv_share += other.kv_share * times;
    fullest_kv_share += other.fullest_kv_share * times;
    waiting += other.waiting * times;
  }
};

struct TimeStep {
  TimeStep();
  void merge(const TimeStep& other);
  /// Of the requests that arrived in it, and a sample of the gaps that ended in it; within 3%.
  const Histogram& latency(Metric metric) const {
    return latencies[static_cast<std::size_t>(metric)];
  }

  Duration length;
  std::int64_t arrivals = 0;
  std::int64_t output_tokens = 0;  ///< Of the requests that ended in it.
  Occupancy occupancy;             ///< Times the seconds for which it was held.
  std::array<Histogram, metric_count> latencies;
};

class TimeSeries {
 public:
  /// A run that is known to last `least_length` starts with steps that suit that.
  TimeSeries(std::size_t most_steps, Duration least_length);

  void add_arrival(Instant at) { ++step_at(at).arrivals; }
  void add_completion(const ServedRequest& request, Instant now);
  void add_gap(Duration gap, Instant now, std::int64_t streams) {
    // There is one for every step. A prime does not keep in step with the replicas.
    constexpr int kept_one_in = 13;
    if (++skipped_gaps_ < kept_one_in) return;
    skipped_gaps_ = 0;
    step_at(now).latencies[static_cast<std::size_t>(Metric::itl)].add(gap.value, streams);
  }
  /// The servers are looked at a few times a step.
  Instant next_look() const { return next_look_; }
  /// What they hold from the next look until `until`, at the least.
  void add_look(const Occupancy& occupancy, Instant until);

  Duration step() const { return step_; }
  /// Of the steps between these times from the run's start, each rounded to the nearest step's.
  TimeStep sum_of(Duration from, Duration to) const;

 private:
  std::size_t index_of(Instant at) const {
    return static_cast<std::size_t>(static_cast<double>(at.ns) * steps_per_ns_);
  }
  TimeStep& step_at(Instant at) {
    if (index_of(at) >= steps_.size()) reach(at);
    return steps_[index_of(at)];
  }
  void reach(Instant at);

  std::size_t most_steps_;
  Duration step_;
  double steps_per_ns_;
  std::vector<TimeStep> steps_;
  Instant next_look_;
  int skipped_gaps_ = 0;
};

}  // namespace rackcast
