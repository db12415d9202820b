// The ways to run one pool that `size` chooses among: layouts and batch limits, with their bounds.
#pragma once

#include <array>
#include <climits>

#include "sim/study/judge/replica_bounds.hpp"
#include "sim/study/size/question.hpp"

namespace rackcast {

struct PoolSetting {
  PoolSpec pool;  ///< With one replica.
  ReplicaBound bound;
  int least_replicas = 1;  ///< Fewer are ruled out, by the bound or by a simulation.
  bool fails_at_any_count = false;
  int probes = 0;
};

/// Layouts are bounded only once the search reaches their size.
class PoolSettings {
 public:
  /// Both must outlive this. `scenario` holds the load to be served.
  PoolSettings(const ScenarioSpec& scenario, const SearchSpace& space, bool is_large = false);

  /// The GPUs of the next layout; more than any cluster has once there is none.
  int next_size() const {
    return next_ < layouts_.size() ? layouts_[next_].replica_gpus() : INT_MAX;
  }
  /// Takes in every layout of up to so many GPUs.
  void widen(int replica_gpus);
  /// Larger replicas are tried only where none up to this size will do.
  int usual_size() const;

  /// A pool that the user has laid out, with the exchange that the search would give it.
  PoolSpec with_exchange(PoolSpec pool) const;

  std::vector<PoolSetting>& of(Phase phase) { return settings_[static_cast<std::size_t>(phase)]; }

  const Demand demand;
  int fitting_layouts = 0;
  int smallest_fit = 0;  ///< The GPUs of the smallest layout that holds the model; 0 for none yet.
  /// Why the first layout that was refused outright cannot run. One without context parallelism,
  /// which a user would have expected to run, comes before the others.
  std::string refusal;
  bool refuses_plain_layout = false;

 private:
  /// False where the pool lacks the memory or would not start. `why_not` keeps the first refusal.
  bool make_startable(PoolSpec& pool, std::string& why_not) const;
  /// With each of the batch limits. Throws Infeasible for an obstacle other than those two.
  std::vector<PoolSetting> settings_for(const PoolSpec& plain, std::string& why_not) const;
  std::vector<PoolSetting> with_best_exchange(const PoolSpec& plain, std::string& why_not) const;

  const ScenarioSpec& scenario_;
  const SearchSpace& space_;
  const bool is_large_;
  const RequestLengths lengths_;
  const std::int64_t needed_context_;
  std::vector<Layout> layouts_;
  std::size_t next_ = 0;
  std::array<std::vector<PoolSetting>, 3> settings_;
};

}  // namespace rackcast
