#include "sim/study/size/purchase.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

/// The search, or for a candidate that fixes its layout, the count alone.
SearchOutcome search_candidate(const Candidate& candidate, const Trials& trials,
                               const SizingOptions& options) {
  if (!candidate.fixed_layout) return find_cheapest(trials, options.space, options.nodes_down);
  const Deployment& given = candidate.scenario.system.deployment;
  SearchOutcome outcome{.layouts = 1, .settings = 1};
  const Deployment even = with_replicas(with_replicas(given, 0, 1), given.pools.size() - 1, 1);
  const ClusterSpec& cluster = candidate.scenario.system.cluster;
  const int gpus =
      std::min(options.space.most_gpus,
               cluster.nodes ? *cluster.nodes * cluster.gpus_per_node : max_cluster_gpus);
  const int most = std::clamp(gpus / gpus_of(even), 1, trials.most_useful_replicas());
  const Finding finding = trials.test(even, trials.seeds().front(), Rigour::hopeful);
  if (finding.may_be_met() || !(finding.hopeless || trials.fails_when_idle(even))) {
    const auto passing = [&](Rigour rigour) {
      return [&, rigour](int count) { return trials.passes(scaled_to(even, count), rigour); };
    };
    auto count = least_passing(1, most, 1, passing(Rigour::glance));
    if (count) count = least_passing(1, most, *count, passing(Rigour::all_seeds));
    if (count) outcome.best = trimmed(trials, scaled_to(even, *count), Rigour::all_seeds);
  }
  if (!outcome.best) {
    outcome.reason =
        fmt::format("no count of {} meets the SLO; with one replica, {}", to_text(even),
                    finding.met ? "it is too close to call" : finding.reason);
  }
  return outcome;
}

std::vector<Deployment> one_fewer(const Deployment& deployment) {
  std::vector<Deployment> smaller;
  for (std::size_t pool = 0; pool < deployment.pools.size(); ++pool) {
    if (const int replicas = deployment.pools[pool].layout.replicas; replicas > 1)
      smaller.push_back(with_replicas(deployment, pool, replicas - 1));
  }
  return smaller;
}

/// A seed on which the deployment passes and one replica fewer fails in either pool. Where the two
/// pools fail on different seeds, further ones are tried, and failing that the seed shows the first
/// pool's shortfall.
std::uint64_t deciding_seed(const Trials& trials, const Deployment& deployment) {
  constexpr int further_seeds = 20;
  const std::vector<Deployment> smaller = one_fewer(deployment);
  std::vector<std::uint64_t> seeds = trials.seeds();
  for (int further = 0; further < further_seeds; ++further) seeds.push_back(seeds.back() + 1);
  const auto fails = [&](const Deployment& tried, std::uint64_t seed) {
    return !trials.test(tried, seed, Rigour::proof).met;
  };
  for (const std::uint64_t seed : seeds) {
    if (std::ranges::all_of(smaller, [&](const Deployment& fewer) { return fails(fewer, seed); }) &&
        !fails(deployment, seed))
      return seed;
  }
  return *std::ranges::find_if(seeds,
                               [&](std::uint64_t seed) { return fails(smaller.front(), seed); });
}

/// Nothing where it meets the SLO on every seed.
std::optional<Shortfall> shortfall_of(const Trials& trials, const Deployment& deployment,
                                      Phase pool, std::uint64_t preferred) {
  std::vector<std::uint64_t> seeds = trials.seeds();
  seeds.insert(seeds.begin(), preferred);
  const auto failed = std::ranges::find_if(
      seeds, [&](std::uint64_t seed) { return !trials.test(deployment, seed, Rigour::proof).met; });
  if (failed == seeds.end()) return std::nullopt;
  Shortfall shortfall{.pool = pool,
                      .deployment = deployment,
                      .seed = *failed,
                      .limit = "memory",
                      .reason = "the longest requests do not fit in memory"};
  const Finding finding = trials.test(deployment, *failed, Rigour::proof);
  const Verdict& verdict = finding.verdict;
  if (verdict.limits.empty()) return shortfall;  // It does not start.
  const LimitCheck& check = verdict.tightest();
  shortfall.requests = finding.requests;
  shortfall.allowed = check.limit.limit;
  if (verdict.rejects_too_many() || (!verdict.saturated && std::isinf(check.ratio())))
    return shortfall;
  shortfall.reason = finding.reason;
  shortfall.limit = "capacity";
  for (const LimitCheck& missed : verdict.limits) {
    if (missed.met() || std::isinf(missed.ratio()) ||
        (shortfall.observed && missed.ratio() < *shortfall.observed / *shortfall.allowed))
      continue;
    shortfall.limit = to_text(missed.limit);
    shortfall.allowed = missed.limit.limit;
    shortfall.observed = missed.observed;
  }
  return shortfall;
}

void gather_evidence(const Trials& trials, const Deployment& deployment, Sizing& sizing) {
  const std::uint64_t seed = deciding_seed(trials, deployment);
  sizing.minimum = trials.scenario_for(deployment, seed);
  sizing.run = run(sizing.minimum);
  for (std::size_t pool = 0; pool < deployment.pools.size(); ++pool) {
    const int replicas = deployment.pools[pool].layout.replicas;
    if (replicas == 1) continue;
    const Deployment fewer = with_replicas(deployment, pool, replicas - 1);
    if (auto shortfall = shortfall_of(trials, fewer, deployment.pools[pool].phase, seed))
      sizing.shortfalls.push_back(*std::move(shortfall));
  }
  const std::optional<Deployment>& smaller = sizing.search.next_smaller;
  if (sizing.shortfalls.empty() && smaller && gpus_of(*smaller) < gpus_of(deployment)) {
    if (auto shortfall = shortfall_of(trials, *smaller, Phase::both, seed))
      sizing.shortfalls.push_back(*std::move(shortfall));
  }
}

/// Runs the spared deployment with nodes down in each pool in turn, and gives that pool more
/// replicas until it passes. Returns the worse run. Throws Infeasible.
RunResult withstand_failures(const Trials& trials, int nodes_down, Deployment& spared) {
  constexpr int most_additions = 8;
  std::optional<RunResult> worst;
  for (std::size_t pool = 0; pool < spared.pools.size(); ++pool) {
    for (int added = 0;; ++added, ++spared.pools[pool].layout.replicas) {
      const ScenarioSpec failing =
          with_nodes_down(trials.scenario_for(spared, trials.seeds().front()), nodes_down)[pool];
      RunResult result = run(failing, make_plan(failing), {}, {.finds_sustained_rate = false});
      if (!result.verdict.met() && added < most_additions) continue;
      if (!result.verdict.met()) throw Infeasible(reasons_of(result.verdict, result.plan).front());
      if (!worst || result.attainment < worst->attainment) worst = std::move(result);
      break;
    }
  }
  return *std::move(worst);
}

Purchase purchase_of(const Deployment& deployment, const Candidate& candidate,
                     const SizingOptions& options) {
  const ClusterSpec& cluster = candidate.scenario.system.cluster;
  const int nodes = ceil_div(footprint(deployment, cluster), cluster.gpus_per_node);
  const int racked = round_up(nodes, std::max(1, cluster.gpus_per_domain / cluster.gpus_per_node));
  const Order order{equipment_of(cluster, options.whole_racks.value_or(true) ? racked : nodes),
                    equipment_of(cluster, options.whole_racks.value_or(false) ? racked : nodes)};
  return {deployment, order, order.at(candidate.prices)};
}

}  // namespace

Equipment equipment_of(const ClusterSpec& cluster, int nodes) {
  // A topology that is written out by hand has its own size.
  const bool fixed = cluster.nodes && (cluster.scale_out.kind == ScaleOutKind::graph ||
                                       !cluster.scale_out.shape.empty());
  ClusterSpec sound = cluster;
  sound.faults.clear();
  return {nodes, nodes * cluster.gpus_per_node, nodes * cluster.nics_per_node,
          Cluster(sound, fixed ? *cluster.nodes : nodes).switches()};
}

Deployment filled(const Purchase& purchase, const ClusterSpec& cluster) {
  const int gpus = purchase.equipment.gpus;
  const auto too_many = [&](int count) {
    return footprint(scaled_to(purchase.deployment, count), cluster) > gpus;
  };
  const int replicas = most_replicas(purchase.deployment);
  return scaled_to(purchase.deployment,
                   *least_passing(replicas + 1, gpus + 1, replicas + 1, too_many) - 1);
}

Sizing size_candidate(const Candidate& candidate, const SizingOptions& options) {
  const ClusterSpec& cluster = candidate.scenario.system.cluster;
  const Trials planning(candidate.scenario, options.policy, options.planned_load());
  Sizing sizing{search_candidate(candidate, planning, options), planning.simulations()};
  if (!sizing.search.best) return sizing;
  const auto refused = [&](const std::string& reason) {
    sizing.search.reason = reason;
    return sizing;
  };
  const std::optional<Deployment> proved = resized(planning, *sizing.search.best, 1, Rigour::proof);
  if (!proved) {
    return refused(to_text(*sizing.search.best) +
                   " meets the SLO in the search's runs, but no count of it does in a full one");
  }
  sizing.planned = *proved;
  Deployment spared = with_spares(sizing.planned, cluster, options.nodes_down);
  try {
    if (options.nodes_down > 0)
      sizing.degraded = withstand_failures(planning, options.nodes_down, spared);
  } catch (const Infeasible& reason) {
    return refused(fmt::format("with {}, {}", nodes_down_text(options.nodes_down), reason.what()));
  }
  if (gpus_of(spared) > options.space.most_gpus) {
    return refused(fmt::format("it needs {} GPUs, over sizing.max_gpus of {}",
                               with_commas(gpus_of(spared)), with_commas(options.space.most_gpus)));
  }
  sizing.purchase = purchase_of(spared, candidate, options);
  if (options.planned_load() == 1) {
    gather_evidence(planning, sizing.planned, sizing);
    return sizing;
  }
  const Trials today(candidate.scenario, options.policy);
  const auto minimum = resized(today, sizing.planned, 1 / options.planned_load(), Rigour::proof);
  if (!minimum) {
    return refused(to_text(sizing.planned) +
                   " meets the SLO at the planned load but not at the stated one; the SLO is at "
                   "the edge of what it can do");
  }
  gather_evidence(today, *minimum, sizing);
  return sizing;
}

std::optional<Purchase> purchase_if(const Candidate& candidate, const SizingOptions& options,
                                    const Sizing& sizing, const WhatIf& change) {
  // Hardware that is k times as slow is the same hardware on a clock that runs k times as fast.
  ScenarioSpec scenario = candidate.scenario;
  for (Limit& limit : scenario.slo.limits) limit.limit = limit.limit / change.slower;
  scenario.workload = on_faster_clock(scenario.workload, change.slower);
  // Nothing is bought by these cases, so they get a glance, on the seed that set the count.
  scenario.seed = sizing.minimum.seed;
  const Trials trials(scenario, options.policy, options.planned_load() * change.load);
  const ClusterSpec& cluster = scenario.system.cluster;
  const auto nodes_of = [&](int count) {
    return ceil_div(
        footprint(with_spares(scaled_to(sizing.planned, count), cluster, options.nodes_down),
                  cluster),
        cluster.gpus_per_node);
  };
  // Counts that take the same nodes stand or fall with the highest of them.
  const auto fullest = [&](int count) {
    while (nodes_of(count + 1) == nodes_of(count)) ++count;
    return count;
  };
  std::optional<Deployment> deployment =
      least_scaled(sizing.planned, change.load * change.slower, [&](int count) {
        return trials.passes(scaled_to(sizing.planned, fullest(count)), Rigour::glance);
      });
  if (!deployment && !candidate.fixed_layout)
    deployment = find_cheapest(trials, options.space, options.nodes_down).best;
  if (!deployment) return std::nullopt;
  return purchase_of(with_spares(*deployment, scenario.system.cluster, options.nodes_down),
                     candidate, options);
}

std::optional<double> highest_load(const Candidate& candidate, const SizingOptions& options,
                                   const Sizing& sizing) {
  const Deployment all = filled(sizing.purchase, candidate.scenario.system.cluster);
  // Nothing is bought by this figure, so it is that of `run` on the first seed.
  TrialPolicy policy = options.policy;
  policy.seeds = 1;
  return highest_load(candidate.scenario, policy, all,
                      options.planned_load() * gpus_of(all) / gpus_of(sizing.planned),
                      Rigour::proof);
}

std::vector<CurvePoint> load_curve(const Sizing& sizing) {
  if (sizing.minimum.workload.is_batch()) return {{1, *sizing.run}};
  // A load at the very edge of capacity would otherwise take longer than all the others.
  const std::int64_t longest = sizing.run->outcome.metrics.counters().arrived;
  std::vector<CurvePoint> curve;
  for (const double load : {0.25, 0.5, 0.75, 1.0, 1.15, 1.3, 1.5}) {
    ScenarioSpec scenario = sizing.minimum;
    scenario.workload = scale_load(scenario.workload, load);
    curve.push_back({load, load == 1 ? *sizing.run
                                     : run(scenario, make_plan(scenario), {},
                                           {.patience = {Effort::glance, false, longest},
                                            .finds_sustained_rate = false})});
  }
  return curve;
}

}  // namespace rackcast
