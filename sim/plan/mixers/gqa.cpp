// The kernel calls of grouped-query attention.
#include "sim/model/mixers/gqa.hpp"

#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

template <>
MixerWork mixer_work(const Gqa& mixer, const MixerShard& shard) {
  const GqaShape shape{ceil_div(mixer.heads, shard.head_split),
                       ceil_div(mixer.kv_heads, shard.head_split),
                       mixer.head_dim,
                       ceil_div(mixer.window, shard.sequence_split),
                       mixer.chunked,
                       shard.kv,
                       Precision::bf16,
                       mixer.value_dim};
  MixerWork work = calls_of(shape);
  // With an 8-bit cache, engines also run prefill attention itself in 8 bits.
  work.prefill = [shape](const KernelModel& kernels, const PrefillLoad& load) {
    GqaShape narrow = shape;
    if (shape.kv == Precision::fp8 && kernels.gpu().peak(Precision::fp8)) narrow.compute = shape.kv;
    return kernels.prefill(narrow, load);
  };
  // Rotation and the cache write. A gate is split off, squashed and applied. A norm runs on queries
  // and on keys; over all heads it first gathers their two sums of squares.
  const bool over_layer = mixer.qk_norm == Gqa::QkNorm::layer;
  const double norms = over_layer ? 5 : mixer.qk_norm == Gqa::QkNorm::head ? 2 : 0;
  work.small = {.values = (norms > 0 ? 4 : 2) * static_cast<double>(shard.projected),
                .main_launches = 1,
                .head_kernels = 2 + norms + (mixer.output_gate || mixer.head_gate ? 3 : 0),
                .reduced = Bytes(over_layer ? 8 : 0)};
  work.query_dim = mixer.head_dim;
  work.output_dim = mixer.values();
  work.window = work.most_read = mixer.window;
  // A chunked window's kernel takes the whole context, and finds its own place in the chunk.
  work.slides = mixer.window > 0 && !mixer.chunked;
  return work;
}

}  // namespace rackcast
