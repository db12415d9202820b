#include "sim/study/measure/timing/step_sample.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace rackcast {

StepSample::StepSample(const ServingRun& run, const EngineTiming& timing)
    : run_(run), timing_(timing) {
  prediction_ = predict(run, &timing, {}, {.on_step = [&](const StepReport& step) { add(step); }});
  drop_unused_steps();
}

void StepSample::add(const StepReport& report) {
  constexpr std::size_t most_kept = 8;
  const bool has_prompts = std::ranges::any_of(report.work, &RankWork::chunks);
  bool is_kept = false;
  for (const std::size_t metric : {0, 1}) {
    Stratum& stratum = strata_.at(metric).at(has_prompts ? 1 : 0);
    const std::int64_t requests = metric == 0 ? report.before_first_token : report.decoding;
    stratum.waited += report.time.value * static_cast<double>(requests);
    if (stratum.gap == 0) stratum.gap = stratum.next_mark = stratum.waited;
    while (stratum.gap > 0 && stratum.waited >= stratum.next_mark) {
      if (!std::exchange(is_kept, true)) {
        KeptStep& kept =
            steps_.emplace_back(KeptStep{report, {report.work.begin(), report.work.end()}});
        for (RankWork& work : kept.work) {
          work.windowed_contexts = kept.windowed_contexts.emplace_back(
              work.windowed_contexts.begin(), work.windowed_contexts.end());
        }
      }
      stratum.steps.push_back(steps_.size() - 1);
      if (stratum.steps.size() == most_kept) {
        for (std::size_t i = 0; i < most_kept / 2; ++i) stratum.steps[i] = stratum.steps[2 * i + 1];
        stratum.steps.resize(most_kept / 2);
        stratum.gap *= 2;
      }
      stratum.next_mark += stratum.gap;
    }
  }
}

void StepSample::drop_unused_steps() {
  std::vector<KeptStep> used;
  std::map<std::size_t, std::size_t> places;
  for (Stratum& stratum : std::views::join(strata_)) {
    for (std::size_t& step : stratum.steps) {
      const auto [place, is_new] = places.try_emplace(step, used.size());
      if (is_new) used.push_back(std::move(steps_[step]));
      step = place->second;
    }
  }
  steps_ = std::move(used);
}

std::vector<Duration> StepSample::times_under(const EngineTiming& timing,
                                              std::vector<Pool>& pools) const {
  for (Pool& pool : pools) pool.engine.timing = timing;
  std::map<std::array<int, 3>, StepCosts> costs;
  std::vector<Duration> times;
  times.reserve(steps_.size());
  for (const auto& [report, work, windows] : steps_) {
    const Pool& pool = pools[report.pool];
    const Stage& stage = pool.stages[report.stage];
    StepCosts& own = costs
                         .try_emplace({report.pool, report.replica, report.stage}, pool, stage,
                                      pool.replicas[report.replica].links[report.stage],
                                      pool.draft && stage.head ? &*pool.draft : nullptr)
                         .first->second;
    const Step step = own.step(work);
    times.push_back(step.cost.total() + step.starved(report.lead));
  }
  return times;
}

std::vector<LatencyChange> StepSample::changes_under(std::span<const EngineTiming> timings) const {
  if (!prediction_) return std::vector<LatencyChange>(timings.size());
  const Workload& workload = run_.scenario->workload;
  const double prompt = workload.mean_input_tokens();
  const double first_share =
      std::min(1.0, workload.concurrency.value_or(1) / static_cast<double>(workload.requests));
  const auto work_of = [&](const EngineTiming& timing) {
    return timing.request_time + timing.prompt_token_time * prompt;
  };
  // The part of a TTFT that is spent outside steps, where `first` of it is of the first requests.
  const auto delay_of = [&](const EngineTiming& timing, double first) {
    const double work = work_of(timing_) > 0 ? work_of(timing) / work_of(timing_) : 0;
    const double cold = timing_.cold_start > 0 ? timing.cold_start / timing_.cold_start : 0;
    return prediction_->front_end_time * work + prediction_->cold_start * (first * cold) +
           seconds(timing.request_latency + timing.stream_time * prediction_->streams_met +
                   (run_.plan->disaggregated() ? timing.handover_latency : 0));
  };
  std::vector<Pool> pools = run_.plan->pools;
  const std::vector<Duration> before = times_under(timing_, pools);
  std::vector<LatencyChange> changes;
  changes.reserve(timings.size());
  for (const EngineTiming& timing : timings) {
    const std::vector<Duration> after = times_under(timing, pools);
    const auto rise_in = [&](const std::array<Stratum, 2>& strata) {
      double rise = 0;
      for (const Stratum& stratum : strata) {
        const double share = stratum.waited / (strata[0].waited + strata[1].waited);
        for (const std::size_t step : stratum.steps)
          rise +=
              share * (after[step] / before[step] - 1) / static_cast<double>(stratum.steps.size());
      }
      return rise;
    };
    const auto change_of = [&, rise = rise_in(strata_[0])](Duration ttft, double first) {
      const Duration in_steps = std::max(Duration(), ttft - delay_of(timing_, first));
      return 1 + (in_steps * rise + delay_of(timing, first) - delay_of(timing_, first)) / ttft;
    };
    const Spread& ttft = prediction_->ttft;
    changes.push_back({1 + rise_in(strata_[1]), change_of(ttft.mean, first_share),
                       change_of(ttft.p50, first_share >= 0.5 ? 1 : 0),
                       change_of(ttft.p99, first_share > 0.01 ? 1 : 0)});
  }
  return changes;
}

}  // namespace rackcast
