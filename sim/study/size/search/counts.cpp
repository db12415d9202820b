#include "sim/study/size/search/counts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace rackcast {
namespace {

/// Each gives the next a guess, so that few of the costlier trials are needed.
std::vector<Rigour> steps_up_to(Rigour rigour, const Trials& trials) {
  if (rigour == Rigour::glance) return {rigour};
  if (rigour == Rigour::proof && trials.is_large())
    return {Rigour::glance, Rigour::all_seeds, rigour};
  return {Rigour::glance, rigour};
}

int highest_count(const Deployment& deployment, int guess) {
  return std::min(4 * guess + 4, max_cluster_gpus / 2 / gpus_of(scaled_to(deployment, 1)));
}

std::vector<std::size_t> pools_to_trim(const Trials& trials, const Deployment& deployment,
                                       Rigour rigour) {
  std::vector<std::size_t> pools;
  for (std::size_t pool = 0; pool < deployment.pools.size(); ++pool) {
    if (deployment.pools[pool].layout.replicas > 1 &&
        (rigour != Rigour::proof || !trials.is_counted_on_cells(deployment, pool)))
      pools.push_back(pool);
  }
  return pools;
}

/// Each pool has the fewest replicas that pass a glance alone.
std::optional<Deployment> counted_apart(const Trials& trials, Deployment pair, double scale) {
  for (PoolSpec& pool : pair.pools)
    pool.layout.replicas = static_cast<int>(std::ceil(pool.layout.replicas * scale));
  for (const int pool : {0, 1}) {
    const int guess = pair.pools[pool].layout.replicas;
    const auto passes = [&](int count) {
      const Finding finding = trials.glance(with_replicas(pair, pool, count));
      return finding.met || finding.pool != pool;
    };
    const auto count =
        least_passing(1, highest_count(pair, guess), guess, passes, trials.step_of(guess));
    if (!count) return std::nullopt;
    pair.pools[pool].layout.replicas = *count;
  }
  return pair;
}

/// A cell's run ends before a decode pool that is 1% short of room has filled its caches. A limit
/// on the time between tokens shows sooner.
Deployment clear_of_capacity(const Trials& trials, Deployment pair) {
  constexpr int percent = 100;
  if (pair.pools.size() == 1 || !trials.is_counted_on_cells(pair, 1)) return pair;
  const Finding fewer =
      trials.test(step_below(trials, pair, 1), trials.seeds().front(), Rigour::all_seeds);
  int& replicas = pair.pools[1].layout.replicas;
  if (fewer.extent == Extent::pool && !fewer.limit.starts_with("tpot") &&
      !fewer.limit.starts_with("itl"))
    replicas += ceil_div(replicas, percent);
  return pair;
}

/// Most often a deployment passes and those a step below it fail, and all those trials are needed.
void try_side_by_side(const Trials& trials, const Deployment& deployment, Rigour rigour) {
  if (!trials.is_large()) return;
  std::vector<Deployment> tried{deployment};
  for (const std::size_t pool : pools_to_trim(trials, deployment, rigour))
    tried.push_back(step_below(trials, deployment, pool));
  parallel_for(tried.size(), [&](std::size_t index) {
    trials.test(tried[index], trials.seeds().front(), rigour);
  });
}

}  // namespace

int gpus_of(const Deployment& deployment) {
  int gpus = 0;
  for (const PoolSpec& pool : deployment.pools) gpus += pool.layout.total_gpus();
  return gpus;
}

std::string to_text(const Deployment& deployment) {
  if (deployment.pools.size() == 1) return to_text(deployment.pools.front().layout);
  return fmt::format("prefill {}; decode {}", to_text(deployment.pools.front().layout),
                     to_text(deployment.pools.back().layout));
}

Deployment with_replicas(Deployment deployment, std::size_t pool, int replicas) {
  deployment.pools[pool].layout.replicas = replicas;
  return deployment;
}

int most_replicas(const Deployment& deployment) {
  return std::max(deployment.pools.front().layout.replicas,
                  deployment.pools.back().layout.replicas);
}

Deployment scaled_to(Deployment deployment, int replicas) {
  const std::int64_t most = most_replicas(deployment);
  for (PoolSpec& pool : deployment.pools) {
    pool.layout.replicas =
        static_cast<int>(ceil_div(std::int64_t{pool.layout.replicas} * replicas, most));
  }
  return deployment;
}

Deployment step_below(const Trials& trials, const Deployment& deployment, std::size_t pool) {
  const int count = deployment.pools[pool].layout.replicas;
  return with_replicas(deployment, pool, count - trials.step_of(count));
}

Deployment grown(const Trials& trials, Deployment deployment, const Finding& miss, int times) {
  const bool names_pool = miss.extent == Extent::pool ||
                          (trials.policy().nodes_down > 0 && !trials.policy().fails_pools_together);
  const int blamed = names_pool ? miss.pool : miss.limit.starts_with("ttft") ? 0 : 1;
  for (int pool = 0; pool < std::ssize(deployment.pools); ++pool) {
    int& replicas = deployment.pools[pool].layout.replicas;
    if (pool == blamed || deployment.pools.size() == 1 ||
        (!names_pool && (times >= 4 || miss.limit == "capacity")))
      replicas += trials.step_of(replicas) << std::max(0, times - (pool == blamed ? 2 : 4));
  }
  return deployment;
}

Deployment trimmed(const Trials& trials, Deployment deployment, Rigour rigour) {
  for (int before = 0; before != gpus_of(deployment);) {
    before = gpus_of(deployment);
    try_side_by_side(trials, deployment, rigour);
    for (const std::size_t pool : pools_to_trim(trials, deployment, rigour)) {
      int& replicas = deployment.pools[pool].layout.replicas;
      const auto passes = [&](int count) {
        return trials.passes(with_replicas(deployment, pool, count), rigour);
      };
      const int step = trials.step_of(replicas);
      replicas =
          least_passing(1, replicas - step, replicas - step, passes, step).value_or(replicas);
    }
  }
  return deployment;
}

std::optional<Deployment> least_scaled(const Trials& trials, const Deployment& deployment,
                                       double scale, const std::function<bool(int)>& passes) {
  const auto guess = static_cast<int>(std::ceil(most_replicas(deployment) * scale));
  const auto count =
      least_passing(1, highest_count(deployment, guess), guess, passes, trials.step_of(guess));
  return count ? std::optional(scaled_to(deployment, *count)) : std::nullopt;
}

std::optional<Deployment> resized(const Trials& trials, const Deployment& deployment, double scale,
                                  Rigour rigour) {
  Deployment found = deployment;
  for (const Rigour asked : steps_up_to(rigour, trials)) {
    const auto passes = [&](int count) { return trials.passes(scaled_to(found, count), asked); };
    if (asked == Rigour::glance && scale != 1) {
      const auto scaled = trials.may_part(found) ? counted_apart(trials, found, scale)
                                                 : least_scaled(trials, found, scale, passes);
      if (!scaled) return std::nullopt;
      found = *scaled;
      if (trials.may_part(found)) continue;
    }
    if (asked == Rigour::glance && asked != rigour) continue;
    if (asked == Rigour::proof) found = clear_of_capacity(trials, found);
    try_side_by_side(trials, found, asked);
    const int most = highest_count(found, most_replicas(found));
    for (int misses = 0; !trials.passes(found, asked); ++misses) {
      found = grown(trials, found, trials.first_miss(found, asked), misses);
      if (most_replicas(found) > most) return std::nullopt;
    }
    found = trimmed(trials, found, asked);
  }
  return found;
}

std::optional<double> highest_load(const ScenarioSpec& scenario, const TrialPolicy& policy,
                                   const Deployment& deployment, double guess, Rigour rigour) {
  if (scenario.workload.is_batch()) return std::nullopt;
  // Step n is the load times load_step^-n, so later steps are lighter. This spans 1,000 times.
  constexpr int span = 175;
  const auto start = static_cast<int>(std::lround(-std::log(guess) / std::log(load_step)));
  std::map<int, Trials> by_step;
  const auto trials_at = [&](int step) -> const Trials& {
    return by_step.try_emplace(step, scenario, policy, std::pow(load_step, -step)).first->second;
  };
  std::optional<int> found = start;
  for (const Rigour asked : steps_up_to(rigour, trials_at(start))) {
    found = least_passing(start - span, start + span, *found,
                          [&](int step) { return trials_at(step).passes(deployment, asked); });
    if (!found) return std::nullopt;
  }
  return std::pow(load_step, -*found);
}

}  // namespace rackcast
