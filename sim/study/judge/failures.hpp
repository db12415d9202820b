// A run in which nodes fail, and what each failure does to the service.
#pragma once

#include "sim/study/judge/steady_run.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

struct FailureEffect {
  Failure failure;
  FailureOutcome outcome;
  /// Output tokens a second before it, and in the worst stretch until the replicas are back.
  std::optional<double> throughput_before;
  std::optional<double> lowest_throughput;
  std::optional<Duration> ttft_before;  ///< Means, likewise.
  std::optional<Duration> worst_ttft;
  /// Until the replicas are back and the backlog has gone. Unset where the run ends first.
  std::optional<Duration> recovery;

  /// The share of the throughput that is lost at the worst.
  std::optional<double> dip() const;
};

/// The cluster once its failures are over: those that never end are dead nodes.
ScenarioSpec after_failures(ScenarioSpec scenario);

/// The scenario with the length and the windows that show its failures, if it states none. The run
/// goes on so many `times` the longest outage beyond the last. Throws InputError for a failure that
/// cannot happen.
ScenarioSpec spanning_failures(ScenarioSpec scenario, const Plan& plan, double times);
/// The series of such a run has steps of under two seconds for each hour that it lasts.
inline constexpr std::size_t failure_series_steps = 4096;

/// Throws InputError for a failure that came after the run's end.
std::vector<FailureEffect> failure_effects(const ClusterSpec& cluster, const RunOutcome& outcome);

}  // namespace rackcast
