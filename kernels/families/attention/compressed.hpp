// Compressed attention: a window of tokens, and one entry for each group of earlier ones.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// Without any projection. One vector is the key and the value of all heads.
struct CompressedShape {
  int heads = 64;
  int head_dim = 512;
  double entry_bytes = 584;
  int window = 128;
  int ratio = 0;        ///< Tokens in a group; 0 for the window alone.
  int top_k = 0;        ///< Entries that are read; 0 for all.
  int index_heads = 0;  ///< 0: any picks are an earlier layer's.
  int index_dim = 128;
  double index_key_bytes = 132;
  int index_candidates = 0;  ///< The most entries that the indexer scores; 0 for all.
};

Estimate prefill_time(const KernelModel& model, const CompressedShape& shape,
                      const PrefillLoad& load);
Estimate decode_time(const KernelModel& model, const CompressedShape& shape,
                     const DecodeLoad& load);
std::vector<kernels::Op> compressed_ops();

}  // namespace rackcast
