// The co-design guidelines, each as a rule that proposes concrete changes to a system.
#pragma once

#include "sim/study/shapes/layers.hpp"

namespace rackcast {

struct ShapeChange {
  std::string text;
  System system;
};

/// One departure from a guideline, and the ways to mend it. Simulation picks among them.
struct ShapeConcern {
  std::string layers;
  std::string problem;
  std::vector<ShapeChange> changes;
  /// The tiles already pay for the larger size, so it is worth telling even without a gain.
  bool free_capacity = false;
};

using ShapeConcerns = std::vector<ShapeConcern>;
/// Nothing where the guideline does not apply.
using ShapeCheck = std::optional<ShapeConcerns>;

struct Guideline {
  std::string_view name;
  std::string_view rule;
  /// `layers` have their shares of the run.
  ShapeCheck (*check)(const System& system, const LinearLayers& layers);
};

/// The seven of NVIDIA's "AI Model Co-Design" in its order, then sharding against the topology.
std::span<const Guideline> guidelines();

/// Those about the layout, for `guidelines`.
ShapeCheck check_expert_spread(const System& system, const LinearLayers& layers);
ShapeCheck check_attention_split(const System& system, const LinearLayers& layers);
ShapeCheck check_sharding(const System& system, const LinearLayers& layers);

}  // namespace rackcast
