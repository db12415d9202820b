// A scenario's `sizing` map: what is searched, how hard it is tested, and the margins and caps.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/plan/deployment.hpp"
#include "sim/study/size/money/prices.hpp"

namespace rackcast {

class Ledger;

/// An empty list stands for the usual choices.
struct SearchSpace : DegreeChoices {
  std::vector<int> max_batch_tokens;
  std::vector<int> max_batch_size;
  std::vector<int> pools{1, 2};
  std::optional<int> replica_gpus;
  int most_gpus = 100'000;
  std::vector<RouterKind> routers;
  std::map<std::string, std::vector<Bytes>> tier_sizes;  ///< By the tier's name.
  /// Where it is set, only deployments with a pool that it accepts are tried.
  std::function<bool(const PoolSpec&)> is_wanted;
  /// Where it is set, it is told of each deployment that is the best so far.
  std::function<void(const Deployment&)> on_best;

  bool has_pools(int count) const { return std::ranges::count(pools, count) > 0; }
  int most_gpus_on(const ClusterSpec& cluster) const {
    return cluster.nodes ? std::min(most_gpus, *cluster.nodes * cluster.gpus_per_node) : most_gpus;
  }
};

/// How hard a deployment is tested.
struct TrialPolicy {
  std::optional<int> seeds;                   ///< Unset: three, or one whose run is long.
  std::optional<std::int64_t> most_requests;  ///< In a run of the search.
  int nodes_down = 0;                         ///< In every run.
  bool has_cells = true;                      ///< They may stand in for a fleet.
  bool fails_pools_together = false;  ///< So many are down in each pool at once, not in turn.
  double glance_load = 1;  ///< A factor on the glances at cells, to match them to a proof.
  int count_steps = 128;   ///< A crowded question's counts are found to within one part in so many.
  std::shared_ptr<Ledger> ledger;  ///< May be null.

  TrialPolicy on_one_seed() const {
    TrialPolicy policy = *this;
    policy.seeds = 1;
    return policy;
  }
};

struct Burst {
  double rent_per_gpu_hour = 0;
  std::optional<Duration> start_time;  ///< Unset: the engine's own.
};

struct Availability {
  double target = 0;  ///< The share of the time in which the spares cover the nodes that are down.
  double failures_per_year = 0;  ///< Of one node, while it is up.
  Duration repair_time;
};

struct SizingOptions {
  SearchSpace space;
  TrialPolicy policy;
  double growth = 0;  ///< Shares of the load.
  double headroom = 0;
  std::vector<double> years;  ///< A plan's growth in each year, of which `growth` is the highest.
  double discount_rate = 0;
  std::optional<Burst> burst;
  bool reassign = false;
  double quality = 0.99;  ///< The share of the model's scores that a bid must keep, as in MLPerf.
  std::optional<Availability> availability;
  std::string currency{dollars_code};
  int nodes_down = 0;
  double utilisation = 1;           ///< The year's mean load over the stated one.
  std::optional<bool> whole_racks;  ///< Unset: where they are bought, not where they are rented.
  std::optional<double> rack_kw;    ///< What the site gives each rack.
  std::optional<double> budget;
  std::optional<double> yearly_budget;
  std::optional<double> power_cap_kw;
  Place place;  ///< Of the `sizing` map.

  double planned_load() const { return (1 + growth) * (1 + headroom); }
  /// For the present cluster: nothing is bought, and with no spares every trial has nodes down.
  SizingOptions for_present() const {
    SizingOptions options = *this;
    options.budget.reset();
    options.policy.nodes_down = nodes_down;
    return options;
  }
};

/// `sizing` may be null.
SizingOptions load_sizing_options(const Value& sizing);
Value sizing_schema();

}  // namespace rackcast
