// The kernel calls of block-sparse attention.
#include "sim/model/mixers/block_sparse.hpp"

#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

template <>
MixerWork mixer_work(const Gqa& mixer, const MixerShard& shard);

template <>
MixerWork mixer_work(const BlockSparse& mixer, const MixerShard& shard) {
  const Gqa& dense = mixer.dense;
  const MixerWork calls = calls_of(BlockSparseShape{
      ceil_div(dense.heads, shard.head_split), ceil_div(dense.kv_heads, shard.head_split),
      dense.head_dim, ceil_div(mixer.index_heads, shard.head_split), mixer.index_dim,
      mixer.index_block, ceil_div(mixer.index_top_k, shard.sequence_split), shard.kv});
  // The index queries and key pass through the same norm, rotation and cache write as the others.
  MixerWork work = mixer_work(dense, shard);
  work.prefill = calls.prefill;
  work.decode = calls.decode;
  work.small.main_launches = 3;
  work.most_read = mixer.index_top_k * mixer.index_block;
  return work;
}

}  // namespace rackcast
