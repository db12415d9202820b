// Usage that was summed over spans of time, as requests with the same totals.
#pragma once

#include <vector>

#include "sim/workload/traces/sorter.hpp"
#include "sim/workload/traces/usage.hpp"

namespace rackcast::traces {

/// Each takes room in a temporary file, which a few rows of sums could otherwise fill.
inline constexpr std::int64_t most_summed_requests = 100'000'000;

struct Bucket {
  TraceRow row;               ///< Its start, session and class.
  std::int64_t width_ns = 0;  ///< 0 where the log does not say.
  std::int64_t requests = 0;
  Usage usage;
};

class Buckets {
 public:
  void add(const Record& record, const Bucket& bucket);
  bool empty() const { return buckets_.empty(); }
  /// Gives each request about its bucket's mean lengths, and a random time in it. Returns the
  /// widest.
  Tick expand(const TraceOptions& options, const ClockFacts* clock, Sorter& sorter);

 private:
  std::vector<Bucket> buckets_;
  std::int64_t requests_ = 0;
};

void check_summed_requests(const Place& place, double requests);

}  // namespace rackcast::traces
