// Puts deployments before the judge, as cheaply as each question of a sizing allows, and finds how
// few replicas or how much load still pass.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "sim/study/run_result.hpp"
#include "sim/study/size/question.hpp"
#include "sim/study/size/search/least_passing.hpp"

namespace rackcast {

/// What the trial of one deployment on one seed showed.
struct Finding {
  bool met = false;
  bool fails_at_any_count = false;
  std::string reason;  ///< Where it is not met.
  Verdict verdict;
  std::int64_t requests = 0;

  bool is_close() const { return verdict.holds_up_to == Effort::glance; }
  bool may_be_met() const { return met || is_close(); }
};

/// How much evidence a pass needs, from the least to the most.
enum class Rigour : std::uint8_t {
  glance,     ///< The shortest steady run on one seed.
  lenient,    ///< The same, but a close miss passes. It is used to rule deployments out.
  all_seeds,  ///< Each seed, until its verdict is clear or `sizing.max_requests` is reached.
  proof,      ///< Each seed, for as long as `run` takes to be sure. What is bought passes this.
};

/// One system under one load and SLO. Safe to share between threads.
class Trials {
 public:
  Trials(ScenarioSpec scenario, const TrialPolicy& policy, double load = 1);

  const ScenarioSpec& scenario() const { return scenario_; }
  const TrialPolicy& policy() const { return policy_; }
  const std::vector<std::uint64_t>& seeds() const { return seeds_; }
  int simulations() const { return simulations_; }
  /// With more, most replicas would serve nothing.
  int most_useful_replicas() const;

  /// On the first seed.
  ScenarioSpec scenario_for(const Deployment& deployment) const;
  Finding test(const Deployment& deployment, std::uint64_t seed, Rigour rigour) const;
  Finding glance(const Deployment& tried) const { return test(tried, seeds_[0], Rigour::glance); }
  bool fails(const Deployment& tried, std::uint64_t seed) const {
    return !test(tried, seed, Rigour::proof).met;
  }
  bool passes(const Deployment& deployment, Rigour rigour) const;
  /// A glance, unless a small copy of a large pool already fails at a lighter load.
  Finding screen(const Deployment& deployment) const;
  /// Whether it is too slow even for one request at a time.
  bool fails_when_idle(const Deployment& deployment) const;

 private:
  Finding simulate(const ScenarioSpec& scenario, Rigour rigour, int nodes_down) const;

  ScenarioSpec scenario_;
  TrialPolicy policy_;
  std::vector<std::uint64_t> seeds_;
  mutable std::atomic<int> simulations_ = 0;
  /// Every deployment meets the same requests, so the seed that failed last is tried first.
  mutable std::atomic<std::size_t> hardest_seed_ = 0;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Finding> findings_;
};

int gpus_of(const Deployment& deployment);
/// "4 replicas of tp 2", or both pools.
std::string to_text(const Deployment& deployment);
Deployment with_replicas(Deployment deployment, std::size_t pool, int replicas);
/// The largest pool gets `replicas`, and the other keeps its proportion, rounded up.
Deployment scaled_to(Deployment deployment, int replicas);
int most_replicas(const Deployment& deployment);

/// Takes replicas from a deployment that passes until one fewer in either pool fails.
Deployment trimmed(const Trials& trials, Deployment deployment, Rigour rigour);
/// Scaled to the least count that passes, which is expected at `scale` times the present.
std::optional<Deployment> least_scaled(const Deployment& deployment, double scale,
                                       const std::function<bool(int)>& passes);
/// The same layouts with the fewest replicas that pass, expected at `scale` times the present.
std::optional<Deployment> resized(const Trials& trials, const Deployment& deployment, double scale,
                                  Rigour rigour);

/// Loads are tried in steps of this factor.
inline constexpr double load_step = 1.02;
/// The highest multiple of the scenario's load that the deployment sustains, expected at `guess`.
/// Nothing where it sustains none, or the workload has no rate or clients to scale.
std::optional<double> highest_load(const ScenarioSpec& scenario, const TrialPolicy& policy,
                                   const Deployment& deployment, double guess, Rigour rigour);

}  // namespace rackcast
