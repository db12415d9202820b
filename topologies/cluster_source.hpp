// Gathers a cluster's settings from presets, files, topology dumps and overrides into one map.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "topologies/cluster_spec.hpp"

namespace rackcast {

struct ClusterSource {
  Value map;  ///< With the defaults filled in.
  Accelerator gpu;
  std::string preset;
  std::string unknown_gpu;  ///< Why `gpu` is only a stand-in, if it is.
  std::vector<std::string> notes;
};

ClusterSource resolve_cluster(const Value& spec);

/// The map of the preset whose nodes carry this GPU.
std::optional<Value> usual_server(const Accelerator& gpu);

/// What a cluster has where it does not say.
const Value& cluster_defaults();
/// What topology dumps leave unsaid: the rates of links, and which part has which name.
const Value& dump_facts();

/// Pieces of a cluster's map, as the loader reads them.
Value bandwidth_value(Bandwidth rate);
Value number_list(std::span<const int> numbers);
Value describe_branches(const std::vector<PcieBranch>& branches);

}  // namespace rackcast
