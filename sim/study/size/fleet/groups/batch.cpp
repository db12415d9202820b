#include "sim/study/size/fleet/groups/batch.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "sim/study/size/search/counts.hpp"
#include "sim/study/size/search/settings.hpp"

namespace rackcast {
namespace {

/// The most promising for each GPU, and the best of the smallest.
std::vector<PoolSetting> batch_finalists(const Candidate& candidate, const SizingOptions& options) {
  constexpr std::size_t finalists = 3;
  SearchSpace space = options.space;
  space.pools = {1};
  PoolSettings settings(candidate.scenario, space);
  const std::vector<PoolSpec>& given = candidate.scenario.system.deployment.pools;
  if (candidate.fixed_layout && given.size() == 1) {
    PoolSetting one{settings.with_exchange(given.front())};
    one.pool.layout.replicas = 1;
    return {one};
  }
  const int most = space.most_gpus_on(candidate.cluster());
  while (settings.next_size() <= std::min(most, settings.usual_size()))
    settings.widen(settings.next_size());
  std::vector<PoolSetting> all = settings.of(Phase::both);
  std::erase_if(all, [](const PoolSetting& setting) { return setting.fails_at_any_count; });
  if (all.empty()) {
    throw Infeasible(settings.refusal.empty() ? "no layout holds the model and its longest request"
                                              : settings.refusal);
  }
  const auto size_of = [](const PoolSetting& setting) {
    return setting.pool.layout.replica_gpus();
  };
  std::ranges::stable_sort(all, std::greater(), [&](const PoolSetting& setting) {
    return setting.bound.rate / size_of(setting);
  });
  const auto smallest = std::ranges::min_element(all, {}, size_of);
  std::vector kept(all.begin(),
                   all.begin() + static_cast<std::ptrdiff_t>(std::min(finalists, all.size())));
  if (smallest - all.begin() >= std::ssize(kept)) kept.push_back(*smallest);
  return kept;
}

/// A sample's run pays for filling and emptying the batch, so its rate is on the safe side.
std::optional<BatchLayout> measured_batch(ScenarioSpec scenario, const PoolSetting& setting) {
  constexpr std::int64_t sample_requests = 20'000;
  constexpr double sampling_margin = 0.98;
  scenario.system.deployment.pools = {setting.pool};
  ScenarioSpec sample = scenario;
  sample.slo = {.max_rejected = scenario.slo.max_rejected};
  // The start of a trace need not be like the rest.
  if (!sample.workload.replay)
    sample.workload =
        with_requests(sample.workload, std::min(sample.workload.requests, sample_requests));
  RunResult result = run(sample);
  if (!result.verdict.met()) return std::nullopt;
  const Metrics& metrics = result.outcome.metrics;
  const double rate =
      sampling_margin * static_cast<double>(metrics.requests.arrived) / metrics.span.value;
  return BatchLayout{std::move(scenario), std::move(result), rate};
}

Duration batch_start_time(const BatchLayout& layout) {
  return layout.run.plan.pools.front().start_time(layout.scenario.system.cluster.gpus_per_node);
}

/// The last requests take as long as one does, however many replicas there are.
Duration time_to_work(const BatchLayout& layout, Duration deadline) {
  const std::optional<Spread>& tpot = layout.run.latency(Metric::tpot);
  const double longest = std::ranges::max(layout.scenario.workload.longest_replies());
  return deadline - (tpot ? std::min(tpot->mean * longest, deadline / 2) : Duration());
}

BatchShare share_with(const BatchLayout& layout, int most, Duration deadline, const Shifts& free) {
  BatchShare share{free};
  for (Shift& slot : share.replicas)
    slot.count = std::min(most, slot.count / layout.replica_gpus());
  const Shifts serving = once_started(share.replicas, batch_start_time(layout));
  const Duration day = period_of(serving);
  const Duration time = time_to_work(layout, deadline);
  std::pair least{HUGE_VAL, Duration()};
  for (Duration edge; const Shift& shift : serving) {
    const Duration before = edge - time + day * std::ceil(time / day);
    for (const Duration start : {edge, before})
      least = std::min(least, {count_seconds(serving, start, start + time), start});
    edge += shift.length;
  }
  share.requests = static_cast<std::int64_t>(least.first * layout.rate);
  share.worst_start = least.second;
  return share;
}

}  // namespace

BatchLayout find_batch_layout(const Candidate& candidate, const SizingOptions& options,
                              Duration deadline) {
  const std::vector<PoolSetting> finalists = batch_finalists(candidate, options);
  std::vector<std::optional<BatchLayout>> layouts(finalists.size());
  parallel_for(layouts.size(), [&](std::size_t index) {
    layouts[index] = measured_batch(candidate.scenario, finalists[index]);
  });
  std::erase(layouts, std::nullopt);
  if (layouts.empty()) throw Infeasible("every layout rejects too many of its requests");
  const double rate = static_cast<double>(candidate.scenario.workload.requests) *
                      options.planned_load() / deadline.value;
  const auto gpus_for = [&](const std::optional<BatchLayout>& layout) {
    const double each = layout.value().rate;
    return std::pair(std::ceil(rate / each) * layout->replica_gpus(),
                     layout->replica_gpus() / each);
  };
  return std::ranges::min_element(layouts, {}, gpus_for)->value();
}

BatchShare take_room(const BatchLayout& layout, std::int64_t requests, Duration deadline,
                     Shifts& free) {
  const int room = most_of(free) / layout.replica_gpus();
  const int most = least_passing(0, room, 1, [&](int replicas) {
                     return share_with(layout, replicas, deadline, free).requests >= requests;
                   }).value_or(room);
  BatchShare share = share_with(layout, most, deadline, free);
  share.requests = std::min(share.requests, requests);
  for (std::size_t slot = 0; slot < free.size() && share.requests > 0; ++slot)
    free[slot].count -= share.replicas[slot].count * layout.replica_gpus();
  return share;
}

ScenarioSpec batch_scenario(const BatchLayout& layout, const BatchShare& share) {
  ScenarioSpec scenario = layout.scenario;
  scenario.workload = with_requests(std::move(scenario.workload), share.requests);
  Layout& pool = scenario.system.deployment.pools.front().layout;
  pool.replicas = most_of(share.replicas);
  pool.shifts = from_time(share.replicas, share.worst_start);
  if (pool.shifts.size() == 1) pool.shifts.clear();
  return scenario;
}

}  // namespace rackcast
