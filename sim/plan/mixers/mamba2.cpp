// The kernel calls of Mamba-2.
#include "sim/model/mixers/mamba2.hpp"

#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

template <>
MixerWork mixer_work(const Mamba2& mixer, const MixerShard& shard) {
  MixerWork work = calls_of(Mamba2Shape{
      ceil_div(mixer.heads, shard.head_split), ceil_div(mixer.kv_heads, shard.head_split),
      mixer.head_dim, mixer.state_dim, mixer.scan_tokens, mixer.state_value_size()});
  // The gated norm, and a copy on either side of the convolution. The chunked scan is five Triton
  // kernels, each as slow to launch as three.
  work.small = {.kernels = 3,
                .values = 3 * static_cast<double>(shard.projected),
                .main_launches = 2,
                .prompt_launches = 15};
  work.query_dim = work.output_dim = mixer.head_dim;
  return work;
}

}  // namespace rackcast
