// The flows that each algorithm sends, routed over the cluster.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "comm/operation.hpp"
#include "topologies/router.hpp"

namespace rackcast {

/// A group's GPUs, island by island.
using Islands = std::vector<Group>;

/// Of the sibling that spreads widest.
struct GroupShape {
  int ranks = 1;
  int islands = 1;
  int per_island = 1;  ///< In its fullest island.
  int nodes = 1;
  int siblings = 1;
  bool all_linked = true;  ///< Every island's GPUs share a scale-up domain.
  int saved_hops = 0;      ///< By rings along a torus's axes, beside one ring through all.
};

using ByTier = std::array<double, tier_count>;

/// A collective's flows move in step, so max-min sharing weighted by their sizes ends them all
/// when the busiest link has carried its load.
struct Pattern : RoutedFlows {
  ByTier busiest{};  ///< Seconds for each unit of the message, at datasheet rates.

  double seconds_per_unit(const ByTier& efficiency) const;
};

/// Sibling groups that run at once.
class GroupSet {
 public:
  /// Throws Infeasible where a group holds a dead GPU.
  GroupSet(const Cluster& cluster, const std::vector<Group>& siblings);

  const Cluster& cluster() const { return cluster_; }
  const GroupShape& shape() const { return shape_; }
  /// `send` adds one group's flows, given its GPUs in rank order and by island.
  Pattern route(const std::function<void(const Group&, const Islands&, Router&)>& send) const;

  /// Each rank passes on all shards but one, over as many rails as its island offers.
  Pattern ring() const;
  /// Chains inside the islands under a double binary tree of them, up and then down.
  Pattern tree() const;
  /// Reduction inside each island's switch, under the same tree.
  Pattern switch_reduction() const;
  /// Each rank sends every other its shard.
  Pattern all_pairs() const;
  /// Each rank sends the whole message to the next.
  Pattern shift() const;

 private:
  const Cluster& cluster_;
  std::vector<std::pair<Group, Islands>> groups_;
  GroupShape shape_;
};

/// Refuses groups whose all-to-all would have too many flows to route.
void check_pair_count(const GroupShape& shape);

}  // namespace rackcast
