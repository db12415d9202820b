// Mamba-2: a short convolution, then a scan over a state for each head.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// Without its projections.
struct Mamba2Shape {
  int heads = 1;
  int groups = 1;
  int head_dim = 64;
  int state = 128;
  int chunk = 128;
  int state_value_size = 4;
};

Estimate prefill_time(const KernelModel& model, const Mamba2Shape& shape, const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const Mamba2Shape& shape, const DecodeLoad& load);
std::vector<kernels::Op> mamba2_ops();

}  // namespace rackcast
