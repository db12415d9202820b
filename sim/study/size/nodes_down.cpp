#include "sim/study/size/nodes_down.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "sim/study/size/search/search.hpp"

namespace rackcast {

std::vector<ScenarioSpec> with_nodes_down(const ScenarioSpec& scenario, int nodes_down) {
  if (nodes_down == 0) return {scenario};
  const Plan plan = make_plan(scenario);
  std::vector<ScenarioSpec> failing(plan.pools.size(), scenario);
  for (std::size_t pool = 0; pool < plan.pools.size(); ++pool) {
    std::map<int, std::set<const ReplicaPlan*>> replicas_on;
    for (const ReplicaPlan& replica : plan.pools[pool].replicas) {
      for (const Group& stage : replica.gpus) {
        for (const int gpu : stage)
          replicas_on[plan.network->cluster().node_of(gpu)].insert(&replica);
      }
    }
    for (int down = 0; down < nodes_down; ++down) {
      const auto [node, lost] = *std::ranges::max_element(
          replicas_on, {}, [](const auto& entry) { return entry.second.size(); });
      if (lost.empty()) break;
      failing[pool].system.cluster.faults.push_back({.node = node});
      for (auto& [other, replicas] : replicas_on) {
        for (const ReplicaPlan* replica : lost) replicas.erase(replica);
      }
    }
  }
  return failing;
}

double share_with_at_most(int down, int nodes, const Availability& availability) {
  const double odds =
      availability.failures_per_year * availability.repair_time.value / (hours_per_year * 3600);
  if (odds == 0 || down >= nodes) return 1;
  // In logarithms, since the first term of a large fleet's sum is too small for a double.
  double log_term = -nodes * std::log1p(odds);
  double share = 0;
  for (int count = 0; count <= down; ++count) {
    share += std::exp(log_term);
    log_term += std::log(odds * (nodes - count) / (count + 1));
  }
  return share;
}

int nodes_down_for(const Deployment& deployment, const ClusterSpec& cluster,
                   const SizingOptions& options) {
  constexpr int most_down = 10'000;
  if (!options.availability) return options.nodes_down;
  const auto is_enough = [&](int down) {
    double share = 1;
    for (const PoolSpec& pool : with_spares(deployment, cluster, down).pools) {
      share *= share_with_at_most(down, ceil_div(pool.layout.total_gpus(), cluster.gpus_per_node),
                                  *options.availability);
    }
    return share >= options.availability->target;
  };
  const auto down = least_passing(options.nodes_down, most_down, options.nodes_down, is_enough);
  if (!down)
    throw Infeasible("no number of spares gives " + to_text(deployment) +
                     " the availability asked");
  return *down;
}

Deployment spared(const Deployment& deployment, const ClusterSpec& cluster,
                  const SizingOptions& options) {
  return with_spares(deployment, cluster, nodes_down_for(deployment, cluster, options));
}

}  // namespace rackcast
