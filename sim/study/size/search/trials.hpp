// Puts deployments before the judge, as cheaply as each question of a sizing allows. For a large
// fleet or a long day, a cell of the fleet at the load's peak stands in for all but the proof.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "sim/study/judge/cell.hpp"
#include "sim/study/size/question.hpp"
#include "sim/study/size/search/finding.hpp"

namespace rackcast {

/// How much evidence a pass needs, from the least to the most.
enum class Rigour : std::uint8_t {
  screen,     ///< The next, on a smaller cell.
  lenient,    ///< The next, but a close miss passes and a stand-in has less load. It rules out.
  glance,     ///< The shortest steady run on one seed.
  all_seeds,  ///< Each seed, until its verdict is clear or `sizing.max_requests` is reached.
  proof,      ///< Each seed, for as long as `run` takes to be sure. What is bought passes this.
};

/// What a prefill pool alone is held to, if its requests then take `handover` to be handed over.
Slo before_handover(Slo slo, Duration handover);

/// One system under one load and SLO. Safe to share between threads.
class Trials {
 public:
  Trials(ScenarioSpec scenario, const TrialPolicy& policy, double load = 1);

  const ScenarioSpec& scenario() const { return scenario_; }
  const TrialPolicy& policy() const { return policy_; }
  const std::vector<std::uint64_t>& seeds() const { return seeds_; }
  int simulations() const { return simulations_; }
  /// Whether so many requests are open at once that every run is long.
  bool is_crowded() const;
  /// Whether whole runs take long: the load is crowded, or a day with a peak.
  bool is_large() const { return peak_ || is_crowded(); }
  /// Whether its pools are tried one at a time before they are tried together.
  bool may_part(const Deployment& deployment) const;
  /// The least change of a count that is worth a trial: 1, except in a crowded question.
  int step_of(int count) const;
  /// With more, most replicas would serve nothing.
  int most_useful_replicas() const;

  /// On the first seed.
  ScenarioSpec scenario_for(const Deployment& deployment) const;
  /// A small cell at the load's peak, or a small question whole, and how long a glance runs it.
  std::pair<Cell, Patience> sample_of(const Deployment& deployment) const;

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
  /// What is simulated for a deployment. Trials with equal stand-ins share their findings.
  struct StandIn {
    bool at_peak = false;
    CellSize size;
    double share = 1;
    double load = 1;    ///< On top of its share.
    Duration handover;  ///< For which a prefill pool alone must leave time.

    Extent extent() const {
      return share < 1 ? Extent::cell : at_peak ? Extent::peak : Extent::whole;
    }
  };
  struct Known {
    Finding finding;
    std::shared_ptr<const std::pair<Plan, JudgedRun>> run;
  };

  Duration lifetime_in(const Deployment& deployment) const;
  double open_requests(const Deployment& deployment) const;
  StandIn stand_in(const Deployment& deployment, Rigour rigour) const;
  static Cell cell_for(ScenarioSpec scenario, const StandIn& stand_in);
  Patience patience_for(Rigour rigour) const;
  bool settles(const Finding& known, Rigour rigour) const;
  Known simulate(const Deployment& deployment, std::uint64_t seed, Rigour rigour,
                 const StandIn& played) const;
  Finding recall(const Deployment& deployment, std::uint64_t seed, Rigour rigour,
                 Duration handover = {}) const;
  Finding test_apart(const Deployment& pair, std::uint64_t seed, Rigour rigour) const;

  ScenarioSpec scenario_;
  std::optional<Workload> peak_;
  TrialPolicy policy_;
  std::string name_;  ///< In the ledger.
  std::vector<std::uint64_t> seeds_;
  mutable std::atomic<int> simulations_ = 0;
  /// Every deployment meets the same requests, so the seed that failed last is tried first.
  mutable std::atomic<std::size_t> hardest_seed_ = 0;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Known> known_;
};

}  // namespace rackcast
