#include "sim/study/judge/cell.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

void share_tiers(const System& system, double share, PoolSpec& pool) {
  if (system.engine.find("kv_tiers") == nullptr && pool.engine.find("kv_tiers") == nullptr) return;
  std::vector<KvTier> tiers = shape_pool(system, pool).engine.stated_tiers();
  if (std::ranges::none_of(tiers, &KvTier::shared)) return;
  for (KvTier& tier : tiers) {
    if (!tier.shared) continue;
    tier.size *= share;
    if (tier.bandwidth) *tier.bandwidth *= share;
  }
  pool.engine.set("kv_tiers", kv_tiers_type().write(tiers));
}

}  // namespace

double cell_share(const Deployment& deployment, const CellSize& size) {
  const auto [fewest, most] = std::minmax(deployment.pools.front().layout.replicas,
                                          deployment.pools.back().layout.replicas);
  double least = size.share;
  for (const PoolSpec& pool : deployment.pools)
    least = std::max(least, 1.0 * size.least_schedulers / pool.layout.replicas / pool.layout.dp);
  for (auto count = static_cast<int>(std::ceil(std::min(least, 1.0) * fewest - 1e-9));
       2 * count <= fewest && !deployment.encode; ++count) {
    const double others = 1.0 * most * count / fewest;
    if (std::abs(std::round(others) / others - 1) <= size.rounding) return 1.0 * count / fewest;
  }
  return 1;
}

Cell cell_of(ScenarioSpec fleet, const CellSize& size) {
  Deployment deployment = fleet.system.deployment;
  if (cell_share(deployment, size) < 1 && !fleet.system.cluster.faults.empty()) {
    const Plan plan = make_plan(fleet);
    for (std::size_t index = 0; index < plan.pools.size(); ++index) {
      const Pool& pool = plan.pools[index];
      int& replicas = deployment.pools[index].layout.replicas;
      replicas = std::max(
          1, static_cast<int>(replicas * std::ssize(pool.replicas) / pool.layout.replicas));
    }
  }
  const double share = cell_share(deployment, size);
  if (share == 1) return {std::move(fleet)};
  for (PoolSpec& pool : deployment.pools) {
    pool.layout.replicas = static_cast<int>(std::lround(pool.layout.replicas * share));
    pool.layout.gpus.clear();
    share_tiers(fleet.system, share, pool);
  }
  fleet.system.deployment = deployment;
  fleet.system.cluster.faults.clear();
  fleet.system.cluster.failures.clear();
  fleet.workload = scale_load(std::move(fleet.workload), share);
  return {std::move(fleet), share};
}

}  // namespace rackcast
