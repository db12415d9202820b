// The kernel calls of Kimi delta attention.
#include "sim/model/mixers/kda.hpp"

#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

template <>
MixerWork mixer_work(const Kda& mixer, const MixerShard& shard) {
  MixerWork work = calls_of(KdaShape{ceil_div(mixer.heads, shard.head_split), mixer.head_dim});
  // The decay, the write strength and the gated norm; the main kernels take the rest in. A prompt's
  // scan is as slow to launch as the delta rule's.
  work.small = {.kernels = 3,
                .values = 2 * static_cast<double>(shard.projected),
                .main_launches = 1,
                .prompt_launches = 23};
  work.query_dim = work.output_dim = mixer.head_dim;
  return work;
}

}  // namespace rackcast
