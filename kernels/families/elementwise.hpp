// Kernels that only move bytes. One that moves nothing is a bare launch.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

std::vector<kernels::Op> elementwise_ops();

}  // namespace rackcast
