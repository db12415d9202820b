#include "sim/study/judge/judge.hpp"

#include <algorithm>
#include <cmath>

#include "sim/serving/simulation.hpp"
#include "sim/study/judge/failures.hpp"
#include "sim/study/judge/steadiness.hpp"

namespace rackcast {
namespace {

using Certainty = StretchStats::Certainty;

/// A stated run this long settles a close verdict: a run without a length would use fewer requests.
constexpr double precise_requests = 40'000;

bool may_reject(const Workload& workload, const Plan& plan) {
  const std::int64_t input = workload.longest_input();
  const std::int64_t output =
      std::min<std::int64_t>(workload.longest_request() - input, most_request_tokens);
  return rejection_of({.input_tokens = static_cast<std::int32_t>(input),
                       .output_tokens = static_cast<std::int32_t>(output)},
                      plan)
      .has_value();
}

/// Whether a limit must fail, however fast the rest of a stated run's requests are.
bool must_miss(const Metrics& metrics, const Workload& workload) {
  if (workload.duration) return false;
  const auto measured = static_cast<double>(workload.requests - workload.warmup_requests);
  const Slo& slo = metrics.level().slo;
  for (std::size_t index = 0; index < slo.limits.size(); ++index) {
    const Limit& limit = slo.limits[index];
    if (limit.metric == Metric::itl || !limit.percentile) continue;
    std::int64_t late = 0;
    for (const ArrivalBlock& block : metrics.blocks()) late += block.tally.late[index];
    if (static_cast<double>(late) > measured * (1 - *limit.percentile / 100) + 2) return true;
  }
  return false;
}

/// What a run of a stated length shows about the long run.
struct Findings {
  bool keeps_up = false;
  std::optional<Verdict> limits;  ///< Where the limits and the rejections are settled.
};

/// A cycle stands for all later ones if it is far longer than its requests and leaves few open.
Findings read_cycles(const JudgedRun& run, const Workload& workload, const Workload& load) {
  constexpr double negligible_share = 0.02;
  const Metrics& metrics = run.outcome.metrics;
  const auto requests = static_cast<double>(workload.requests);
  if (requests + 1 < load.cycle()->requests) return {};
  const Counters& end = metrics.blocks().back().before;
  const Histogram& e2e = metrics.measured.latency(Metric::e2e);
  const double open = e2e.count() > 0 ? metrics.throughput.requests * e2e.mean() : 0;
  const bool is_long =
      std::max(open, static_cast<double>(end.open())) <= negligible_share * requests;
  const bool is_replay = workload.keeps_trace_times();
  const Certainty certainty = StretchStats(metrics, workload, {0, 1}).certainty(run.verdict);
  const bool settled = is_long ? certainty != Certainty::close || requests >= precise_requests
                               : is_replay && !run.verdict.met();
  // Conversations that are held up do not queue; they end late.
  constexpr double most_stretch = 1.1;
  const bool ends_in_time = workload.conversations == nullptr ||
                            metrics.span <= workload.cycle()->length * (most_stretch * requests /
                                                                        workload.cycle()->requests);
  return {is_long && ends_in_time &&
              static_cast<double>(end.waiting()) <= negligible_share / 4 * requests,
          settled ? std::optional(run.verdict) : std::nullopt};
}

Findings read_stationary(const JudgedRun& run, const Workload& workload) {
  constexpr std::int64_t least_requests = 500;
  constexpr double least_beyond = 5;
  // Clients that start together stay in waves, which a real population would not form.
  constexpr double margin_for_waves = 2;
  const Metrics& metrics = run.outcome.metrics;
  if (metrics.counters().arrived < least_requests || workload.plays_once) return {};
  const Stretch stretch = stretch_before(metrics, metrics.blocks().size() - 1);
  const StretchStats stats(metrics, workload, stretch);
  const bool steady = stats.is_steady();
  const Slo& slo = metrics.level().slo;
  const bool sampled = std::ranges::all_of(slo.limits, [&](const Limit& limit) {
    return stats.arrivals() * limit.request_share() * (1 - limit.percentile.value_or(0) / 100) >=
           least_beyond;
  });
  if (slo.limits.empty() || !sampled || (slo.window && slo.window != Slo::whole)) return {steady};
  Verdict verdict = check_tally(metrics.tally_of(stretch), metrics.level());
  verdict.requests = run.verdict.requests;
  verdict.rejections = run.verdict.rejections;
  const Certainty certainty = stats.certainty(verdict, workload.concurrency ? margin_for_waves : 1);
  const bool is_open = !workload.concurrency;
  const bool is_precise = is_open && stats.arrivals() >= precise_requests;
  // An open loop that shares no prefixes starts from its best state.
  const bool settled = certainty == Certainty::missed
                           ? is_open && (steady || !workload.shares_prefixes())
                           : steady && (certainty == Certainty::met || is_precise);
  return {steady, settled ? std::optional(verdict) : std::nullopt};
}

/// The steady verdict stands, but each limit shows the stated run's figure where the two agree.
Verdict overruled(const Verdict& stated, Verdict steady) {
  for (std::size_t index = 0; index < steady.limits.size(); ++index) {
    LimitCheck& check = steady.limits[index];
    const LimitCheck& own = stated.limits[index];
    const std::optional<Duration> figure = check.observed;
    if (own.met() == check.met() && own.observed) check = own;
    check.steady = figure;
  }
  return steady;
}

Verdict judge_long_run(const ScenarioSpec& scenario, const Plan& plan, const JudgedRun& run,
                       const ScenarioSpec& load, Patience patience, CapacityMemo& memo) {
  const Workload& workload = scenario.workload;
  const Verdict& stated = run.verdict;
  Findings evidence =
      workload.cycle() ? read_cycles(run, workload, load.workload) : read_stationary(run, workload);
  if (stated.limits.empty() &&
      (!may_reject(workload, plan) || rejections_are_clear(stated, workload)))
    evidence.limits = stated;
  Verdict verdict = !evidence.limits   ? stated
                    : workload.cycle() ? *evidence.limits
                                       : overruled(stated, *evidence.limits);
  if (evidence.limits && !verdict.met() && patience.stops_at_a_miss) return verdict;

  // Limits that are still open need a run without a length, which shows a growing queue too.
  const double affordable = evidence.limits ? 4 * static_cast<double>(workload.requests) : 0;
  std::optional<bool> kept_up =
      workload.concurrency || evidence.keeps_up ? true : keeps_up(load, plan, memo, affordable);
  // The capacity is that of every replica at once.
  if (kept_up == true && !evidence.keeps_up && scenario.system.deployment.has_shifts())
    kept_up.reset();
  if (kept_up == false) {
    declare_saturated(verdict, *load.workload.offered_rate());
    return verdict;
  }
  if (kept_up && evidence.limits) return verdict;
  patience.effort = std::min(patience.effort, Effort::verdict);
  patience.needs_latencies = false;
  const SimulationOptions simulation{
      .seed = scenario.seed, .slo = run.outcome.metrics.level().slo, .has_outages = true};
  Verdict steady = run_until_steady(plan, without_end(load.workload), simulation, patience).verdict;
  if (steady.holds_up_to == Effort::verdict) steady.holds_up_to = Effort::figures;
  // A miss that the stated run has settled stands, unless the queue turns out to grow.
  return evidence.limits && !verdict.met() && !steady.saturated ? verdict
                                                                : overruled(stated, steady);
}

/// Sessions that queue lose their caches, so an overload serves fewer than can be sustained.
double highest_rate_of_sessions(const ScenarioSpec& scenario, const Plan& plan,
                                const Verdict& verdict) {
  constexpr int halvings = 4;
  constexpr double lightest = 1e-3;
  const auto keeps_up_at = [&](double factor) {
    return !run_until_steady(plan, without_end(scale_load(scenario.workload, factor)),
                             {.seed = scenario.seed}, {Effort::glance, false, 100'000})
                .verdict.saturated;
  };
  double high = 1;
  double low =
      std::clamp(0.9 * verdict.sustained_rate.value_or(0) / *verdict.offered_rate, lightest, 0.9);
  for (; low > lightest && !keeps_up_at(low); low /= 2) high = low;
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = std::sqrt(low * high);
    (keeps_up_at(middle) ? low : high) = middle;
  }
  return low * *verdict.offered_rate;
}

double sustained_rate(const ScenarioSpec& load, const Plan& plan, const JudgedRun& run,
                      CapacityMemo& memo) {
  const Verdict& verdict = run.verdict;
  if (load.workload.mean_turns() > 1) return highest_rate_of_sessions(load, plan, verdict);
  // A load below the capacity can still collapse, and then its own run gives the rate.
  const auto shown = capacity_shown_by(run.outcome.metrics, load.workload, plan);
  const double highest = shown ? *shown : fleet_capacity(load, plan, memo);
  const double offered = *verdict.offered_rate;
  return highest < offered ? highest : verdict.sustained_rate.value_or(offered);
}

JudgedRun run_stated(const Plan& plan, const Workload& workload, SimulationOptions simulation,
                     bool stops_at_a_miss) {
  if (stops_at_a_miss) {
    simulation.watch = [&](const Metrics& metrics) {
      return must_miss(metrics, workload) ? Ending::stop : Ending::none;
    };
  }
  JudgedRun run{simulate(plan, workload, simulation)};
  Metrics& metrics = run.outcome.metrics;
  if (run.outcome.stopped) metrics.measure_all();
  run.verdict = check_tally(metrics.measured, metrics.level());
  run.verdict.cut_short = run.outcome.stopped;
  return run;
}

JudgedRun judge_load(const ScenarioSpec& scenario, const Plan& plan, SimulationOptions simulation,
                     const JudgeOptions& options) {
  const Workload& workload = scenario.workload;
  simulation.seed = scenario.seed;
  simulation.slo = with_limit_on_waiting(scenario.slo, workload);
  JudgedRun run = workload.until_steady
                      ? run_until_steady(plan, workload, simulation, options.patience)
                      : run_stated(plan, workload, simulation, options.patience.stops_at_a_miss);
  if (workload.is_batch() || (run.outcome.stopped && !workload.until_steady)) return run;

  // An SLO is about all of a trace, of which a stated length plays only the start.
  ScenarioSpec load = scenario;
  if (!scenario.slo.limits.empty()) load.workload = without_length(workload);
  CapacityMemo own;
  CapacityMemo& memo = options.memo != nullptr ? *options.memo : own;
  if (!workload.until_steady)
    run.verdict = judge_long_run(scenario, plan, run, load, options.patience, memo);
  if (run.verdict.saturated && options.finds_sustained_rate)
    run.verdict.sustained_rate = sustained_rate(load, plan, run, memo);
  return run;
}

/// The figures are those of a run through the failures. The SLO must hold in it, and also for good
/// on the cluster that they leave.
JudgedRun judge_failures(const ScenarioSpec& scenario, const Plan& plan,
                         SimulationOptions simulation, const JudgeOptions& options) {
  constexpr double longer = 4;
  const ClusterSpec& cluster = scenario.system.cluster;
  const auto run_through = [&](double times) {
    const ScenarioSpec spanning = spanning_failures(scenario, plan, times);
    simulation.seed = scenario.seed;
    simulation.slo = with_limit_on_waiting(spanning.slo, spanning.workload);
    simulation.series_steps = failure_series_steps;
    return run_stated(plan, spanning.workload, simulation, false);
  };
  JudgedRun run = run_through(1);
  const bool has_backlog = std::ranges::any_of(
      failure_effects(cluster, run.outcome),
      [](const FailureEffect& effect) { return effect.outcome.out_for && !effect.recovery; });
  if (scenario.workload.is_batch()) return run;
  const ScenarioSpec lasting = after_failures(scenario);
  const Verdict steady =
      judge_load(lasting, make_plan(lasting), {.has_outages = true}, options).verdict;
  if (has_backlog && scenario.workload.until_steady && !steady.saturated) run = run_through(longer);
  if (steady.saturated || (!steady.met() && run.verdict.met()))
    run.verdict = overruled(run.verdict, steady);
  return run;
}

}  // namespace

JudgedRun judge(const ScenarioSpec& scenario, const Plan& plan, SimulationOptions simulation,
                const JudgeOptions& options) {
  simulation.has_outages = true;
  JudgedRun run = scenario.system.cluster.failures.empty()
                      ? judge_load(scenario, plan, std::move(simulation), options)
                      : judge_failures(scenario, plan, std::move(simulation), options);
  run.verdict.may_serve = plan.may_serve;
  return run;
}

}  // namespace rackcast
