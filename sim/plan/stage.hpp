// One pipeline stage's share of the model, sharded: the account that memory and timing both read.
#pragma once

#include <optional>
#include <vector>

#include "sim/model/weights.hpp"
#include "sim/plan/deployment.hpp"
#include "sim/plan/engines/settings.hpp"

namespace rackcast {

/// The stage's layers that have one kind of attention.
struct AttentionGroup {
  Attention attention;
  int layers = 0;
  int head_split = 1;      ///< Ways that heads are split in the attention kernel.
  int sequence_split = 1;  ///< Ways that a sequence's KV is split.
  Precision kv = Precision::bf16;
  std::vector<Matrix> matrices;

  /// For one layer on one GPU, averaged over a sequence's tokens.
  Bytes kv_per_token() const {
    return kv_bytes_per_token(attention, kv, head_split) / sequence_split;
  }
};

/// The stage's layers that have one kind of feed-forward block.
struct FfnGroup {
  FeedForward ffn;
  int layers = 0;
  std::vector<Matrix> matrices;  ///< Dense block, shared experts and router.
  std::optional<ExpertShape> experts;
  Bytes expert_bytes;  ///< For one layer on one GPU.
};

struct Stage {
  int first_layer = 0;
  int layers = 0;
  int hidden = 0;
  std::vector<AttentionGroup> attention;
  std::vector<FfnGroup> ffn;
  Bytes embedding_bytes;  ///< With any vision tower.
  std::optional<Matrix> head;
  bool head_is_shared = false;  ///< Its weights are counted elsewhere.
};

/// Cuts between layers, where the layout says or else so that the costliest stage costs least.
std::vector<Stage> cut_stages(const Model& model, const Precisions& precisions,
                              const Layout& layout);

/// What drafts tokens for speculation. It runs on the last stage's GPUs.
Stage draft_stage(const Model& model, const Precisions& precisions, const Layout& layout,
                  const Speculation& speculation);

}  // namespace rackcast
