#include "sim/study/size/purchase.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/study/size/cache_choice.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "sim/study/size/search/settings.hpp"

namespace rackcast {
namespace {

/// A seed on which the deployment passes and one replica fewer fails in either pool. Where the two
/// pools fail on different seeds, further ones are tried, and failing that the seed shows the first
/// pool's shortfall.
std::uint64_t deciding_seed(const Trials& trials, const Deployment& deployment,
                            const std::vector<Shortfall>& smaller) {
  constexpr int further_seeds = 20;
  std::vector<std::uint64_t> seeds = trials.seeds();
  for (int further = 0; further < further_seeds; ++further) seeds.push_back(seeds.back() + 1);
  for (const std::uint64_t seed : seeds) {
    const auto fails = [&](const Shortfall& fewer) { return trials.fails(fewer.deployment, seed); };
    if (std::ranges::all_of(smaller, fails) && !trials.fails(deployment, seed)) return seed;
  }
  return *std::ranges::find_if(
      seeds, [&](std::uint64_t seed) { return trials.fails(smaller.front().deployment, seed); });
}

/// Fills in how the shortfall's deployment fails. False where it meets the SLO on every seed.
bool explain_shortfall(const Trials& trials, std::uint64_t preferred, Shortfall& shortfall) {
  std::vector<std::uint64_t> seeds = trials.seeds();
  seeds.insert(seeds.begin(), preferred);
  const auto failed = std::ranges::find_if(
      seeds, [&](std::uint64_t seed) { return trials.fails(shortfall.deployment, seed); });
  if (failed == seeds.end()) return false;
  shortfall.seed = *failed;
  shortfall.limit = "memory";
  shortfall.reason = "the longest requests do not fit in memory";
  const Finding finding = trials.test(shortfall.deployment, *failed, Rigour::proof);
  const Verdict& verdict = finding.verdict;
  if (verdict.limits.empty()) return true;  // It does not fit.
  const LimitCheck& check = verdict.tightest();
  shortfall.requests = finding.requests;
  shortfall.allowed = check.limit.limit;
  if (verdict.rejects_too_many() || (!verdict.saturated && std::isinf(check.ratio()))) return true;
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
  return true;
}

/// Runs the minimum, and finds what keeps it from being smaller.
void gather_evidence(const Trials& trials, const Deployment& deployment, SizedCandidate& sized) {
  std::vector<Shortfall> one_fewer;
  for (std::size_t pool = 0; pool < deployment.pools.size(); ++pool) {
    if (const int count = deployment.pools[pool].layout.replicas; count > 1)
      one_fewer.push_back(
          {deployment.pools[pool].phase, with_replicas(deployment, pool, count - 1)});
  }
  sized.minimum = trials.scenario_for(deployment);
  sized.minimum.seed = deciding_seed(trials, deployment, one_fewer);
  sized.run = run(sized.minimum);
  std::vector<std::string> reasons;
  const auto try_smaller = [&](Shortfall shortfall, const std::string& words) {
    if (!explain_shortfall(trials, sized.minimum.seed, shortfall)) return;
    if (reasons.empty()) sized.limit = shortfall.limit;
    reasons.push_back(words + ", " + shortfall.reason);
    if (!one_fewer.empty()) sized.one_fewer.push_back(std::move(shortfall));
  };
  for (const Shortfall& fewer : one_fewer) {
    try_smaller(fewer, fewer.pool == Phase::both
                           ? "with one replica fewer"
                           : fmt::format("with one {} replica fewer", name_of(fewer.pool)));
  }
  const std::optional<Deployment>& smaller = sized.search.next_smaller;
  if (reasons.empty() && smaller && gpus_of(*smaller) < gpus_of(deployment)) {
    try_smaller({Phase::both, *smaller},
                fmt::format("on the most promising smaller layout ({})", to_text(*smaller)));
  }
  sized.limit_text = join(reasons, "; ");
  if (!reasons.empty()) return;
  if (gpus_of(deployment) != sized.search.smallest_fit) {
    sized.limit = "layout";
    sized.limit_text = "one replica of this layout is enough for the stated load";
    return;
  }
  sized.limit = "memory";
  sized.limit_text = fmt::format(
      "this is the smallest layout that holds the model in memory, with {} of weights on each GPU",
      to_text(sized.run->plan.tightest_pool().memory.weights));
}

/// Runs the spared deployment with nodes down in each pool in turn, and gives that pool more
/// replicas until it passes. Returns the worse run. Throws Infeasible.
RunResult withstand_failures(const Trials& trials, int nodes_down, Deployment& spared) {
  constexpr int most_additions = 8;
  std::optional<RunResult> worst;
  for (std::size_t pool = 0; pool < spared.pools.size(); ++pool) {
    for (int added = 0;; ++added, ++spared.pools[pool].layout.replicas) {
      const ScenarioSpec failing = with_nodes_down(trials.scenario_for(spared), nodes_down)[pool];
      RunResult result = run(failing, {}, {.finds_sustained_rate = false});
      if (!result.verdict.met() && added < most_additions) continue;
      if (!result.verdict.met()) throw Infeasible(reasons_of(result.verdict, result.plan).front());
      if (!worst || result.attainment < worst->attainment) worst = std::move(result);
      break;
    }
  }
  return *std::move(worst);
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

SearchOutcome search_candidate(const Candidate& candidate, const Trials& trials,
                               const SizingOptions& options) {
  if (!candidate.fixed_layout) return find_cheapest(trials, options.space, options.nodes_down);
  Deployment given = candidate.scenario.system.deployment;
  const PoolSettings settings(trials.scenario(), options.space);
  for (PoolSpec& pool : given.pools) pool = settings.with_exchange(pool);
  SearchOutcome outcome{.layouts = 1, .settings = 1};
  const Deployment even = with_replicas(with_replicas(given, 0, 1), given.pools.size() - 1, 1);
  const int gpus = options.space.most_gpus_on(candidate.cluster());
  const int most = std::clamp(gpus / gpus_of(even), 1, trials.most_useful_replicas());
  const Finding finding = trials.glance(even);
  if (finding.may_be_met() || !(finding.fails_at_any_count || trials.fails_when_idle(even))) {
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

Purchase purchase_of(const Deployment& deployment, const Candidate& candidate,
                     const SizingOptions& options) {
  const ClusterSpec& cluster = candidate.cluster();
  const int nodes = nodes_of(deployment, cluster);
  const int racked = round_up(nodes, std::max(1, cluster.gpus_per_domain / cluster.gpus_per_node));
  Order order{equipment_of(cluster, options.whole_racks.value_or(true) ? racked : nodes),
              equipment_of(cluster, options.whole_racks.value_or(false) ? racked : nodes)};
  const PoolSpec& first = deployment.pools.front();
  for (const KvTier& tier : shape_pool(candidate.scenario.system, first).tiers) {
    for (Equipment* equipment : {&order.owned, &order.rented}) {
      const int gpus = deployment.pools.size() > 1 ? first.layout.total_gpus() : equipment->gpus;
      (tier.medium == Medium::memory ? equipment->memory_gb : equipment->storage_gb) +=
          tier.size.value / 1e9 * (tier.shared ? 1 : gpus);
    }
  }
  return {deployment, order, order.at(candidate.prices)};
}

Deployment filled(const SizedCandidate& sized) {
  const Deployment& deployment = sized.purchase.deployment;
  const int gpus = sized.purchase.equipment.gpus;
  const auto too_many = [&](int count) {
    return footprint(scaled_to(deployment, count), sized.cluster()) > gpus;
  };
  const int replicas = most_replicas(deployment);
  return scaled_to(deployment, *least_passing(replicas + 1, gpus + 1, replicas + 1, too_many) - 1);
}

SizedCandidate size_candidate(const Candidate& candidate, const SizingOptions& options) {
  SizedCandidate sized{candidate};
  const std::shared_ptr<const Trials> chosen = choose_caches(sized, options);
  const Trials& planning = *chosen;
  const auto refused = [&](const std::string& reason) {
    sized.reason = reason;
    return sized;
  };
  if (!sized.search.best) return refused(sized.search.reason);
  const std::optional<Deployment> proved = resized(planning, *sized.search.best, 1, Rigour::proof);
  if (!proved) {
    return refused(to_text(*sized.search.best) +
                   " meets the SLO in the search's runs, but no count of it does in a full one");
  }
  sized.planned = *proved;
  Deployment spared = with_spares(sized.planned, sized.cluster(), options.nodes_down);
  try {
    if (options.nodes_down > 0)
      sized.degraded = withstand_failures(planning, options.nodes_down, spared);
  } catch (const Infeasible& reason) {
    return refused(fmt::format("with {}, {}", nodes_down_text(options.nodes_down), reason.what()));
  }
  if (gpus_of(spared) > options.space.most_gpus) {
    return refused(fmt::format("it needs {} GPUs, over sizing.max_gpus of {}",
                               with_commas(gpus_of(spared)), with_commas(options.space.most_gpus)));
  }
  if (options.planned_load() == 1) {
    gather_evidence(planning, sized.planned, sized);
  } else {
    const Trials today(sized.scenario, options.policy);
    const auto minimum = resized(today, sized.planned, 1 / options.planned_load(), Rigour::proof);
    if (!minimum) {
      return refused(to_text(sized.planned) +
                     " meets the SLO at the planned load but not at the stated one; the SLO is at "
                     "the edge of what it can do");
    }
    gather_evidence(today, *minimum, sized);
  }
  sized.purchase = purchase_of(spared, sized, options);
  sized.cost = yearly_cost(sized.purchase.order, sized.prices);
  // The full runs may have moved the count.
  if (const auto option = std::ranges::find(sized.cache_options, true, &CacheOption::is_chosen);
      option != sized.cache_options.end()) {
    option->gpus = sized.purchase.equipment.gpus;
    option->cost = sized.cost.total;
  }
  sized.reason = broken_cap(sized.purchase.equipment, sized.cost, sized.cluster(), options);
  return sized;
}

std::optional<Purchase> purchase_if(const SizedCandidate& sized, const SizingOptions& options,
                                    double slower, double load) {
  // Hardware that is k times as slow is the same hardware on a clock that runs k times as fast.
  ScenarioSpec scenario = sized.scenario;
  for (Limit& limit : scenario.slo.limits) limit.limit = limit.limit / slower;
  scenario.workload = on_faster_clock(scenario.workload, slower);
  // Nothing is bought by these cases, so one short run judges them, on the seed that set the count.
  scenario.seed = sized.minimum.seed;
  const Trials trials(scenario, options.policy, options.planned_load() * load);
  const ClusterSpec& cluster = sized.cluster();
  const auto nodes_for = [&](int count) {
    return nodes_of(with_spares(scaled_to(sized.planned, count), cluster, options.nodes_down),
                    cluster);
  };
  std::optional<Deployment> deployment = least_scaled(sized.planned, load * slower, [&](int count) {
    // Counts that take the same nodes stand or fall with the highest of them.
    while (nodes_for(count + 1) == nodes_for(count)) ++count;
    return trials.passes(scaled_to(sized.planned, count), Rigour::glance);
  });
  if (!deployment && !sized.fixed_layout)
    deployment = find_cheapest(trials, options.space, options.nodes_down, Rigour::glance).best;
  if (!deployment) return std::nullopt;
  return purchase_of(with_spares(*deployment, cluster, options.nodes_down), sized, options);
}

std::optional<double> highest_load(const SizedCandidate& sized, const SizingOptions& options) {
  const Deployment all = filled(sized);
  // Nothing is bought by this figure, so it is that of `run` on the first seed.
  const TrialPolicy policy{.seeds = 1, .most_requests = options.policy.most_requests};
  return highest_load(sized.scenario, policy, all,
                      options.planned_load() * gpus_of(all) / gpus_of(sized.planned),
                      Rigour::proof);
}

std::vector<CurvePoint> load_curve(const SizedCandidate& sized) {
  // A load at the very edge of capacity would otherwise take longer than all the others.
  const std::int64_t longest = sized.run->outcome.metrics.counters().arrived;
  const JudgeOptions briefly{.patience = {Effort::glance, false, longest},
                             .finds_sustained_rate = false};
  std::vector<CurvePoint> curve;
  for (const double load : {0.25, 0.5, 0.75, 1.0, 1.15, 1.3, 1.5}) {
    if (load != 1 && sized.minimum.workload.is_batch()) continue;
    ScenarioSpec scenario = sized.minimum;
    scenario.workload = scale_load(scenario.workload, load);
    const RunResult result = load == 1 ? *sized.run : run(scenario, {}, briefly);
    curve.push_back({load, result.throughput(), result.latency(Metric::ttft),
                     result.latency(Metric::tpot), result.verdict.met()});
  }
  return curve;
}

}  // namespace rackcast
