// What the ranks find together, and whether it can be calibrated as one cluster.
#pragma once

#include "calibrate/plan/layout.hpp"
#include "comm/bench/team.hpp"
#include "kernels/bench/device.hpp"

namespace rackcast::bench {

/// The GPU preset of this name and SM count; empty where there is none.
std::string gpu_preset_of(const DeviceInfo& device);
/// That preset, or else the device's name in lower case with hyphens.
std::string gpu_label(const DeviceInfo& device);

struct Discovery {
  Layout layout;
  DeviceInfo device;
  std::vector<GemmType> types;
  std::vector<Value> inventories;  ///< By rank, from `inventory_of`.
};

/// Collective. What a plan depends on is the same in every rank's result: rank 0's types and cache,
/// and the least usable memory.
Discovery discover_cluster(const Team& world, const Layout& layout, const DeviceInfo& device,
                           const Value& inventory);

/// Throws an InputError where two ranks have one GPU, the GPUs differ in kind, a rank that uses the
/// network has one core, or `nodes_per_domain` would.
void require_sound_job(const Discovery& found);
/// By the fabric's ids; unset where the GPUs have none. Throws an InputError unless each domain's
/// hosts are adjacent, and as many as the first's but for the last's.
std::optional<int> nodes_per_domain(const Discovery& found);
/// What makes these measurements slower than the hardware could be, a line for each.
std::vector<std::string> handicaps_of(const Discovery& found);
/// The `name` in the cluster file and the `cluster` of each row.
std::string cluster_label(const Discovery& found);

}  // namespace rackcast::bench
