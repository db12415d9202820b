// Latent attention without its projections: expanded for prefill, absorbed for decode.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

namespace kernels {
struct Block;
struct Heads;
}  // namespace kernels

struct LatentShape {
  int heads = 128;
  int kv_rank = 512;
  int rope_dim = 64;
  int nope_dim = 128;
  int value_dim = 128;
  Precision kv = Precision::bf16;
};

/// Includes expanding the cached tokens' latents, or takes the absorbed form if that is faster.
Estimate prefill_time(const KernelModel& model, const LatentShape& shape, const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const LatentShape& shape, const DecodeLoad& load);
std::vector<kernels::Op> latent_ops();

/// Every head has keys and values of its own, as in prefill.
kernels::Heads expanded_heads(const LatentShape& shape);
/// All heads share the latent as their one key and value, as in decode.
kernels::Heads absorbed_heads(const LatentShape& shape);
kernels::Block latent_block(const LatentShape& shape, double hidden, double query_rank,
                            Precision precision);

}  // namespace rackcast
