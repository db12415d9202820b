// A run of a load without end, which stops once it has shown its steady state or that it has none.
#pragma once

#include "sim/serving/outcome.hpp"
#include "sim/study/judge/verdict.hpp"

namespace rackcast {

/// When a run without a stated length may stop.
struct Patience {
  Effort effort = Effort::figures;
  /// Stops at the first plain miss, without finding out whether the queue grows.
  bool stops_at_a_miss = false;
  std::optional<std::int64_t> most_requests;
  /// Where this is set, that cap waits until the ramp is over, and for so many times the requests
  /// that are running.
  int least_lifetimes = 0;
  /// Leaves out the slowest requests in a thousand, where no limit is on so far a tail.
  bool leaves_stragglers = false;
  bool needs_latencies = false;  ///< Where the queue grows, it is then served to its end.
  /// The `stretch_end` of a longer run of the same load, so that the same requests are measured.
  std::optional<double> stretch_end;
};

struct JudgedRun {
  RunOutcome outcome;
  Verdict verdict;
};

/// `workload` is `until_steady`. The figures are those of the steady stretch. Where the queue grows
/// they are those of the whole run, with the throughput that was reached.
JudgedRun run_until_steady(const Plan& plan, const Workload& workload, SimulationOptions options,
                           const Patience& patience);

}  // namespace rackcast
