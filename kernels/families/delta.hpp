// Gated delta-rule linear attention: a short convolution, then a scan over a square state a head.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// Without its projections.
struct DeltaShape {
  int heads = 1;
  int key_heads = 1;
  int head_dim = 128;
};

Estimate prefill_time(const KernelModel& model, const DeltaShape& shape, const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const DeltaShape& shape, const DecodeLoad& load);
std::vector<kernels::Op> delta_ops();

}  // namespace rackcast
