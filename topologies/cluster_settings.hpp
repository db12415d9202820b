// The parts of a cluster's map that its loader and the readers of dumps share.
#pragma once

#include "base/settings.hpp"
#include "topologies/cluster_spec.hpp"

namespace rackcast {

/// A cluster's map, with its defaults filled in. Sets what the map cannot hold: the cluster's
/// `gpu`, `preset`, `unknown_gpu` and `notes`.
Value resolve_cluster(const Value& spec, ClusterSpec& cluster);

/// The map of the preset whose nodes carry this GPU.
std::optional<Value> usual_server(const Accelerator& gpu);

/// What a cluster has where it does not say.
const Value& cluster_defaults();
/// What topology dumps leave unsaid: the rates of links, and which part has which name.
const Value& dump_facts();

std::span<const std::string_view> cluster_keys();
const setting::Type<Bandwidth>& link_rate();
/// A list of whole numbers; the loader also takes one by itself.
setting::Type<std::vector<int>> int_list(int low, int high);
/// A list of two items.
Value pair_schema();
Value describe_branches(const std::vector<PcieBranch>& branches);

/// The row for the network between nodes. It is read after the NICs, which a graph plugs in.
Setting<ClusterSpec> scale_out_setting();

}  // namespace rackcast
