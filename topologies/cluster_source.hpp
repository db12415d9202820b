// Gathers a cluster's settings from presets, files, topology dumps and overrides into one map.
#pragma once

#include "topologies/cluster_spec.hpp"

namespace rackcast {

/// The map, with its defaults filled in. Sets what the map cannot hold: the cluster's `gpu`,
/// `preset`, `unknown_gpu` and `notes`.
Value resolve_cluster(const Value& spec, ClusterSpec& cluster);

/// The map of the preset whose nodes carry this GPU.
std::optional<Value> usual_server(const Accelerator& gpu);

/// What a cluster has where it does not say.
const Value& cluster_defaults();
/// What topology dumps leave unsaid: the rates of links, and which part has which name.
const Value& dump_facts();

}  // namespace rackcast
