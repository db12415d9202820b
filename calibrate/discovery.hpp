// What each rank finds around it, and the cluster file that describes the whole.
#pragma once

#include "calibrate/findings.hpp"

namespace rackcast::bench {

/// The active RDMA ports under `sysfs`, each as {name, link_layer, gigabits}.
Value find_nics(const std::string& sysfs);

/// The preset of this name and SM count, or else the device's name in lower case with hyphens.
std::string gpu_label(const DeviceInfo& device);

struct Discovery {
  Layout layout;
  DeviceInfo device;
  std::vector<GemmType> types;
  std::vector<Value> inventories;  ///< By rank: its `device`, `versions` and `nics`.
};

/// Collective. What a plan depends on is the same in every rank's result: rank 0's types and cache,
/// and the least usable memory.
Discovery discover_cluster(const Team& world, const Layout& layout, const DeviceInfo& device,
                           const std::vector<GemmType>& types);

/// Throws an InputError where two ranks have one GPU, or the GPUs differ in kind.
void require_one_kind_of_gpu(const Discovery& found);
/// The `name` in the cluster file and the `cluster` of each row.
std::string cluster_label(const Discovery& found);
/// A map that `load_cluster` reads. Rates are the datasheet's where the hardware is a preset's, and
/// measured otherwise. `findings` must cover the surveys.
Value describe_cluster(const Discovery& found, const Findings& findings,
                       const std::vector<std::string>& notes);

}  // namespace rackcast::bench
