// The record of a run. It is kept in blocks by arrival, so that its ramp-up can be left out.
#pragma once

#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "sim/serving/delays/delay_tally.hpp"
#include "sim/serving/metrics/request_log.hpp"
#include "sim/serving/metrics/series.hpp"
#include "sim/serving/metrics/tally.hpp"
#include "sim/serving/sequence.hpp"

namespace rackcast {

/// Totals from the start of the run, the warm-up included.
struct Counters : RequestCounts {
  std::int64_t arrived = 0;
  std::int64_t first_tokens = 0;
  std::int64_t preemptions = 0;
  std::int64_t steps = 0;

  std::int64_t open() const { return arrived - rejected() - completed; }
  /// Those that have no first token yet.
  std::int64_t waiting() const { return arrived - rejected() - first_tokens; }
};

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) { *this += {1, value, value * value}; }
  Moments& operator+=(const Moments& other) {
    return *this = {count + other.count, sum + other.sum, squares + other.squares};
  }
  double mean() const { return count > 0 ? sum / count : 0; }
  double variance() const { return count > 0 ? squares / count - mean() * mean() : 0; }
};

/// The requests that arrive in a part of the run. A block is a whole number of the load's cycles,
/// and from the eighth on there are four to each doubling of the run's length.
struct ArrivalBlock {
  double position = 0;  ///< Of its start, in requests at the stated load.
  Instant start;
  Counters before;  ///< The totals at its start.
  Tally tally;
  std::int64_t unfinished = 0;
  std::int64_t least_waiting = std::numeric_limits<std::int64_t>::max();
  /// Requests in the servers, sampled at each arrival, or once a cycle if the load has one.
  Moments open;
  Moments waiting;
  DelayTally delays;
};

/// The blocks from `first` up to, but not including, `last`. Block `last` must have begun.
struct Stretch {
  std::size_t first = 0;
  std::size_t last = 0;

  std::size_t size() const { return last - first; }
  std::size_t middle() const { return (first + last) / 2; }
};

/// Requests and tokens a second.
struct Throughput {
  double requests = 0;
  double input_tokens = 0;
  double output_tokens = 0;
  double within_limits = 0;
};

class Metrics {
 public:
  /// A run without end has blocks of about `block_requests` at first.
  Metrics(const Slo& slo, const Workload& workload, bool keep_records, double block_requests,
          std::size_t series_steps = 0);

  /// Sets whether the sequence is measured, and its block.
  void add_arrival(Sequence& sequence, Instant now);
  void add_rejection(const Sequence& sequence, Rejection reason);
  void add_first_token(Sequence& sequence, Instant now) {
    sequence.generated = 1;
    sequence.first_token = sequence.last_chunk = now;
    if (explains_) sequence.account->get_first_token(now);
    ++counters_.first_tokens;
  }
  void take_back_first_token() { --counters_.first_tokens; }
  void add_preemption() { ++counters_.preemptions; }
  void add_steps(int count) { counters_.steps += count; }
  void add_completion(const Sequence& sequence, Instant now);
  /// So many measured `streams` each waited `gap` for the chunk that they got at `now`.
  void add_gap(Duration gap, Instant now, std::int64_t streams = 1) {
    blocks_.back().tally.add_gap(gap, streams, now, level_);
    if (explains_) series.add_gap(gap, now, streams);
  }
  /// No more requests come. An empty block marks the end of the others.
  void end_arrivals(Instant now) { begin_block(static_cast<double>(counters_.arrived), now); }

  /// Takes the figures over all measured requests, from the first arrival to the last completion.
  void measure_all();
  /// Takes them over the requests that arrived in the stretch, and forgets the others.
  void measure(Stretch stretch);

  const ServiceLevel& level() const { return level_; }
  /// Whether it keeps the series and the delays.
  bool explains() const { return explains_; }
  const std::deque<ArrivalBlock>& blocks() const { return blocks_; }
  const Counters& counters() const { return counters_; }
  Tally tally_of(Stretch stretch) const;
  /// What the counters gained, and the time that passed, while the stretch's requests arrived.
  Counters added_in(Stretch stretch) const;
  Duration length_of(Stretch stretch) const {
    return blocks_[stretch.last].start - blocks_[stretch.first].start;
  }
  /// Of the requests that were completed while the stretch's own arrived.
  Throughput completions_in(Stretch stretch) const;
  /// Whether a block has begun or finished, or many requests have, since this was last asked.
  bool take_progress() { return std::exchange(progressed_, false); }

  /// The figures, once they are taken.
  Tally measured;
  Counters requests;
  Duration span;
  Throughput throughput;
  DelayTally delays;
  TimeSeries series;
  /// When the measured requests arrived, from the run's start.
  Duration arrivals_from;
  Duration arrivals_to;
  Duration shown_until;    ///< The series is whole up to here.
  double stretch_end = 0;  ///< The position at which a measured stretch ends.
  RequestLog records;
  std::vector<std::string> class_names;

 private:
  void begin_block(double position, Instant now);
  double edge(std::size_t block) const;
  void take_tallies(Stretch stretch);
  void finish(const Sequence& sequence, bool was_rejected, Instant now);

  ServiceLevel level_;
  bool keep_records_;
  bool explains_;
  std::int64_t warmup_requests_;
  std::int64_t lap_requests_ = 0;  ///< Where each lap of a trace has a warm-up of its own.
  double rate_ = 0;                ///< 0 where a request's position is its number.
  double period_ = 0;              ///< Between the samples of a load with a cycle.
  double offset_ = 0;              ///< The position from which blocks are counted in units.
  double unit_ = 0;                ///< The size of the first blocks, in requests.
  double next_edge_ = 0;
  double next_sample_ = 0;
  std::deque<ArrivalBlock> blocks_;
  Counters counters_;
  bool progressed_ = false;
  Instant first_arrival_ = never;
  Instant last_arrival_;
  Instant last_completion_;
};

}  // namespace rackcast
