// One pipeline stage's share of the model, sharded: the account that memory and timing both read.
#pragma once

#include <optional>
#include <vector>

#include "sim/model/weights.hpp"
#include "sim/plan/deployment.hpp"
#include "sim/plan/engines/settings.hpp"
#include "sim/plan/mixers/mixer_work.hpp"

namespace rackcast {

/// The stage's blocks that are alike. All sizes are those of one block on one GPU.
struct BlockGroup {
  int count = 0;
  std::vector<Matrix> matrices;
  SmallWork small;
  double activations = 0;  ///< Values alive inside the block for each token.
};

struct MixerGroup : BlockGroup {
  Mixer mixer;
  MixerShard shard;
  MixerWork work;
  std::vector<CacheEntry> cache;  ///< Where a sequence is split, the mean over its tokens.
};

/// `matrices` are the dense block or the shared experts, and the router.
struct FfnGroup : BlockGroup {
  FeedForward ffn;
  std::optional<ExpertShape> experts;
  std::vector<Matrix> expert;  ///< One routed expert's matrices, as sharded.
  Bytes expert_bytes;          ///< Of all that the GPU holds, with the engine's padding.
};

/// Work between blocks, such as mixing a residual's streams.
struct JointGroup : BlockGroup {
  std::function<Estimate(const KernelModel&, int tokens)> call;  ///< May be empty.
  Bytes table_bytes;                                             ///< Weights beside `matrices`.
};

struct Stage {
  int first_layer = 0;
  int layers = 0;
  int hidden = 0;
  int residual_values = 0;  ///< What a token has at its end, and so what it sends on.
  int blocks = 0;
  int exchanges = 0;  ///< Blocks whose tokens travel to their experts and back.
  std::vector<MixerGroup> mixers;
  std::vector<FfnGroup> ffn;
  std::vector<JointGroup> joints;
  Bytes embedding_bytes;  ///< With any vision tower.
  Bytes spare_bytes;      ///< The engine's copies of matrices, and its padding of the vocabulary.
  std::optional<Matrix> head;
  bool head_is_shared = false;  ///< Its weights are counted elsewhere.
  /// Where its last layers need only the last `prompt_tail` tokens of a prompt: the stage as the
  /// layers before those, and those.
  std::vector<Stage> halves;
  int prompt_tail = 0;

  /// The mixers, the feed-forward blocks and then the joints.
  std::vector<const BlockGroup*> groups() const;
  /// Of the commonest of its blocks that have routed experts; null where none has.
  const ExpertShape* experts() const;
};

/// Cuts between layers, where the layout says or else so that the costliest stage costs least.
std::vector<Stage> cut_stages(const Model& model, const Precisions& precisions,
                              const Layout& layout, const Storage& storage = {});

/// What drafts tokens for speculation. It runs on the last stage's GPUs.
Stage draft_stage(const Model& model, const Precisions& precisions, const Layout& layout,
                  const EngineSettings& engine, const Accelerator& gpu);

}  // namespace rackcast
