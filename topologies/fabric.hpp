// The scale-out switches as a graph: their layout, distances for routing, and cuts.
#pragma once

#include <memory>
#include <vector>

#include "topologies/cluster.hpp"

namespace rackcast {

/// Adds the switches after all other devices and connects the NICs, which follow the GPUs.
void wire_fabric(const ClusterSpec& spec, int nodes, Wiring& wiring);

/// Holds only the links that are alive. Switches go by their device numbers.
class Fabric {
 public:
  static constexpr int unreachable = -1;

  Fabric(const Wiring& wiring, int first_switch);

  int first_switch() const { return first_switch_; }
  /// The hops from each switch to `device`, indexed from the first switch.
  std::vector<int> hops_to(int device) const;
  /// Leaves in `links` those from `device` that lie on a shortest path, by these `hops`.
  void next_links(int device, const std::vector<int>& hops, std::vector<int>& links) const;

 private:
  struct Graph;
  int first_switch_;
  std::shared_ptr<const Graph> graph_;
};

/// The most that the first half of the islands can send to the second at once (a maximum flow).
/// For a single island, the same between the halves of its GPUs.
Bandwidth bisection_bandwidth(const Cluster& cluster);

}  // namespace rackcast
