#include "sim/study/size/fleet/draw.hpp"

#include <algorithm>
#include <map>

#include "sim/study/size/fleet/day.hpp"
#include "sim/study/size/search/trials.hpp"

namespace rackcast {
namespace {

/// A few shares of the peak, with the share of the day that each stands for. Power is not in
/// proportion to the load, so the day's mean load would not do.
std::map<double, double> usual_levels(const Workload& load) {
  constexpr int parts = 4;
  const Day day({&load, 1});
  std::multimap<double, double> sorted;
  for (std::size_t slot = 0; const double level : day.levels(load))
    sorted.emplace(level, day.slots()[slot++] / day.length());
  std::map<double, double> levels;
  double passed = 0;
  int part = 0;
  for (const auto& [level, share] : sorted) {
    for (passed += share; part < parts && passed * parts >= part + 0.5; ++part)
      levels[level] += 1.0 / parts;
  }
  return levels;
}

}  // namespace

std::vector<Power> power_over_idle(const ScenarioSpec& scenario, const TrialPolicy& policy,
                                   const Deployment& deployment, double load) {
  const Trials trials(scenario, policy, load);
  const auto [cell, patience] = trials.stand_ins().sample_of(deployment);
  const std::map<double, double> levels =
      trials.stand_ins().has_peak()
          ? usual_levels(scenario.workload)
          : std::map<double, double>{{1, scenario.workload.is_batch() ? load : 1}};
  std::vector<Power> power(deployment.pools.size());
  for (const auto& [level, share] : levels) {
    if (level == 0) continue;
    ScenarioSpec tried = cell.scenario;
    tried.workload = scale_load(tried.workload, level);
    const Plan plan = make_plan(tried);
    const RunResult result =
        result_of(tried, plan, judge(tried, plan, {}, {patience, /*finds_sustained_rate=*/false}));
    for (std::size_t pool = 0; pool < power.size(); ++pool) {
      const Accelerator& gpu = plan.pools[pool].gpu;
      power[pool] += (result.use_of(pool).draw - gpu.power * gpu.draw.idle) *
                     deployment.pools[pool].layout.total_gpus() * share;
    }
  }
  return power;
}

double undrawn_kw(const Accelerator& gpu, double gpus, Power over_idle) {
  const Power drawn = gpu.power * gpu.draw.idle + (gpus > 0 ? over_idle / gpus : Power());
  return std::max(Power(), gpu.power - drawn).value / 1000;
}

}  // namespace rackcast
