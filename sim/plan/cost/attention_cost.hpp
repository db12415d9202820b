// Attention over a step's sequences, with the exchanges of context parallelism.
#pragma once

#include "sim/plan/cost/token_cost.hpp"

namespace rackcast {

/// All of the stage's layers, for one scheduler's prompt chunks.
CostBreakdown prefill_attention_cost(const StageView& view, const RankWork& work);

/// One group's layers, for `batch` sequences with a mean of `context` tokens to attend to.
CostBreakdown decode_attention_cost(const StageView& view, const MixerGroup& group, int batch,
                                    double context, int queries);

}  // namespace rackcast
