// Usage that was summed over spans of time, as requests with the same totals.
#pragma once

#include "sim/workload/traces/records/sorter.hpp"
#include "sim/workload/traces/usage.hpp"

namespace rackcast::traces {

struct Bucket {
  TraceRow row;               ///< Its start, session and class.
  std::int64_t width_ns = 0;  ///< 0 where the log does not say.
  std::int64_t requests = 0;
  Usage usage;
};

class Buckets {
 public:
  /// `options` must outlive this.
  explicit Buckets(const TraceOptions& options) : options_(options) {}

  /// Nothing for the record of a single request. Refuses one that may be either.
  std::optional<std::int64_t> requests_summed_in(const Record& record) const;
  void add(const Record& record, const Bucket& bucket);
  /// For each record that was taken as a single request.
  void note_single(const Record& record, std::int64_t start_ns, Clock& clock);
  /// Refuses single requests that all span the same whole minutes, as sums do.
  void conclude() const;
  bool empty() const { return buckets_.empty(); }
  /// Gives each request about its bucket's mean lengths, and a random time in it. The widest bucket
  /// is the trace's tick.
  void expand(Trace& trace, const ClockFacts& clock, Sorter& sorter);

 private:
  const TraceOptions& options_;
  std::vector<Bucket> buckets_;
  std::int64_t requests_ = 0;
  std::int64_t singles_ = 0;
  std::int64_t common_span_ns_ = 0;
  Place first_span_;
};

void check_summed_requests(const Place& place, double requests);

}  // namespace rackcast::traces
