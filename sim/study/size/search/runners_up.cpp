#include "sim/study/size/search/runners_up.hpp"

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

std::pair<Phase, std::string> layout_key(PoolSpec pool) {
  pool.layout.replicas = 1;
  return {pool.phase, to_text(pool.layout)};
}

}  // namespace

LostLayouts find_lost_layouts(const SizedCandidate& sized, SizingOptions options) {
  constexpr int coarse_steps = 32;
  const ClusterSpec& cluster = sized.cluster();
  const auto with_its_spares = [&](const Deployment& deployment) {
    return gpus_of(spared(deployment, cluster, options));
  };
  const int chosen = with_its_spares(sized.planned);
  options.policy.has_cells = sized.has_cells;
  options.policy.glance_load = sized.glance_load;
  options.policy.count_steps = coarse_steps;
  ScenarioSpec scenario = sized.scenario;
  scenario.seed = sized.minimum.seed;
  const Trials trials(scenario, options.policy.on_one_seed(), sized.planned_load);
  LostLayouts lost{.chosen_gpus = chosen,
                   .most_gpus = std::min(options.space.most_gpus_on(cluster),
                                         std::max(2 * chosen, chosen + cluster.gpus_per_node))};
  // In a large question, a second pair would take nearly as long to find as the winner did.
  const auto wanted = [&](int pools) {
    if (!options.space.has_pools(pools)) return 0;
    if (pools == 1) return trials.is_large() ? 1 : 2;
    return trials.is_large() && sized.planned.pools.size() == 2 ? 0 : 1;
  };
  std::array<std::vector<Deployment>, 2> by_pools;
  parallel_for(by_pools.size(), [&](std::size_t index) {
    const int pools = static_cast<int>(index) + 1;
    std::set<std::pair<Phase, std::string>> seen;
    for (const PoolSpec& pool : sized.planned.pools) seen.insert(layout_key(pool));
    SearchSpace space = options.space;
    space.pools = {pools};
    space.most_gpus = lost.most_gpus;
    space.is_wanted = [&](const PoolSpec& pool) { return !seen.contains(layout_key(pool)); };
    for (int left = wanted(pools); left > 0; --left) {
      std::optional<Deployment> best =
          find_cheapest(trials, space, options.nodes_down, Rigour::glance).best;
      if (!best) return;
      seen.insert(layout_key(best->pools.front()));
      // One that seems to beat the winner has to stand the winner's tests.
      if (sized.side_rigour == Rigour::proof ||
          (with_its_spares(*best) < chosen && !trials.is_large()))
        best = resized(Trials(sized.scenario, options.policy, sized.planned_load), *best, 1,
                       Rigour::proof);
      if (best) by_pools.at(index).push_back(*best);
    }
  });
  for (int pools = 1; const std::vector<Deployment>& found : by_pools) {
    if (found.empty() && wanted(pools) > 0) lost.pools_without.push_back(pools);
    for (const Deployment& deployment : found)
      lost.runners_up.push_back({deployment, with_its_spares(deployment)});
    ++pools;
  }
  std::ranges::stable_sort(lost.runners_up, {}, &RunnerUp::gpus);
  return lost;
}

}  // namespace rackcast
