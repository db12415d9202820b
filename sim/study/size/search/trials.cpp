#include "sim/study/size/search/trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/document.hpp"
#include "base/parallel.hpp"
#include "sim/serving/simulation.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "sim/study/size/search/counts.hpp"

namespace rackcast {
namespace {

ScenarioSpec at_load(ScenarioSpec scenario, double load) {
  if (load != 1) scenario.workload = scale_load(scenario.workload, load);
  return scenario;
}

bool seed_matters(const ScenarioSpec& scenario) {
  const Workload& workload = scenario.workload;
  return !workload.keeps_trace_times() ||
         shape_pool(scenario.system, scenario.system.deployment.pools.back())
                 .engine.speculation.draft_tokens > 0;
}

std::string key_of(const Deployment& deployment, std::uint64_t seed, const StandIn& stand_in) {
  std::string key = fmt::format("{} {} {} {} {}", seed, stand_in.at_peak, stand_in.share,
                                stand_in.load, stand_in.handover.value);
  for (const PoolSpec& pool : deployment.pools)
    key += fmt::format(" {} {} {} {}", name_of(pool.phase), to_text(pool.layout),
                       to_json(pool.engine, false), pool.gpu.is_null());
  return key;
}

}  // namespace

Trials::Trials(ScenarioSpec scenario, const TrialPolicy& policy, double load)
    : scenario_(at_load(std::move(scenario), load)),
      policy_(policy),
      stand_ins_(scenario_, policy_) {
  constexpr int usual_seeds = 3;
  const int seeds = seed_matters(scenario_) ? policy.seeds.value_or(usual_seeds) : 1;
  for (int seed = 0; seed < seeds; ++seed) seeds_.push_back(scenario_.seed + seed);
  if (!policy.ledger) return;
  const System& system = scenario_.system;
  const Value limits =
      Value::list_of(scenario_.slo.limits, [](const Limit& one) { return one.limit.value; });
  name_ = to_json(Value::list({describe(system.model), describe(system.cluster), limits,
                               scenario_.seed, describe(system.precisions), system.engine,
                               describe(scenario_.slo), describe(scenario_.workload),
                               name_of(system.deployment.router), policy.nodes_down}),
                  false);
}

int Trials::step_of(int count) const {
  return is_crowded() ? std::max(1, count / policy_.count_steps) : 1;
}

int Trials::most_useful_replicas() const {
  constexpr double least = 500;
  constexpr double peak_over_mean = 10;
  constexpr double token_s = 0.05;
  const Workload& workload = scenario_.workload;
  if (workload.concurrency) return *workload.concurrency;
  if (workload.is_batch()) return static_cast<int>(workload.requests);
  const double open = *workload.offered_rate() * (1 + token_s * workload.mean_output_tokens());
  return static_cast<int>(std::clamp<double>(peak_over_mean * open, least, max_cluster_gpus));
}

ScenarioSpec Trials::scenario_for(const Deployment& deployment) const {
  ScenarioSpec scenario = scenario_;
  scenario.system.deployment = deployment;
  return scenario;
}

Trials::Known Trials::simulate(const Deployment& deployment, std::uint64_t seed, Rigour rigour,
                               const StandIn& played) const {
  const JudgeOptions options{.patience = stand_ins_.patience_for(rigour),
                             .finds_sustained_rate = false};
  const auto judged = [&](const ScenarioSpec& tried) -> Known {
    Plan plan = make_plan(tried);
    if (!plan.may_serve) {
      return {{.fails_at_any_count = true,
               .reason = "it would not start: " + plan.launch_faults.front()}};
    }
    if (rigour != Rigour::proof && !tried.workload.is_batch() && exceeds_every_bound(tried, plan))
      return {{.cut_short = true, .reason = "the queue grows without end", .limit = "capacity"}};
    // A run that may be kept for the result says where its time went.
    const bool is_whole =
        rigour >= Rigour::all_seeds && played.extent() == Extent::whole && policy_.nodes_down == 0;
    JudgedRun run =
        judge(tried, plan, {.series_steps = is_whole ? usual_series_steps : 0}, options);
    if (rigour != Rigour::proof && is_crowded() && run.verdict.rejects_too_many() &&
        !plainly_rejects_too_many(run.verdict, tried.workload)) {
      // That may be the luck of a short run, and says nothing of this count. The proof settles it.
      ScenarioSpec tolerant = tried;
      tolerant.slo.max_rejected = 1;
      run = judge(tolerant, plan, {}, options);
      run.verdict.is_rough = true;
    }
    Known known{finding_of(run, tried.workload, plan)};
    if (rigour < Rigour::all_seeds && options.patience.least_lifetimes > 0 &&
        run.verdict.is_rough && run.verdict.cut_short) {
      constexpr double plain_ratio = 1.25;
      const bool is_plain = !run.verdict.saturated && run.verdict.tightest().ratio() > plain_ratio;
      known.finding.holds_up_to = is_plain ? Effort::verdict : Effort::glance;
    }
    const bool is_as_run = is_whole && run.verdict.holds_up_to == Effort::figures &&
                           (rigour == Rigour::proof || !options.patience.most_requests) &&
                           !run.verdict.is_rough;
    if (is_as_run && known.finding.met)
      known.run =
          std::make_shared<const std::pair<Plan, JudgedRun>>(std::move(plan), std::move(run));
    return known;
  };
  ScenarioSpec scenario = scenario_for(deployment);
  scenario.seed = seed;
  if (played.at_peak) scenario.workload = stand_ins_.workload();
  std::vector<Known> cases;
  try {
    std::vector<ScenarioSpec> failing = with_nodes_down(scenario, policy_.nodes_down);
    if (policy_.fails_pools_together && failing.size() > 1) {
      const std::vector<Fault>& others = failing.back().system.cluster.faults;
      std::ranges::copy(others | std::views::drop(scenario.system.cluster.faults.size()),
                        std::back_inserter(failing.front().system.cluster.faults));
      failing.pop_back();
    }
    cases.resize(failing.size());
    parallel_for(cases.size(), [&](std::size_t pool) {
      cases[pool] = judged(played.cell_of(failing[pool]).scenario);
      cases[pool].finding.pool = static_cast<int>(pool);
    });
  } catch (const Infeasible& reason) {
    return {{.reason = reason.what()}};
  }
  // The worse case, and as unsure as either where both are met.
  Known worst = std::ranges::min(cases, {}, [](const Known& one) {
    return std::tuple(one.finding.met, one.finding.met ? one.finding.attainment : 0);
  });
  Finding& all = worst.finding;
  all.extent = played.extent();
  for (const Known& one : cases) {
    if (!all.met) break;
    all.holds_up_to = std::min(all.holds_up_to, one.finding.holds_up_to);
    all.cut_short = all.cut_short || one.finding.cut_short;
    all.is_rough = all.is_rough || one.finding.is_rough;
  }
  return worst;
}

/// A small question can afford to run a plain miss again, for the figures that `run` gives.
bool Trials::settles(const Finding& known, Rigour rigour) const {
  return known.holds_up_to >= effort_of(known.met ? rigour : std::min(rigour, Rigour::all_seeds)) &&
         (rigour != Rigour::proof || (!known.is_rough && (!known.cut_short || is_large())));
}

Finding Trials::recall(const Deployment& deployment, std::uint64_t seed, Rigour rigour,
                       Duration handover) const {
  rigour = std::max(rigour, stand_ins_.least_rigour(deployment));
  StandIn played = stand_ins_.of(deployment, rigour);
  played.handover = handover;
  const std::string key = key_of(deployment, seed, played);
  {
    const std::lock_guard lock(mutex_);
    const auto known = known_.find(key);
    if (known != known_.end() && settles(known->second.finding, rigour))
      return known->second.finding;
  }
  Known known;
  const auto afresh = [&] { return (known = simulate(deployment, seed, rigour, played)).finding; };
  known.finding = policy_.ledger
                      ? policy_.ledger->find_or(
                            fmt::format("{} {} {}", name_, key, static_cast<int>(rigour)), afresh)
                      : afresh();
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace(key);
  // Another thread may have run the same trial meanwhile.
  if (is_new || !settles(entry->second.finding, rigour)) {
    simulations_ += known.finding.simulations;
    entry->second = std::move(known);
  }
  return entry->second.finding;
}

/// Clients who wait for their replies would load a pool alone more than they load it in a pair.
bool Trials::may_part(const Deployment& deployment) const {
  return deployment.pools.size() > 1 && !scenario_.workload.concurrency && is_crowded();
}

/// Pools alone move no KV, and their cells need not keep a proportion.
Finding Trials::test_apart(const Deployment& pair, std::uint64_t seed, Rigour rigour) const {
  const EngineTiming timing = shape_pool(scenario_.system, pair.pools.back()).engine.timing;
  const double streams = stand_ins_.open_requests(pair) / pair.pools.back().layout.replicas;
  // In steps of 10 ms, so that pairs with about as many decode replicas share the prefill's trial.
  const Duration handover =
      seconds(std::floor(100 * (timing.handover_latency + timing.stream_time * streams)) / 100);
  std::array<Finding, 2> alone;
  for (const int pool : {0, 1}) {
    Finding& finding = alone.at(pool);
    finding =
        recall({{pair.pools[pool]}, pair.router}, seed, rigour, pool == 0 ? handover : Duration());
    finding.extent = Extent::pool;
    finding.pool = pool;
    if (!finding.met) return finding;
  }
  return std::ranges::min(alone, {}, &Finding::holds_up_to);
}

/// A proof is a whole run, unless a pool misses alone, or a stand-in misses even with less load.
Finding Trials::test(const Deployment& deployment, std::uint64_t seed, Rigour rigour) const {
  if (may_part(deployment)) {
    Finding apart = test_apart(deployment, seed, std::min(rigour, Rigour::all_seeds));
    // One or two decode replicas may pass behind a prefill pool although they miss alone.
    const bool is_sure = !apart.met && deployment.pools[apart.pool].layout.replicas > 2;
    if (rigour < Rigour::all_seeds || is_sure) return apart;
  } else if (rigour == Rigour::proof &&
             stand_ins_.of(deployment, Rigour::lenient).extent() != Extent::whole &&
             !recall(deployment, seed, Rigour::lenient).may_be_met()) {
    if (Finding brief = recall(deployment, seed, Rigour::all_seeds); !brief.met) return brief;
  }
  return recall(deployment, seed, rigour);
}

bool Trials::is_counted_on_cells(const Deployment& deployment, std::size_t pool) const {
  constexpr int many_replicas = 64;
  return deployment.pools[pool].layout.replicas >= many_replicas &&
         stand_ins_.of(deployment, Rigour::all_seeds).share < 1;
}

Finding Trials::screen(const Deployment& deployment) const {
  if (stand_ins_.of(deployment, Rigour::screen).share <
      stand_ins_.of(deployment, Rigour::lenient).share / 2) {
    Finding finding = test(deployment, seeds_[0], Rigour::screen);
    if (!finding.may_be_met()) return finding;
  }
  return test(deployment, seeds_[0], Rigour::lenient);
}

bool Trials::needs_one_seed(const Deployment& deployment, Rigour rigour) const {
  constexpr std::int64_t many_requests = 30'000;
  if (rigour < Rigour::proof) return is_crowded();
  return is_large() && !policy_.seeds &&
         test(deployment, seeds_[0], rigour).requests >= many_requests;
}

bool Trials::passes(const Deployment& deployment, Rigour rigour) const {
  if (rigour < Rigour::glance) return screen(deployment).may_be_met();
  if (rigour == Rigour::glance || needs_one_seed(deployment, rigour))
    return test(deployment, seeds_[0], rigour).met;
  if (!test(deployment, seeds_[is_large() ? 0 : hardest_seed_.load()], rigour).met) return false;
  std::vector<Finding> findings(seeds_.size());
  parallel_for(seeds_.size(), [&](std::size_t index) {
    findings[index] = test(deployment, seeds_[index], rigour);
  });
  const auto failed = std::ranges::find(findings, false, &Finding::met);
  if (failed != findings.end()) hardest_seed_ = failed - findings.begin();
  return failed == findings.end();
}

Finding Trials::first_miss(const Deployment& deployment, Rigour rigour) const {
  for (const std::uint64_t seed : seeds_) {
    if (Finding finding = test(deployment, seed, rigour); !finding.met) return finding;
  }
  throw std::logic_error("the deployment passes");
}

bool Trials::fails_when_idle(const Deployment& deployment) const {
  constexpr std::int64_t requests = 1000;
  // A high percentile of so few requests may lie this far above that of a whole run.
  constexpr double sampling_margin = 1.15;
  ScenarioSpec alone = scenario_for(scaled_to(deployment, 1));
  alone.system.cluster.faults.clear();
  const bool is_whole = !alone.workload.until_steady && alone.workload.requests <= requests;
  // The start of a trace need not be like the rest.
  if (alone.workload.replay && !is_whole) return false;
  alone.workload = with_requests(from_busy_clients(alone.workload, 1),
                                 is_whole ? alone.workload.requests : requests);
  const Slo slo{alone.slo.limits, Slo::whole, alone.slo.rejections_allowed()};
  ++simulations_;
  try {
    const Metrics metrics =
        rackcast::simulate(make_plan(alone), alone.workload, {alone.seed, slo}).metrics;
    const Verdict verdict = check_tally(metrics.measured, metrics.level());
    return verdict.tightest().ratio() > (is_whole ? 1 : sampling_margin) ||
           plainly_rejects_too_many(verdict, alone.workload);
  } catch (const Infeasible&) {
    return true;
  }
}

RunResult Trials::result_of(const Deployment& deployment, std::uint64_t seed) const {
  ScenarioSpec scenario = scenario_for(deployment);
  scenario.seed = seed;
  std::unique_lock lock(mutex_);
  const auto known = known_.find(key_of(deployment, seed, StandIn()));
  const auto kept = known != known_.end() ? known->second.run : nullptr;
  lock.unlock();
  return kept ? rackcast::result_of(scenario, kept->first, kept->second)
              : run(scenario, {.series_steps = usual_series_steps});
}

}  // namespace rackcast
