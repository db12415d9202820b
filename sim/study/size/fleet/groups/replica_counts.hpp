// One service in one layout on one kind of GPU: the replicas that each load needs.
#pragma once

#include "sim/study/size/search/search.hpp"

namespace rackcast {

/// Loads are multiples of the scenario's. An answer does not depend on what was asked before it,
/// so threads and candidates may share one.
class ReplicaCounts {
 public:
  struct Known {
    Deployment deployment;  ///< About the least for `load`.
    double load = 1;
    bool is_judged = false;  ///< It is the answer for that load.
  };

  ReplicaCounts(ScenarioSpec scenario, TrialPolicy policy, Known known,
                Rigour rigour = Rigour::proof)
      : scenario_(std::move(scenario)),
        policy_(std::move(policy)),
        known_(std::move(known)),
        rigour_(rigour) {}

  const ScenarioSpec& scenario() const { return scenario_; }
  const TrialPolicy& policy() const { return policy_; }
  const Known& known() const { return known_; }
  Rigour rigour() const { return rigour_; }
  /// A pool's GPUs for each multiple of the load, roughly.
  double gpus_per_load(std::size_t pool) const {
    return known_.deployment.pools[pool].layout.total_gpus() / known_.load;
  }

  /// The fewest that pass; nothing where no count does.
  std::optional<Deployment> at(double load) const { return counted_at(load, rigour_); }
  /// For the many loads of a day: between the counts at the two nearest of a few loads, rounded up.
  std::optional<Deployment> about(double load) const;
  /// The highest load that these replicas pass.
  std::optional<double> carried_by(const Deployment& deployment) const;
  /// The same service with steps `slower` times as long, judged at a glance.
  std::shared_ptr<const ReplicaCounts> glanced(double slower) const;

 private:
  std::optional<Deployment> counted_at(double load, Rigour rigour) const;

  ScenarioSpec scenario_;
  TrialPolicy policy_;
  Known known_;
  Rigour rigour_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<double, Rigour>, std::optional<Deployment>> counts_;
  mutable std::map<std::string, std::optional<double>> loads_;
};

}  // namespace rackcast
