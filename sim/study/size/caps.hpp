// The caps on a purchase: the budget, the power cap and the power of a rack.
#pragma once

#include "sim/study/size/question.hpp"

namespace rackcast {

struct Racking {
  int nodes_per_rack = 0;
  int racks = 0;
  std::optional<double> kw_per_rack;  ///< Of the fullest.
};

/// Where the rack is not the cluster's unit, the site's power for each rack decides. Nothing where
/// that needs a power that is unknown.
std::optional<Racking> racking_of(const Equipment& equipment, const YearlyCost& cost,
                                  const ClusterSpec& cluster, const SizingOptions& options);

/// Which cap the equipment breaks; empty for none.
std::string broken_cap(const Equipment& equipment, const YearlyCost& cost,
                       const ClusterSpec& cluster, const SizingOptions& options);

/// Throws an InputError that names the missing price where a cap cannot be checked, or where an
/// estimate would stand in for quotes that alone cost more.
void require_checkable_caps(const Candidate& candidate, const YearlyCost& cost,
                            const SizingOptions& options);

}  // namespace rackcast
