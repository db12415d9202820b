// A vision tower's attention, without its projections: every patch sees all those of its image.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

struct EncoderShape {
  int heads = 1;
  int head_dim = 64;
};

/// Of `load.batch` images of `load.fresh` patches each.
Estimate prefill_time(const KernelModel& model, const EncoderShape& shape, const PrefillLoad& load);
std::vector<kernels::Op> encoder_ops();

}  // namespace rackcast
