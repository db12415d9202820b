// Which GPUs serve which service at one load: the owned ones where they save the most, and added
// ones for the rest.
#pragma once

#include "sim/study/size/fleet/groups/layouts.hpp"

namespace rackcast {

/// A group of replicas while its year is being planned.
struct Allotment {
  std::size_t service = 0;
  GroupLayout layout;
  double load = 0;    ///< Its part, as a multiple of the service's stated load.
  Deployment needed;  ///< At its peak. This and the next have no spares.
  std::vector<Deployment> by_slot;

  const ClusterSpec& cluster() const { return layout.counts->scenario().system.cluster; }
  /// Adds those of the pools that are on owned GPUs, or on added ones, with their spares.
  void list_pools(const Deployment& deployment, bool owned, const SizingOptions& options,
                  std::vector<PoolSpec>& pools) const;
  int gpus(const Deployment& deployment, bool owned, const SizingOptions& options) const;
};

/// The GPUs that the pools take up side by side, the largest replicas first.
int footprint_of(std::vector<PoolSpec> pools, const ClusterSpec& cluster);

/// As much of the load as so many owned GPUs can carry; nothing where that is none.
std::optional<Allotment> on_owned_gpus(const GroupLayout& layout, double load, int gpus,
                                       const SizingOptions& options);

/// For every service without a deadline. Throws Infeasible.
std::vector<Allotment> allot(std::span<const ServiceLayouts> services, double load, int owned_gpus,
                             const SizingOptions& options);

}  // namespace rackcast
