// The kernel calls of latent attention, alone and under a sparse indexer.
#include "sim/model/mixers/latent.hpp"

#include "sim/model/mixers/sparse.hpp"
#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {
namespace {

LatentShape latent_shape(const Latent& mixer, const MixerShard& shard) {
  return {ceil_div(mixer.heads, shard.head_split),
          mixer.kv_rank,
          mixer.rope_dim,
          mixer.nope_dim,
          mixer.value_dim,
          shard.kv};
}

MixerWork around_latent(MixerWork work, const Latent& mixer, const MixerShard& shard) {
  work.query_dim = mixer.nope_dim + mixer.rope_dim;
  work.output_dim = mixer.value_dim;
  work.absorbed = "kv_up";
  // Two norms, rotation, the cache write and joining the parts. The absorbed form runs `kv_up` as
  // two products, and copies or quantises the input of each.
  work.small.kernels = mixer.output_gate ? 9 : 8;
  work.small.values =
      2 * (mixer.q_rank + mixer.kv_rank + 2.0 * mixer.heads / shard.tp * work.query_dim);
  return work;
}

}  // namespace

template <>
MixerWork mixer_work(const Latent& mixer, const MixerShard& shard) {
  MixerWork work = around_latent(calls_of(latent_shape(mixer, shard)), mixer, shard);
  work.small.main_launches = 1;
  work.small.prompt_launches = 8;  // It splits, copies and reshapes a prompt's parts first.
  work.decode_is_swappable = true;
  return work;
}

template <>
MixerWork mixer_work(const Sparse& mixer, const MixerShard& shard) {
  const SparseShape shape{latent_shape(mixer, shard), mixer.borrows_picks ? 0 : mixer.index_heads,
                          mixer.index_dim, ceil_div(mixer.index_top_k, shard.sequence_split),
                          mixer.index_pool};
  MixerWork work = around_latent(calls_of(shape), mixer, shard);
  // The indexer adds its key norm, its rotation, and for queries and keys each a join, a Hadamard
  // transform and quantising; then the cache write and the heads' weights.
  work.small.kernels += mixer.borrows_picks ? 0 : 10;
  work.small.values += 6.0 * shape.index_heads * mixer.index_dim;
  work.small.main_launches = 1;
  work.most_read = mixer.index_top_k;
  return work;
}

}  // namespace rackcast
