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
  explicit Stretches(const RunOutcome& outcome) : series_(outcome.metrics.series) {
    constexpr double least_requests = 1000;
    constexpr Duration shortest = seconds(10);
    constexpr Duration longest = seconds(60);
    const Duration needed = seconds(least_requests / outcome.metrics.throughput.requests);
    length = std::max(series_.step(), std::clamp(needed, shortest, longest));
    end = outcome.metrics.blocks().back().start - Instant{};
  }

  std::optional<double> throughput(Duration from, Duration to) const {
    const TimeStep sum = series_.sum_of(from, to);
    if (sum.length == Duration()) return std::nullopt;
    return static_cast<double>(sum.output_tokens) / sum.length.value;
  }
  std::optional<Duration> ttft(Duration from, Duration to) const {
    const Histogram sample = series_.sum_of(from, to).latency(Metric::ttft);
    return sample.count() > 0 ? std::optional(seconds(sample.mean())) : std::nullopt;
  }
  /// Calls `visit` with the start of each stretch from one time to another, until it says stop.
  void scan(Duration from, Duration to, const auto& visit) const {
    const Duration stride = std::max(series_.step(), length / 10);
    while (from <= std::min(to, end - length) && !visit(from)) from += stride;
  }

  Duration length;
  Duration end;  ///< Of the arrivals.

 private:
  const TimeSeries& series_;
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

std::vector<FailureEffect> failure_effects(const ClusterSpec& cluster, const RunOutcome& outcome) {
  if (outcome.failures.empty() || outcome.stopped) return {};
  const Stretches stretches(outcome);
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
