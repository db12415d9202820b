// Sparse attention: an indexer scores every earlier token, and attention reads the best few.
#pragma once

#include "kernels/families/attention/latent.hpp"

namespace rackcast {

/// Latent attention over the `top_k` tokens that an indexer picks, without any projection.
struct SparseShape {
  LatentShape latent;
  int index_heads = 64;  ///< 0: it takes an earlier layer's picks.
  int index_dim = 128;
  int top_k = 2048;
  int tokens_per_index_key = 1;
};

Estimate prefill_time(const KernelModel& model, const SparseShape& shape, const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const SparseShape& shape, const DecodeLoad& load);
std::vector<kernels::Op> sparse_ops();

}  // namespace rackcast
