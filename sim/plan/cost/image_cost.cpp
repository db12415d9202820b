// The time of a vision tower.
#include "sim/plan/cost/parts.hpp"

namespace rackcast {

CostBreakdown image_cost(const StageView& view, int images) {
  static const StageLinks no_links;
  const Pool& pool = view.pool;
  const ImageWork& work = pool.images.value();
  const StageLinks& links = work.tp > 1 ? view.links : no_links;
  const auto attend = [&](const KernelModel& kernels, int count) {
    return kernels.prefill(work.attention, {1.0 * count, 1.0 * work.patches});
  };
  const auto pass = [&](int count) {
    const StageView layers{pool, work.layers, links};
    CostBreakdown breakdown = dense_cost(layers, count * work.patches);
    breakdown.add(dense_cost({pool, work.mergers, links}, count * work.load.tokens));
    breakdown.add(Part::attention, served_call(pool, {}, count, 1, attend) * work.attention_layers);
    // It runs outside any CUDA graph, so a small image waits for the host.
    breakdown.cost[Part::host] +=
        std::max(Duration(), eager_launch_time(layers, false) - breakdown.cost.total());
    return breakdown;
  };
  CostBreakdown breakdown;
  if (const int full = images / work.per_step; full > 0) breakdown.add(pass(work.per_step), full);
  if (const int rest = images % work.per_step; rest > 0) breakdown.add(pass(rest));
  return breakdown;
}

}  // namespace rackcast
