// A deployment after the loss of its most loaded nodes.
#pragma once

#include "base/text.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

/// One for each pool: the scenario without the nodes that take the most replicas from that pool.
/// With no node down it is the scenario itself, once. Throws Infeasible.
std::vector<ScenarioSpec> with_nodes_down(const ScenarioSpec& scenario, int nodes_down);

inline std::string nodes_down_text(int nodes) { return counted(nodes, "node") + " down"; }

}  // namespace rackcast
