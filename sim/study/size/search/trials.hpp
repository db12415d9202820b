// Puts deployments before the judge, as cheaply as each question of a sizing allows.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "sim/study/size/search/stand_ins.hpp"

namespace rackcast {

/// One system under one load and SLO. Safe to share between threads.
class Trials {
 public:
  Trials(ScenarioSpec scenario, const TrialPolicy& policy, double load = 1);

  const ScenarioSpec& scenario() const { return scenario_; }
  const TrialPolicy& policy() const { return policy_; }
  const std::vector<std::uint64_t>& seeds() const { return seeds_; }
  int simulations() const { return simulations_; }
  const StandIns& stand_ins() const { return stand_ins_; }
  bool is_crowded() const { return stand_ins_.is_crowded(); }
  bool is_large() const { return stand_ins_.is_large(); }
  /// Whether its pools are tried one at a time before they are tried together.
  bool may_part(const Deployment& deployment) const;
  /// The least change of a count that is worth a trial: 1, except in a crowded question.
  int step_of(int count) const;
  /// With more, most replicas would serve nothing.
  int most_useful_replicas() const;

  /// On the first seed.
  ScenarioSpec scenario_for(const Deployment& deployment) const;

  Finding test(const Deployment& deployment, std::uint64_t seed, Rigour rigour) const;
  Finding glance(const Deployment& tried) const { return test(tried, seeds_[0], Rigour::glance); }
  /// The lenient finding, unless a small cell already fails.
  Finding screen(const Deployment& deployment) const;
  bool passes(const Deployment& deployment, Rigour rigour) const;
  /// Of one that does not pass.
  Finding first_miss(const Deployment& deployment, Rigour rigour) const;
  /// Whether one replica is so small a part of the pool that a cell can settle its count to within
  /// a step. A whole run then has to pass, but none has to show that fewer fail.
  bool is_counted_on_cells(const Deployment& deployment, std::size_t pool) const;
  /// Whether the first seed's run is so long that it stands for the others'.
  bool needs_one_seed(const Deployment& deployment, Rigour rigour) const;
  /// Whether it is too slow even for one request at a time.
  bool fails_when_idle(const Deployment& deployment) const;
  /// As `run` gives it. A trial's own run serves where it was the same.
  RunResult result_of(const Deployment& deployment, std::uint64_t seed) const;

 private:
  struct Known {
    Finding finding;
    std::shared_ptr<const std::pair<Plan, JudgedRun>> run;
  };

  bool settles(const Finding& known, Rigour rigour) const;
  Known simulate(const Deployment& deployment, std::uint64_t seed, Rigour rigour,
                 const StandIn& played) const;
  Finding recall(const Deployment& deployment, std::uint64_t seed, Rigour rigour,
                 Duration handover = {}) const;
  Finding test_apart(const Deployment& pair, std::uint64_t seed, Rigour rigour) const;

  ScenarioSpec scenario_;
  TrialPolicy policy_;
  StandIns stand_ins_;
  std::string name_;  ///< In the ledger.
  std::vector<std::uint64_t> seeds_;
  mutable std::atomic<int> simulations_ = 0;
  /// Every deployment meets the same requests, so the seed that failed last is tried first.
  mutable std::atomic<std::size_t> hardest_seed_ = 0;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Known> known_;
};

}  // namespace rackcast
