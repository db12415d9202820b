// A deployment after the loss of its most loaded nodes.
#pragma once

#include "base/text.hpp"
#include "sim/study/size/question.hpp"

namespace rackcast {

/// One for each pool: the scenario without the nodes that take the most replicas from that pool.
/// With no node down it is the scenario itself, once. Throws Infeasible.
std::vector<ScenarioSpec> with_nodes_down(const ScenarioSpec& scenario, int nodes_down);

/// The share of the time in which at most `down` of so many nodes are down. Each fails and is
/// repaired by itself, so their count is binomial.
double share_with_at_most(int down, int nodes, const Availability& availability);
/// The nodes whose loss each pool is to withstand: `sizing.nodes_down`, or as many more as the
/// availability asks. `deployment` has no spares yet. Throws Infeasible.
int nodes_down_for(const Deployment& deployment, const ClusterSpec& cluster,
                   const SizingOptions& options);
/// With the spares for those.
Deployment spared(const Deployment& deployment, const ClusterSpec& cluster,
                  const SizingOptions& options);

inline std::string nodes_down_text(int nodes) { return counted(nodes, "node") + " down"; }

}  // namespace rackcast
