#include "sim/study/judge/capacity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/document.hpp"
#include "sim/serving/simulation.hpp"
#include "sim/study/judge/cell.hpp"
#include "sim/study/judge/replica_bounds.hpp"
#include "sim/study/judge/steadiness.hpp"

namespace rackcast {
namespace {

constexpr double probe_blocks = 16;

/// Enough to fill every scheduler's batch or KV cache, and to leave some waiting.
double saturating_clients(const Workload& workload, const Plan& plan) {
  constexpr double surplus = 1.25;
  constexpr double waiting = 16;
  const double tokens = std::min<double>(
      workload.mean_input_tokens() + workload.mean_output_tokens() / 2, plan.max_context);
  double clients = 0;
  for (const Pool& pool : plan.pools) {
    const double fitting = pool.memory.kv_layout.sequences_of(static_cast<std::int32_t>(tokens));
    clients += static_cast<double>(std::ssize(pool.replicas) * pool.layout.dp) *
               (surplus * std::min<double>(fitting, pool.engine.max_batch_size) + waiting);
  }
  return std::min<double>(clients, most_users);
}

double probe_block_requests(double clients, int level) {
  return std::max(SimulationOptions().block_requests, clients / 3) * std::pow(4, level);
}

/// Preemptions, evicted prefixes and steps past the largest graph can make a full batch serve fewer
/// than a smaller one.
bool may_be_past_peak(const Metrics& metrics, const Workload& load, const Plan& plan) {
  return metrics.counters().preemptions > 0 || load.shares_prefixes() ||
         std::ranges::any_of(plan.pools, [](const Pool& pool) {
           return pool.engine.max_batch_size > pool.engine.cuda_graph_tokens;
         });
}

Capacity probe(const Workload& load, const Plan& plan, double clients, int level) {
  const Workload workload = without_end(from_busy_clients(load, static_cast<int>(clients)));
  SimulationOptions options{.block_requests = probe_block_requests(clients, level)};
  const double length = probe_blocks * options.block_requests * (1 - 1e-9);
  options.watch = [&](const Metrics& metrics) {
    const std::deque<ArrivalBlock>& blocks = metrics.blocks();
    const bool enough =
        blocks.back().position >= length &&
        blocks[stretch_before(metrics, blocks.size() - 1).first].position >= clients;
    return enough ? Ending::stop : Ending::none;
  };
  const RunOutcome outcome = simulate(plan, workload, options);
  const Metrics& metrics = outcome.metrics;
  const Stretch stretch = stretch_before(metrics, metrics.blocks().size() - 1);
  const auto requests = static_cast<double>(metrics.added_in(stretch).arrived);
  // The error has two parts: lengths that are sampled (a trace's are not), and clients that finish
  // in waves.
  constexpr double wave_share = 0.05;
  const double dispersion =
      load.replay ? 0 : metrics.blocks()[stretch.first].tally.length_dispersion();
  return {requests / metrics.length_of(stretch).value,
          std::sqrt(dispersion / requests) + wave_share * clients / requests,
          may_be_past_peak(metrics, load, plan)};
}

/// Where a full batch may be past the peak, smaller ones are tried too.
Capacity highest_capacity(const ScenarioSpec& scenario, const Plan& plan, CapacityMemo& memo) {
  constexpr double step = 0.7;
  constexpr double significant_fall = 0.97;
  Capacity best;
  double clients = saturating_clients(scenario.workload, plan);
  for (int unimproved = 0; unimproved < 2 && clients >= 1; clients *= step) {
    const Capacity capacity = memo.at(scenario, plan, clients, 0);
    if (capacity.rate < significant_fall * best.rate) break;
    unimproved = capacity.rate > best.rate ? 0 : unimproved + 1;
    if (unimproved == 0) best = capacity;
    if (!capacity.may_be_past_peak) break;
  }
  return best;
}

}  // namespace

Capacity CapacityMemo::at(const ScenarioSpec& scenario, const Plan& plan, double clients,
                          int level) {
  constexpr std::size_t most_known = 4096;
  Value document = scenario.document;
  Value workload = document.or_null("workload");
  for (const char* key : {"rate", "requests", "duration", "warmup", "arrivals", "burstiness",
                          "schedule", "speedup", "scale"})
    workload.erase(key);
  for (const char* key : {"seed", "slo"}) document.erase(key);
  const std::string key =
      fmt::format("{} {} {} {}", clients, level,
                  scenario.workload.replay ? scenario.workload.replay->summary.rows : 0,
                  to_json(document.set("workload", workload), false));
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
  }
  const Capacity capacity = probe(scenario.workload, plan, clients, level);
  const std::lock_guard lock(mutex_);
  if (known_.size() == most_known) known_.clear();
  return known_[key] = capacity;
}

bool exceeds_every_bound(const ScenarioSpec& scenario, const Plan& plan) {
  constexpr std::size_t sampled = 1000;
  const Workload& workload = scenario.workload;
  // With shared prefixes the work depends on the caches, so there is no bound.
  if (workload.shares_prefixes()) return false;
  const Demand demand =
      sample_demand(without_end(workload), 1, sampled,
                    [&](const Request& request) { return !rejection_of(request, plan); });
  double rate = HUGE_VAL;
  for (const Pool& pool : plan.pools) {
    rate = std::min(rate, static_cast<double>(pool.replicas.size()) *
                              ReplicaBounds(pool, demand).highest_rate());
  }
  // A sample of longer requests than the load's would make the bound too low.
  return workload.offered_rate() >
         rate * std::max({1.0, demand.input / workload.mean_input_tokens(),
                          demand.output / workload.mean_output_tokens()});
}

std::optional<double> capacity_shown_by(const Metrics& run, const Workload& load,
                                        const Plan& plan) {
  constexpr double unqueued_share = 0.02;
  constexpr double least_lifetimes = 100;
  const Histogram& ttft = run.measured.latency(Metric::ttft);
  if (!load.keeps_trace_times() || ttft.count() == 0 || may_be_past_peak(run, load, plan) ||
      static_cast<double>(run.measured.completed) + 1 < load.cycle()->requests)
    return std::nullopt;
  const double lifetime = run.measured.latency(Metric::e2e).mean() - ttft.mean();
  // Of several queues, some would empty long before the others.
  const bool is_one_queue = plan.pools.size() == 1 && plan.pools.front().replicas.size() == 1 &&
                            plan.pools.front().layout.dp == 1;
  const bool was_always_full = lifetime > 0 && ttft.quantile(unqueued_share) > lifetime &&
                               run.span.value > least_lifetimes * lifetime;
  return is_one_queue && was_always_full ? std::optional(run.throughput.requests) : std::nullopt;
}

double fleet_capacity(const ScenarioSpec& scenario, const Plan& plan, CapacityMemo& memo) {
  constexpr double cell_clients = 20'000;
  const Cell cell =
      cell_of(scenario, {cell_clients / saturating_clients(scenario.workload, plan), 8, 0.005});
  if (cell.share == 1) return highest_capacity(scenario, plan, memo).rate;
  return highest_capacity(scenario, make_plan(cell.scenario), memo).rate / cell.share;
}

std::optional<bool> keeps_up(const ScenarioSpec& scenario, const Plan& plan, CapacityMemo& memo,
                             double affordable_requests) {
  constexpr double cheap_requests = 25'000;
  constexpr double resolution = 0.005;
  constexpr int last_level = 3;
  const Workload& workload = scenario.workload;
  const double rate = *workload.offered_rate();
  if (exceeds_every_bound(scenario, plan)) return false;
  const double clients = saturating_clients(workload, plan);
  const double length = probe_blocks * probe_block_requests(clients, 0);
  if (workload.mean_turns() > 1 || length > std::max(cheap_requests, affordable_requests))
    return std::nullopt;
  for (int level = 0;; ++level) {
    const Capacity capacity = memo.at(scenario, plan, clients, level);
    if (std::abs(rate / capacity.rate - 1) <= 3 * capacity.error && capacity.error > resolution &&
        level < last_level)
      continue;
    if (rate < capacity.rate) return true;
    const Capacity highest = highest_capacity(scenario, plan, memo);
    const bool full_is_best = highest.rate <= capacity.rate * (1 + 2 * highest.error);
    if (full_is_best || rate > highest.rate * (1 + 3 * highest.error)) return false;
    return std::nullopt;
  }
}

}  // namespace rackcast
