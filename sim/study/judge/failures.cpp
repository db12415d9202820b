#include "sim/study/judge/failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/serving/outages.hpp"

namespace rackcast {
namespace {

constexpr Duration least_aftermath = seconds(300);

[[noreturn]] void refuse_failure(const Failure& failure, const std::string& why) {
  throw InputError(failure.place, why);
}

void check_failed_node(const Failure& failure, const Plan& plan) {
  const Cluster& cluster = plan.network->cluster();
  if (failure.node >= cluster.nodes()) {
    refuse_failure(failure, fmt::format("there is no node {}: the deployment takes {}, from 0",
                                        failure.node, counted(cluster.nodes(), "node")));
  }
  const auto is_hit = [&](const ReplicaPlan& one) {
    return is_on_node(one, cluster, failure.node);
  };
  if (plan.encode && std::ranges::any_of(plan.encode->replicas, is_hit))
    refuse_failure(failure,
                   "this node has GPUs of the encode pool, whose failure is not simulated");
}

/// A run's series, read in stretches that are long enough for chance to move them little.
class Stretches {
 public:
  Stretches(const RunOutcome& outcome, Duration step) : series_(outcome.series), step_(step) {
    constexpr double least_requests = 1000;
    constexpr Duration shortest = seconds(10);
    constexpr Duration longest = seconds(60);
    const Duration needed = seconds(least_requests / outcome.metrics.throughput.requests);
    length = std::max(step, std::clamp(needed, shortest, longest));
    end = outcome.metrics.blocks().back().start - Instant{};
  }

  std::optional<double> throughput(Duration from, Duration to) const {
    const auto [sum, time] = sum_of(from, to);
    return time > Duration() ? std::optional(static_cast<double>(sum.output_tokens) / time.value)
                             : std::nullopt;
  }
  std::optional<Duration> ttft(Duration from, Duration to) const {
    const TimeStep sum = sum_of(from, to).first;
    return sum.arrivals > 0 ? std::optional(sum.ttft / static_cast<double>(sum.arrivals))
                            : std::nullopt;
  }
  /// Calls `visit` with the start of each stretch from one time to another, until it says stop.
  void scan(Duration from, Duration to, const auto& visit) const {
    const Duration stride = std::max(step_, length / 10);
    while (from <= std::min(to, end - length) && !visit(from)) from += stride;
  }

  Duration length;
  Duration end;  ///< Of the arrivals.

 private:
  std::pair<TimeStep, Duration> sum_of(Duration from, Duration to) const {
    const auto first = std::max<std::int64_t>(0, std::llround(from / step_));
    const auto last = std::min<std::int64_t>(std::llround(to / step_), std::ssize(series_));
    TimeStep sum;
    for (auto index = first; index < last; ++index) {
      const TimeStep& step = series_[index];
      sum = {sum.output_tokens + step.output_tokens, sum.arrivals + step.arrivals,
             sum.ttft + step.ttft};
    }
    return {sum, step_ * static_cast<double>(last - first)};
  }

  const std::vector<TimeStep>& series_;
  Duration step_;
};

/// `calm` is the time of the run's first failure.
void measure_effect(const Stretches& stretches, Duration calm, FailureEffect& effect) {
  constexpr double recovered_ratio = 1.5;
  const Duration at = effect.failure.at;
  // The first half of a short lead is the ramp.
  const Duration from = std::max(calm / 2, calm - least_aftermath);
  effect.throughput_before = stretches.throughput(from, calm);
  effect.ttft_before = stretches.ttft(from, calm);
  const Duration back = effect.outcome.out_for ? at + *effect.outcome.out_for : stretches.end;
  stretches.scan(at, std::max(at, back - stretches.length), [&](Duration start) {
    const Duration stop = start + stretches.length;
    if (const auto rate = stretches.throughput(start, stop))
      effect.lowest_throughput = std::min(effect.lowest_throughput.value_or(*rate), *rate);
    effect.worst_ttft = std::max(effect.worst_ttft, stretches.ttft(start, stop));
    return false;
  });
  if (effect.outcome.replicas == 0) effect.recovery = Duration();
  if (!effect.outcome.out_for) return;
  // With no calm before it, the run's end shows what is normal.
  const std::optional<Duration> normal =
      effect.ttft_before ? effect.ttft_before
                         : stretches.ttft(stretches.end - stretches.length, stretches.end);
  stretches.scan(back, stretches.end, [&](Duration start) {
    if (normal && stretches.ttft(start, start + stretches.length) <= *normal * recovered_ratio)
      effect.recovery = start - at;
    return effect.recovery.has_value();
  });
}

}  // namespace

std::optional<double> FailureEffect::dip() const {
  if (!(throughput_before > 0) || !lowest_throughput) return std::nullopt;
  return std::max(0.0, 1 - *lowest_throughput / *throughput_before);
}

ScenarioSpec after_failures(ScenarioSpec scenario) {
  ClusterSpec& cluster = scenario.system.cluster;
  for (const Failure& failure : std::exchange(cluster.failures, {})) {
    if (!failure.back_after)
      cluster.faults.push_back({.node = failure.node, .place = failure.place});
  }
  return scenario;
}

ScenarioSpec spanning_failures(ScenarioSpec scenario, const Plan& plan, double times) {
  constexpr double most_requests = 1e8;
  const ClusterSpec& cluster = scenario.system.cluster;
  Workload& workload = scenario.workload;
  Duration length;
  for (const Failure& failure : cluster.failures) {
    check_failed_node(failure, plan);
    Duration out;
    for (const Pool& pool : plan.pools) {
      if (failure.back_after)
        out = std::max(out, *failure.back_after + pool.start_time(cluster.gpus_per_node));
    }
    length = std::max(length, failure.at + out + std::max(out / 2, least_aftermath) * times);
    if (workload.until_steady &&
        workload.offered_rate().value_or(0) * length.value > most_requests) {
      refuse_failure(failure,
                     fmt::format("a run until this failure is over would pass the limit of "
                                 "{} requests; let it come sooner, or be shorter",
                                 with_commas(most_requests)));
    }
  }
  if (!scenario.slo.window && !workload.is_batch()) scenario.slo.window = usual_window;
  if (!workload.until_steady) return scenario;
  if (workload.concurrency) {
    workload.until_steady = false;
    workload.duration = length;
    workload.warmup_requests =
        std::max<std::int64_t>(workload.warmup_requests, *workload.concurrency);
    return scenario;
  }
  const double requests = std::max(
      workload.offered_rate().value() * at_mean_rate(workload.arrivals.schedule, length).value,
      workload.cycle().value_or(Cycle()).requests);
  const std::int64_t warmup = std::exchange(workload.warmup_requests, 0);
  workload = with_requests(std::move(workload), std::llround(requests) + warmup);
  workload.warmup_requests = warmup;
  return scenario;
}

/// A second, unless the failures span so long that the series would be large.
Duration series_step_for(const ClusterSpec& cluster) {
  constexpr double most_steps = 100'000;
  Duration step = seconds(1);
  for (const Failure& failure : cluster.failures)
    step = std::max(step, (failure.at + failure.back_after.value_or(Duration())) / most_steps);
  return step;
}

std::vector<FailureEffect> failure_effects(const ClusterSpec& cluster, const RunOutcome& outcome) {
  if (outcome.failures.empty() || outcome.stopped) return {};
  const Stretches stretches(outcome, series_step_for(cluster));
  const Duration calm = std::ranges::min(cluster.failures, {}, &Failure::at).at;
  std::vector<FailureEffect> effects;
  for (const Failure& failure : cluster.failures) {
    if (failure.at > outcome.end - Instant{}) {
      refuse_failure(failure, fmt::format("the run ends after {}, before this failure; leave its "
                                          "length out, or make it longer",
                                          to_text(outcome.end - Instant{})));
    }
    effects.push_back({failure, outcome.failures[effects.size()]});
    measure_effect(stretches, calm, effects.back());
  }
  return effects;
}

}  // namespace rackcast
