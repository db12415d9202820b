// The parts of a stage's step: those that depend only on how many tokens it has, and attention.
#pragma once

#include "sim/plan/cost/cost.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {

/// One stage of one replica, as the cost functions see it.
struct StageView {
  const Pool& pool;
  const Stage& stage;
  const StageLinks& links;

  /// Adds `count` runs of a collective; nothing where the stage has no such group.
  void send(Channel channel, Bytes size, double count, CostBreakdown& breakdown) const;
};

/// A kernel table times one call on an idle GPU. In a server it starts while the kernel before it
/// drains, which saves a fixed time, but never more than half.
inline Estimate overlapped(Estimate call, const EngineTiming& timing) {
  call.time = std::max(call.time / 2, call.time - seconds(timing.call_overlap));
  return call;
}

/// The factor on a whole call that scales only its time beyond streaming `bytes` from memory.
double overhead_scale(const Pool& pool, Duration call, Bytes bytes, double factor);

/// Linear layers, element-wise work and tensor collectives for `tokens` on one GPU.
CostBreakdown dense_cost(const StageView& view, int tokens);
/// The routed experts, when `tokens` enter the whole stage.
CostBreakdown expert_cost(const StageView& view, int tokens);
/// Taking tokens to their experts and back, when the busiest scheduler has `tokens` on one GPU.
CostBreakdown exchange_cost(const StageView& view, int tokens);
/// The output head and sampling for `tokens` that need logits. Only the last stage has them.
CostBreakdown head_cost(const StageView& view, int tokens);
/// Attention in all of the stage's layers, for one scheduler's prompt chunks.
CostBreakdown prefill_attention_cost(const StageView& view, const RankWork& work);
/// One group's layers, for `batch` sequences with a mean of `context` tokens to attend to.
CostBreakdown decode_attention_cost(const StageView& view, const MixerGroup& group, int batch,
                                    double context, int queries);

/// Host time to launch the stage's kernels one by one.
Duration eager_launch_time(const StageView& view);

}  // namespace rackcast
