#include "sim/study/measure/timing/timing_lines.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

/// Slopes come from a closed loop's first few rounds; the level always comes from the whole run.
/// Two pools need more, as a queue builds slowly before the weaker one.
std::optional<std::int64_t> shortened(const ServingRun& run) {
  const Workload& workload = run.scenario->workload;
  const std::int64_t rounds = run.plan->disaggregated() ? 5 : 2;
  constexpr std::int64_t least = 24;
  if (!workload.concurrency) return std::nullopt;
  return std::min(workload.requests, std::max(least, rounds * *workload.concurrency));
}

struct Observation {
  Duration predicted;
  Duration measured;
  bool is_ttft = false;
};

std::vector<Observation> observations(const ServingRun& run,
                                      const std::optional<ServingPrediction>& prediction) {
  std::vector<Observation> all;
  if (!prediction) return all;
  if (run.ttft) all.push_back({prediction->ttft.mean, *run.ttft, true});
  if (run.tpot && prediction->tpot) {
    all.push_back({prediction->tpot->mean, *run.tpot});
  } else if (run.tpot_median && prediction->tpot) {
    all.push_back({prediction->tpot->p50, *run.tpot_median});
  } else if (run.e2e) {
    all.push_back({prediction->e2e.mean, *run.e2e});
  }
  return all;
}

/// Whether a parameter can move this run at all.
bool matters(const TimingField& field, const ServingRun& run) {
  const auto member = field.member;
  if (member == &EngineTiming::handover_latency || member == &EngineTiming::stream_time)
    return run.plan->disaggregated();
  if (member == &EngineTiming::cold_start) return run.scenario->workload.cold_start;
  const Pool& last = run.plan->pools.back();
  if (member == &EngineTiming::verify_time || member == &EngineTiming::draft_time)
    return last.draft.has_value();
  if (member == &EngineTiming::network_factor) {
    return std::ranges::any_of(run.plan->pools, [](const Pool& pool) {
      return pool.replicas.front().links.front().tensor_leaves_domain;
    });
  }
  if (member == &EngineTiming::planning_launches)
    return !last.engine.overlap_scheduling || !run.plan->pools.front().engine.overlap_scheduling;
  if (member == (last.decoding.text == Text::real ? &EngineTiming::expert_skew
                                                  : &EngineTiming::real_text_skew))
    return false;
  const bool of_experts =
      member == &EngineTiming::expert_skew || member == &EngineTiming::real_text_skew ||
      member == &EngineTiming::expert_overhead_factor ||
      member == &EngineTiming::own_expert_kernels || member == &EngineTiming::small_expert_factor ||
      member == &EngineTiming::large_expert_factor;
  if (member == &EngineTiming::collective_factor ||
      member == &EngineTiming::collective_latency_factor || member == &EngineTiming::rank_wait)
    return std::ranges::any_of(run.plan->pools,
                               [](const Pool& pool) { return pool.layout.replica_gpus() > 1; });
  // A batch's factor tells from a quarter of that batch upwards.
  const int clients = run.scenario->workload.concurrency.value_or(INT_MAX);
  if ((member == &EngineTiming::batch_1024_factor && clients <= 256) ||
      (member == &EngineTiming::batch_256_factor && clients <= 64) ||
      (member == &EngineTiming::batch_64_factor && clients <= 16))
    return false;
  return !of_experts || has_routed_experts(run.scenario->system.model);
}

Band band_of(const std::vector<double>& ratios) {
  return {std::min(1.0, quantile(ratios, 0.1)), std::max(1.0, quantile(ratios, 0.9))};
}

}  // namespace

double TimingLine::at(std::span<const double> moves) const {
  return std::inner_product(slopes.begin(), slopes.end(), moves.begin(), ratio);
}

void draw_lines(const ServingRun& run, const EngineTiming& centre,
                std::span<const TimingField> fields, bool new_slopes,
                std::vector<TimingLine>& lines) {
  const std::vector<Observation> whole = observations(run, predict(run, &centre));
  const bool is_first = lines.empty();
  lines.resize(whole.size(), {.slopes = std::vector<double>(fields.size())});
  for (std::size_t i = 0; i < whole.size(); ++i) {
    lines[i].is_ttft = whole[i].is_ttft;
    lines[i].ratio = whole[i].predicted / whole[i].measured;
  }
  if (!new_slopes) return;
  const auto requests = shortened(run);
  const auto brief = [&](const EngineTiming& timing) {
    return observations(run, predict(run, &timing, requests));
  };
  const std::vector<Observation> base = brief(centre);
  parallel_for(fields.size(), [&](std::size_t field) {
    if (!matters(fields[field], run)) return;
    // A long step, because a short one would measure only which request meets which batch.
    const auto member = fields[field].member;
    EngineTiming moved = centre;
    moved.*member += fields[field].spread;
    const std::vector<Observation> after = brief(moved);
    for (std::size_t i = 0; i < std::min({lines.size(), base.size(), after.size()}); ++i) {
      // A fixed delay adds the same time to a run of any length; other costs scale with it.
      const bool is_delay = member == &EngineTiming::request_latency ||
                            member == &EngineTiming::handover_latency ||
                            member == &EngineTiming::cold_start;
      const Duration change = after[i].predicted - base[i].predicted;
      // A cold start delays only the first requests, which are more of a short run.
      const double share = member == &EngineTiming::cold_start && requests
                               ? static_cast<double>(*requests) /
                                     static_cast<double>(run.scenario->workload.requests)
                               : 1;
      const double slope = is_delay ? change * share / whole[i].measured
                                    : lines[i].ratio * (change / base[i].predicted);
      // Two rounds' slopes are averaged, which halves what chance adds to them.
      lines[i].slopes[field] = is_first ? slope : std::midpoint(slope, lines[i].slopes[field]);
    }
  });
}

std::optional<ErrorBands> bands_of(const std::vector<double>& ttft,
                                   const std::vector<double>& tpot) {
  constexpr std::size_t least_runs = 30;
  if (std::min(ttft.size(), tpot.size()) < least_runs) return std::nullopt;
  return ErrorBands{band_of(ttft), band_of(tpot)};
}

}  // namespace rackcast
