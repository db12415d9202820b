#include "sim/study/shapes/trial.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

constexpr int most_trial_clients = 8192;

std::optional<Plan> plan_if_feasible(const ScenarioSpec& scenario, bool must_start) {
  for (const PoolSpec& pool : scenario.system.deployment.pools) {
    if (find_fault(pool.layout, scenario.system.model)) return std::nullopt;
  }
  try {
    for (const PoolSpec& pool : scenario.system.deployment.pools) {
      if (must_start &&
          !launch_refusal(scenario.system, shape_pool(scenario.system, pool, lengths_of(scenario)))
               .empty())
        return std::nullopt;
    }
    Plan plan = make_plan(scenario);
    return plan.may_serve || !must_start ? std::optional(std::move(plan)) : std::nullopt;
  } catch (const Infeasible&) {
    return std::nullopt;
  }
}

}  // namespace

std::string ShapeSubject::layout_text() const {
  std::string last = to_text(result.plan.pools.back().layout);
  if (!result.plan.disaggregated()) return last;
  return "prefill " + to_text(first_pool().layout) + "; decode " + last;
}

ScenarioSpec with_clients(ScenarioSpec scenario, int clients) {
  constexpr int rounds = 3;
  constexpr int least_requests = 24;
  scenario.workload = with_requests(from_busy_clients(scenario.workload, clients),
                                    std::max(least_requests, rounds * clients));
  return scenario;
}

int clients_in_flight(const ScenarioSpec& scenario, const RunResult& result) {
  const bool pauses = scenario.workload.mean_think_time() > Duration();
  const double clients = scenario.workload.concurrency && !pauses
                             ? *scenario.workload.concurrency
                             : result.throughput().requests *
                                   result.latency(Metric::e2e).value_or(Spread{}).mean.value;
  return static_cast<int>(std::clamp<double>(std::round(clients), 1, most_trial_clients));
}

ShapeTrial summarise_trial(const ScenarioSpec& scenario, const RunResult& result) {
  const auto& tpot = result.latency(Metric::tpot);
  const Duration latency = result.latency(Metric::e2e).value_or(Spread{}).mean;
  // A reply of one token has no TPOT; its whole latency is the wait for that token.
  const Duration token_time = tpot ? tpot->mean : latency;
  return {.clients = scenario.workload.concurrency.value_or(0),
          .latency = latency,
          .tokens_per_s_per_gpu = result.throughput().output_tokens / result.plan.gpus,
          .tokens_per_s_per_user = token_time > Duration() ? 1 / token_time.value : 0,
          .completed = result.outcome.metrics.requests.completed,
          .gpu_time = result.gpu_time()};
}

std::optional<ShapeTrial> try_system(ScenarioSpec scenario, const System& system) {
  scenario.system = system;
  const std::optional<Plan> plan = plan_if_feasible(scenario, true);
  if (!plan) return std::nullopt;
  const ShapeTrial trial = summarise_trial(scenario, run_benchmark(scenario, *plan));
  return trial.completed > 0 ? std::optional(trial) : std::nullopt;
}

std::vector<ShapeTrial> trace_front(const ScenarioSpec& scenario, const System& system, int loads,
                                    bool must_start) {
  constexpr double full_batch = 256;
  ScenarioSpec changed = scenario;
  changed.system = system;
  const std::optional<Plan> plan = plan_if_feasible(changed, must_start);
  if (!plan) return {};
  // The scenario's own layout sets the loads, so that two fronts have the same.
  const Layout& layout = scenario.system.deployment.pools.back().layout;
  const double most =
      std::min<double>(full_batch * layout.replicas * layout.dp, most_trial_clients);
  const double least = std::min<double>(layout.replicas, most);
  std::vector<ShapeTrial> front;
  for (int load = 0; load < loads; ++load) {
    const double clients = least * std::pow(most / least, load / (loads - 1.0));
    const ScenarioSpec loaded = with_clients(changed, static_cast<int>(std::lround(clients)));
    front.push_back(summarise_trial(loaded, run_benchmark(loaded, *plan)));
    if (front.back().completed == 0) return {};
  }
  return front;
}

}  // namespace rackcast
