// The caps on a purchase: the budget, the power cap and the power of a rack.
#pragma once

#include "sim/study/size/question.hpp"

namespace rackcast {

/// Where the rack is not the cluster's unit, the site's power for each rack decides. Whatever needs
/// a power that is unknown is unset.
struct Racking {
  std::optional<int> nodes_per_rack;
  std::optional<int> racks;
  std::optional<double> kw_per_rack;  ///< Of the fullest.
};

Racking racking_of(const Equipment& equipment, const YearlyCost& cost, const ClusterSpec& cluster,
                   const SizingOptions& options);

/// Which cap the equipment breaks; empty for none.
std::string broken_cap(const Equipment& equipment, const YearlyCost& cost,
                       const ClusterSpec& cluster, const SizingOptions& options);

/// Throws an InputError that names the missing price where a cap cannot be checked, or where an
/// estimate would stand in for quotes that alone cost more.
void require_checkable_caps(const Candidate& candidate, const YearlyCost& cost,
                            const SizingOptions& options);

}  // namespace rackcast
