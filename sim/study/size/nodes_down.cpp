#include "sim/study/size/nodes_down.hpp"

#include <algorithm>
#include <map>
#include <set>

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

}  // namespace rackcast
