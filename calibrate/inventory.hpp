// What one rank finds around it.
#pragma once

#include "kernels/bench/device.hpp"

namespace rackcast::bench {

/// The active RDMA ports under `sysfs`, each as {name, link_layer, gigabits}.
Value find_nics(const std::string& sysfs);

/// NCCL drives the network from a thread of its own, which on one core would wait for the thread
/// that waits for it. So a rank that is bound to one takes all that its job may use.
void leave_single_core();

/// A GPU's `condition` while it multiplies large matrices, which takes half a second.
Value condition_under_load(Device& device);

Value inventory_of(const DeviceInfo& info, const std::vector<GemmType>& types,
                   const Value& condition);

}  // namespace rackcast::bench
