// Kimi delta attention: the delta rule with a decay for each channel of a key.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// Without its projections.
struct KdaShape {
  int heads = 1;
  int head_dim = 128;
};

Estimate prefill_time(const KernelModel& model, const KdaShape& shape, const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const KdaShape& shape, const DecodeLoad& load);
std::vector<kernels::Op> kda_ops();

}  // namespace rackcast
