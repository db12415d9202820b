// The kernel calls of gated delta-rule linear attention.
#include "sim/model/mixers/delta.hpp"

#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

template <>
MixerWork mixer_work(const Delta& mixer, const MixerShard& shard) {
  MixerWork work = calls_of(DeltaShape{ceil_div(mixer.heads, shard.head_split),
                                       ceil_div(mixer.kv_heads, shard.head_split), mixer.head_dim});
  // Copies that split the projections into q, k, v, z, a and b; the gates; two L2 norms; the gated
  // norm. The chunked delta rule is eight Triton kernels, each as slow to launch as three.
  work.small = {.kernels = 10,
                .values = 6 * static_cast<double>(shard.projected),
                .main_launches = 1,
                .prompt_launches = 23};
  work.query_dim = work.output_dim = mixer.head_dim;
  return work;
}

}  // namespace rackcast
