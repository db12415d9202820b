// The most requests a second that a deployment serves when it never lacks work. It settles whether
// a load is kept up with much sooner than a run of that load does.
#pragma once

#include <map>
#include <mutex>

#include "sim/serving/metrics/metrics.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

struct Capacity {
  double rate = 0;
  double error = 0;               ///< A standard error, as a share.
  bool may_be_past_peak = false;  ///< Fewer clients might have been served faster.
};

/// Serves one judgement, or the points of a sweep that differ only in load, seed or SLO. It changes
/// no result.
class CapacityMemo {
 public:
  /// The capacity with so many busy clients. Each level simulates four times the requests of the
  /// one before. `scenario` must be as its document describes it.
  Capacity at(const ScenarioSpec& scenario, const Plan& plan, double clients, int level);

 private:
  std::mutex mutex_;
  std::map<std::string, Capacity> known_;
};

/// Whether the rate is above what the steps' costs allow, even if traffic were perfectly even.
bool exceeds_every_bound(const ScenarioSpec& scenario, const Plan& plan);

/// The throughput of a whole trace's run, if it had a backlog throughout and could do no better.
std::optional<double> capacity_shown_by(const Metrics& run, const Workload& load, const Plan& plan);
/// Requests a second, of an open loop without sessions. A large fleet's is measured on a cell.
double fleet_capacity(const ScenarioSpec& scenario, const Plan& plan, CapacityMemo& memo);

/// Whether an open loop is kept up with; nothing where only a run of that load can tell, or where
/// the capacity would take long to measure and over `affordable_requests`.
std::optional<bool> keeps_up(const ScenarioSpec& scenario, const Plan& plan, CapacityMemo& memo,
                             double affordable_requests);

}  // namespace rackcast
