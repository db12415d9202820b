// Grouped-query attention over the blocks of tokens that an indexer picks for each KV head.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// Without any projection. The defaults are MiniMax-M3's, whose blocks the tables time.
struct BlockSparseShape {
  int heads = 64;
  int kv_heads = 4;
  int head_dim = 128;
  int index_heads = 4;
  int index_dim = 128;
  int block_tokens = 128;
  int top_blocks = 16;
  Precision kv = Precision::bf16;
};

Estimate prefill_time(const KernelModel& model, const BlockSparseShape& shape,
                      const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const BlockSparseShape& shape,
                     const DecodeLoad& load);
std::vector<kernels::Op> block_sparse_ops();

}  // namespace rackcast
