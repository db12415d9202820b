// Hyper-connections: weighing the streams of a residual into a block, and its output back.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// Both kernels around one block.
Estimate hyper_connection_time(const KernelModel& model, int hidden, int streams, double tokens);
std::vector<kernels::Op> hyper_connection_ops();

}  // namespace rackcast
