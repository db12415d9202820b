// The kernel calls of compressed attention.
#include "sim/model/mixers/compressed.hpp"

#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

template <>
MixerWork mixer_work(const Compressed& mixer, const MixerShard& shard) {
  const int heads = ceil_div(mixer.heads, shard.head_split);
  MixerWork work = calls_of(
      CompressedShape{heads, mixer.head_dim, mixer.entry_bytes(shard.kv).value,
                      ceil_div(mixer.window, shard.sequence_split), mixer.ratio,
                      ceil_div(mixer.index_top_k, shard.sequence_split),
                      mixer.has_indexer() ? mixer.index_heads : 0, mixer.index_dim,
                      index_key_bytes(mixer.index_dim, shard.kv).value, mixer.index_candidates});
  // Fused kernels: the two norms; the queries' norm and rotation with the window's write; and the
  // output's rotation back. Each compressor saves its input, then pools and writes. An indexer
  // rotates and quantises its queries, and turns its picks into slots.
  const int compressors = mixer.stores_entries() ? (mixer.index_top_k > 0 ? 2 : 1) : 0;
  work.small = {.kernels = 3.0 + 2 * compressors + (mixer.has_indexer() ? 2 : 0),
                .values = 2.0 * (mixer.q_rank + mixer.head_dim) + 4.0 * heads * mixer.head_dim +
                          4.0 * static_cast<double>(mixer.compressor_width()) +
                          (mixer.has_indexer() ? 2.0 * mixer.index_heads * mixer.index_dim : 0),
                .main_launches = mixer.has_indexer() ? 3.0 : 1.0,
                .prompt_launches = 4};
  work.query_dim = work.output_dim = mixer.head_dim;
  work.most_read = mixer.index_top_k * mixer.ratio;
  work.packs_cache = true;
  return work;
}

}  // namespace rackcast
