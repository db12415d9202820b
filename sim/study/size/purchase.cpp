#include "sim/study/size/purchase.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "sim/study/size/cache_choice.hpp"
#include "sim/study/size/fleet/draw.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "sim/study/size/search/settings.hpp"
#include "sim/study/size/shortfalls.hpp"

namespace rackcast {
namespace {

/// Runs the spared deployment with nodes down in each pool, and gives it more replicas until it
/// passes. Returns the worse run. Throws Infeasible.
Finding withstand_failures(const Trials& planning, int nodes_down, Deployment& spared) {
  constexpr int most_additions = 6;
  TrialPolicy policy = planning.policy();
  policy.nodes_down = nodes_down;
  policy.fails_pools_together = planning.is_large();
  const Trials trials(planning.scenario(), policy);
  for (int added = 0;; ++added) {
    Finding finding = trials.test(spared, trials.seeds().front(), Rigour::proof);
    if (finding.met) return finding;
    if (added == most_additions) throw Infeasible(finding.reason);
    spared = grown(trials, spared, finding, added);
  }
}

/// Judges the search's best whole, with what it lacks added. Returns the obstacle, if there is one.
std::string prove_plan(const Trials& planning, const SizingOptions& options, SizedCandidate& sized,
                       Deployment& spared) {
  const Deployment& best = sized.search.best.value();
  // The runs with nodes down are whole too, and harder. A large question affords only those.
  const bool is_proved_below =
      planning.is_large() && options.nodes_down > 0 && options.planned_load() != 1;
  const auto proved =
      resized(planning, best, 1, is_proved_below ? Rigour::all_seeds : Rigour::proof);
  if (!proved)
    return to_text(best) +
           " meets the SLO in the search's runs, but no count of it does in a full one";
  sized.planned = *proved;
  try {
    sized.nodes_down = nodes_down_for(sized.planned, sized.cluster(), options);
    spared = with_spares(sized.planned, sized.cluster(), sized.nodes_down);
    if (sized.nodes_down > 0)
      sized.degraded = withstand_failures(planning, sized.nodes_down, spared);
  } catch (const Infeasible& reason) {
    return sized.nodes_down == 0
               ? reason.what()
               : fmt::format("with {}, {}", nodes_down_text(sized.nodes_down), reason.what());
  }
  return "";
}

/// By over 4% and a replica of each pool.
bool is_far_above(const Deployment& needed, const Deployment& expected) {
  constexpr double near = 1.04;
  return gpus_of(needed) > near * gpus_of(expected) + gpus_of(scaled_to(expected, 1));
}

/// The factor on its load with which a glance passes what has been proved.
double load_for_glances(const Trials& planning, const Deployment& planned) {
  constexpr int most_steps = 12;
  if (!planning.is_crowded() || !planning.policy().has_cells) return 1;
  const auto passes = [&](int steps) {
    TrialPolicy policy = planning.policy();
    policy.glance_load = std::pow(load_step, -steps);
    return Trials(planning.scenario(), policy).passes(planned, Rigour::glance);
  };
  return std::pow(load_step, -least_passing(0, most_steps, 0, passes).value_or(most_steps));
}

}  // namespace

Equipment equipment_of(const ClusterSpec& cluster, int nodes) {
  if (nodes == 0) return {};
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
    const auto count = least_passing(1, most, 1, [&](int replicas) {
      return trials.passes(scaled_to(even, replicas), Rigour::glance);
    });
    if (count && options.space.on_best) options.space.on_best(scaled_to(even, *count));
    if (count) outcome.best = resized(trials, scaled_to(even, *count), 1, Rigour::all_seeds);
    if (outcome.best && most_replicas(*outcome.best) > most) outcome.best.reset();
  }
  if (!outcome.best) {
    outcome.reason =
        fmt::format("no count of {} meets the SLO; with one replica, {}", to_text(even),
                    finding.met ? "it is too close to call" : finding.reason);
  }
  return outcome;
}

Order order_of(int nodes, int present_nodes, const Candidate& candidate,
               const SizingOptions& options) {
  const ClusterSpec& cluster = candidate.cluster();
  const auto added = [&](int count) {
    Equipment equipment = equipment_of(cluster, count);
    if (count > 0 && present_nodes > 0) {
      equipment.switches = std::max(0, equipment_of(cluster, present_nodes + count).switches -
                                           equipment_of(cluster, present_nodes).switches);
    }
    return equipment;
  };
  const int racked = round_up(nodes, std::max(1, cluster.gpus_per_domain / cluster.gpus_per_node));
  const int quoted = candidate.prices.rack ? candidate.prices.rack_nodes.value() : 1;
  return {added(round_up(options.whole_racks.value_or(true) ? racked : nodes, quoted)),
          added(options.whole_racks.value_or(false) ? racked : nodes)};
}

void add_tiers(const System& system, const Deployment& deployment, int gpus, double share,
               Equipment& equipment) {
  const PoolSpec& first = deployment.pools.front();
  if (deployment.pools.size() > 1) gpus = first.layout.total_gpus();
  for (const KvTier& tier : shape_pool(system, first).tiers) {
    (tier.medium == Medium::memory ? equipment.memory_gb : equipment.storage_gb) +=
        share * tier.size.value / 1e9 * (tier.shared ? 1 : gpus);
  }
}

Purchase purchase_of(const Deployment& deployment, const Candidate& candidate,
                     const SizingOptions& options) {
  Order order = order_of(nodes_of(deployment, candidate.cluster()), 0, candidate, options);
  for (Equipment* equipment : {&order.owned, &order.rented})
    add_tiers(candidate.scenario.system, deployment, equipment->gpus, 1, *equipment);
  return {deployment, order, order.at(candidate.prices), order.at(candidate.prices).gpus};
}

Deployment filled(const SizedCandidate& sized) {
  const Deployment& deployment = sized.purchase.deployment;
  const int gpus = sized.purchase.gpus_to_fill;
  const auto too_many = [&](int count) {
    return footprint(scaled_to(deployment, count), sized.cluster()) > gpus;
  };
  const int replicas = most_replicas(deployment);
  return scaled_to(deployment, *least_passing(replicas + 1, gpus + 1, replicas + 1, too_many) - 1);
}

SizedCandidate size_candidate(const Candidate& candidate, SizingOptions options,
                              const std::function<void(SizingStage, const Deployment&)>& on_best) {
  SizedCandidate sized{candidate};
  options.space.on_best = std::bind_front(on_best, SizingStage::searching);
  std::shared_ptr<const Trials> chosen = choose_caches(sized, options);
  if (const auto& best = sized.search.best;
      best && options.availability && !sized.fixed_layout &&
      gpus_of(scaled_to(*best, 1)) > sized.cluster().gpus_per_node) {
    // Smaller replicas make cheaper spares, which only the first search could count.
    SizingOptions counted = options;
    counted.nodes_down = nodes_down_for(*best, sized.cluster(), options);
    sized = {candidate};
    chosen = choose_caches(sized, counted);
  }
  const Trials& planning = *chosen;
  const auto refused = [&](const std::string& reason) {
    sized.reason = reason;
    return sized;
  };
  if (!sized.search.best) return refused(sized.search.reason);
  on_best(SizingStage::proving, *sized.search.best);
  Deployment spared;
  std::string obstacle = prove_plan(planning, options, sized, spared);
  if (!planning.is_large() && obstacle.empty() && is_far_above(sized.planned, *sized.search.best)) {
    // The search's runs were too short for this load, so they may have chosen the wrong layout.
    sized.side_rigour = Rigour::proof;
    SearchSpace space = options.space;
    space.most_gpus = gpus_of(spared) - 1;
    if (const auto better =
            sized.fixed_layout
                ? std::nullopt
                : find_cheapest(planning, space, options.nodes_down, Rigour::proof).best) {
      sized.search.best = better;
      obstacle = prove_plan(planning, options, sized, spared);
    }
  }
  if (planning.is_crowded() && options.policy.has_cells &&
      (!obstacle.empty() ||
       is_far_above(spared, with_spares(*sized.search.best, sized.cluster(), sized.nodes_down)))) {
    // The fleet is unlike its cells, as where its fabric is the limit, so they may have misled.
    options.policy.has_cells = false;
    return size_candidate(candidate, options, on_best);
  }
  if (!obstacle.empty()) return refused(obstacle);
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
  sized.has_cells = options.policy.has_cells;
  sized.planned_load = options.planned_load();
  sized.glance_load = load_for_glances(planning, sized.planned);
  sized.purchase = purchase_of(spared, sized, options);
  const std::vector<Power> work =
      power_over_idle(sized.scenario, options.policy, filled(sized), options.utilisation);
  sized.purchase.order.undrawn_kw_per_gpu = undrawn_kw(
      sized.cluster().gpu, sized.purchase.equipment.gpus, std::reduce(work.begin(), work.end()));
  price_cache_options(sized);
  sized.cost = yearly_cost(sized.purchase.order, sized.prices);
  sized.reason = broken_cap(sized.purchase.equipment, sized.cost, sized.cluster(), options);
  return sized;
}

ScenarioSpec on_slower_hardware(ScenarioSpec scenario, double slower) {
  // That is the same hardware on a clock that runs so many times as fast.
  for (Limit& limit : scenario.slo.limits) limit.limit = limit.limit / slower;
  scenario.workload = on_faster_clock(scenario.workload, slower);
  return scenario;
}

std::optional<Purchase> purchase_if(const SizedCandidate& sized, const SizingOptions& options,
                                    double slower, double load) {
  ScenarioSpec scenario = on_slower_hardware(sized.scenario, slower);
  // Nothing is bought by these cases, so one short run judges them, on the seed that set the count.
  scenario.seed = sized.minimum.seed;
  const Trials trials(scenario, options.policy.on_one_seed(), options.planned_load() * load);
  const ClusterSpec& cluster = sized.cluster();
  const auto nodes_for = [&](int count) {
    return nodes_of(spared(scaled_to(sized.planned, count), cluster, options), cluster);
  };
  const auto passes = [&](int count) {
    // Counts that take the same nodes stand or fall with the highest of them.
    while (nodes_for(count + 1) == nodes_for(count)) ++count;
    return trials.passes(scaled_to(sized.planned, count), sized.side_rigour);
  };
  std::optional<Deployment> deployment =
      trials.may_part(sized.planned) ? resized(trials, sized.planned, load * slower, Rigour::glance)
                                     : least_scaled(trials, sized.planned, load * slower, passes);
  if (!deployment && !sized.fixed_layout)
    deployment = find_cheapest(trials, options.space, options.nodes_down, Rigour::glance).best;
  if (!deployment) return std::nullopt;
  Purchase purchase = purchase_of(spared(*deployment, cluster, options), sized, options);
  purchase.order.undrawn_kw_per_gpu = sized.purchase.order.undrawn_kw_per_gpu;
  return purchase;
}

std::optional<double> highest_load(const SizedCandidate& sized, const SizingOptions& options) {
  const Deployment all = filled(sized);
  const double planned = options.planned_load();
  const double guess = planned * gpus_of(all) / gpus_of(sized.planned);
  // Nothing is bought by this figure, so it is that of `run` on the first seed, or of a stand-in.
  const TrialPolicy policy = options.policy.on_one_seed();
  if (!Trials(sized.scenario, policy, planned).is_large())
    return highest_load(sized.scenario, policy, all, guess, Rigour::proof);
  return std::max(planned,
                  highest_load(sized.scenario, policy, all, guess, Rigour::glance).value_or(0));
}

std::vector<CurvePoint> load_curve(const SizedCandidate& sized, const SizingOptions& options) {
  auto [cell, patience] =
      Trials(sized.minimum, options.policy).stand_ins().sample_of(sized.minimum.system.deployment);
  patience.stops_at_a_miss = false;
  // A load at the very edge of capacity would otherwise take longer than all the others.
  patience.most_requests = std::min(patience.most_requests.value_or(INT64_MAX),
                                    sized.run->outcome.metrics.counters().arrived);
  const bool is_whole =
      cell.scenario.workload.offered_rate() == sized.minimum.workload.offered_rate() &&
      cell.share == 1;
  const double share = cell.share;
  std::vector<CurvePoint> curve;
  for (const double load : {0.25, 0.5, 0.75, 1.0, 1.15, 1.3, 1.5}) {
    if (load != 1 && sized.minimum.workload.is_batch()) continue;
    ScenarioSpec scenario = cell.scenario;
    scenario.workload = scale_load(scenario.workload, load);
    const RunResult result =
        load == 1 && is_whole
            ? *sized.run
            : run(scenario, {}, {.patience = patience, .finds_sustained_rate = false});
    const auto [requests, input, output, within_limits] = result.throughput();
    curve.push_back({load,
                     {requests / share, input / share, output / share, within_limits / share},
                     result.latency(Metric::ttft),
                     result.latency(Metric::tpot),
                     load == 1 || result.verdict.met()});
  }
  return curve;
}

}  // namespace rackcast
