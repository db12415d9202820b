// What a mixer asks of one GPU. Each kind answers in its own file in this folder.
#pragma once

#include <functional>
#include <string_view>

#include "kernels/kernel_model.hpp"
#include "sim/model/matrix.hpp"

namespace rackcast {

/// What a block runs between its GEMMs, before any fusion beyond residual-plus-norm.
struct SmallWork {
  double kernels = 0;
  double values = 0;  ///< Those that the kernels read and write for each token.
  /// Host calls of the block's main kernel outside a CUDA graph, counted as plain launches.
  double main_launches = 0;
  double prompt_launches = 0;  ///< More of them in a step with prompts.
  double head_kernels = 0;     ///< Those on each head's queries and keys, beside `kernels`.
  Bytes reduced;  ///< For each token, in an all-reduce beyond the one that ends the block.
};

/// How one mixer is split over a stage's GPUs.
struct MixerShard {
  int tp = 1;              ///< Ways that its projections are split.
  int head_split = 1;      ///< Ways that heads are split in its kernel.
  int sequence_split = 1;  ///< Ways that a sequence's cache is split.
  Precision kv = Precision::bf16;
  std::int64_t projected = 0;  ///< Values that its first projection makes for each token.
};

struct MixerWork {
  std::function<Estimate(const KernelModel&, const PrefillLoad&)> prefill;
  std::function<Estimate(const KernelModel&, const DecodeLoad&)> decode;
  SmallWork small;
  /// Values in one head's query and output, which context parallelism sends between GPUs.
  int query_dim = 0;
  int output_dim = 0;
  int window = 0;       ///< The latest tokens that a query can see; 0 for all.
  bool slides = false;  ///< The decode kernel is given contexts that are cut to the window.
  int most_read = 0;    ///< The most cached tokens that a decode call reads; 0 for all.
  /// Engines choose among the same few decode kernels, so a launch line can ask for another's.
  bool decode_is_swappable = false;
  bool packs_cache = false;  ///< Its narrow cache is in FlashMLA's records, which flags must name.
  /// The matrix that decoding folds into queries and outputs, which engines may hold twice.
  std::string_view absorbed;
};

/// Specialised for each kind of sim/model/mixers/kinds.hpp.
template <typename Kind>
MixerWork mixer_work(const Kind& mixer, const MixerShard& shard);

/// A kind's calls where both phases are one shape of one kernel family.
template <typename Shape>
MixerWork calls_of(const Shape& shape) {
  return {[=](const KernelModel& kernels, const PrefillLoad& load) {
            return kernels.prefill(shape, load);
          },
          [=](const KernelModel& kernels, const DecodeLoad& load) {
            return kernels.decode(shape, load);
          }};
}

}  // namespace rackcast
