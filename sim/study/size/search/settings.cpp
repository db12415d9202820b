#include "sim/study/size/search/settings.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/parallel.hpp"

namespace rackcast {
namespace {

constexpr int largest_replica = 256;

/// The valid layouts with the degrees that the user lists, and powers of two for the others.
std::vector<Layout> layouts_in(const SearchSpace& space, const Model& model) {
  const int most = space.replica_gpus.value_or(largest_replica);
  std::vector<Layout> layouts{Layout{}};
  const auto multiply = [&](int Layout::*degree, std::vector<int> choices) {
    if (choices.empty()) {
      for (int power = 1; power <= most; power *= 2) choices.push_back(power);
    }
    std::vector<Layout> product;
    for (const Layout& partial : layouts) {
      for (const int choice : choices) {
        Layout layout = partial;
        layout.*degree = choice;
        if (layout.replica_gpus() <= most) product.push_back(layout);
      }
    }
    layouts = std::move(product);
  };
  const bool routed = has_routed_experts(model);
  multiply(&Layout::tp, space.tp);
  multiply(&Layout::pp, space.pp);
  multiply(&Layout::cp, space.cp);
  multiply(&Layout::dp, routed ? space.dp : std::vector{1});

  std::vector<Layout> valid;
  for (Layout layout : layouts) {
    std::vector<int> groups = routed ? space.ep : std::vector{1};
    if (groups.empty())
      groups = layout.stage_gpus() > 1 ? std::vector{layout.stage_gpus(), 1} : std::vector{1};
    for (const int ep : groups) {
      for (const ContextMode mode : {ContextMode::ring, ContextMode::helix}) {
        layout.ep = ep;
        layout.cp_mode = mode;
        if ((mode == ContextMode::ring || layout.cp > 1) && !find_fault(layout, model))
          valid.push_back(layout);
      }
    }
  }
  std::ranges::stable_sort(valid, {}, [](const Layout& layout) {
    return std::tuple(layout.replica_gpus(), layout.cp, layout.pp, layout.dp);
  });
  return valid;
}

/// The engine's own budget first. Smaller ones shield decodes from prompts; a larger one suits
/// long prompts.
std::vector<int> token_budgets(const ScenarioSpec& scenario, const SearchSpace& space,
                               const EngineSettings& engine, Phase phase) {
  const int usual = engine.max_batch_tokens;
  if (!space.max_batch_tokens.empty()) return space.max_batch_tokens;
  if (phase == Phase::decode || scenario.system.engine.find("max_batch_tokens") != nullptr)
    return {usual};
  std::vector<int> budgets{usual};
  const std::int64_t longest = scenario.workload.longest_input();
  for (const int smaller : {2048, 512}) {
    if (phase == Phase::both && smaller < usual && (engine.chunked_prefill || smaller > longest))
      budgets.push_back(smaller);
  }
  if (engine.chunked_prefill && longest > usual) budgets.push_back(2 * usual);
  return budgets;
}

/// The engine's own limit first. Where the SLO allows fewer, a limit just below that turns a
/// burst's slow tokens into waiting; where it allows more, a higher limit lets them in.
std::vector<int> batch_sizes(const ScenarioSpec& scenario, const SearchSpace& space, int usual,
                             const ReplicaBound& bound, Phase phase) {
  constexpr int size_step = 8;
  if (!space.max_batch_size.empty()) return space.max_batch_size;
  if (phase == Phase::prefill || bound.rate == 0 ||
      scenario.system.engine.find("max_batch_size") != nullptr)
    return {usual};
  if (bound.batch >= usual) return {usual, 2 * usual};
  const int below = bound.batch - 1;
  if (phase == Phase::decode && below > 0)
    return {usual, below > size_step ? below / size_step * size_step : below};
  return {usual};
}

PoolSpec pool_with(Phase phase, const Layout& layout, const BatchLimits& limits,
                   const EngineSettings& usual) {
  PoolSpec pool{.phase = phase, .layout = layout};
  if (limits.tokens != usual.max_batch_tokens) pool.engine.set("max_batch_tokens", limits.tokens);
  if (limits.size != usual.max_batch_size) pool.engine.set("max_batch_size", limits.size);
  return pool;
}

}  // namespace

PoolSettings::PoolSettings(const ScenarioSpec& scenario, const SearchSpace& space)
    : demand(demand_of(scenario)),
      scenario_(scenario),
      space_(space),
      layouts_(layouts_in(space, scenario.system.model)) {
  if (layouts_.empty())
    refusal = "the model cannot be split in any of the ways that `sizing` lists";
}

int PoolSettings::usual_size() const {
  constexpr int dense_gpus = 16;
  constexpr int routed_gpus = 64;
  if (space_.replica_gpus || smallest_fit == 0)
    return space_.replica_gpus.value_or(largest_replica);
  return std::max(has_routed_experts(scenario_.system.model) ? routed_gpus : dense_gpus,
                  2 * smallest_fit);
}

/// Nothing where the layout does not hold the model. Throws Infeasible for any other obstacle.
std::vector<PoolSetting> PoolSettings::settings_for(const Layout& layout) const {
  const std::int64_t longest = scenario_.workload.longest_input();
  const auto typical = std::llround(demand.input + demand.output);
  System system = scenario_.system;
  const EngineSettings engine = shape_pool(system, {.layout = layout}, longest).engine;
  // The smallest budget leaves the most memory, so its KV room bounds that of the others.
  const int least_tokens = std::ranges::min(token_budgets(scenario_, space_, engine, Phase::both));
  system.deployment.pools = {
      pool_with(Phase::both, layout, {least_tokens, engine.max_batch_size}, engine)};
  const Memory memory = shape_pool(system, system.deployment.pools.front(), longest).memory;
  if (memory.kv <= Bytes() || !memory.holds(typical)) return {};
  system.cluster.faults.clear();
  const Plan plan = make_plan(system, {longest, typical, typical});
  ReplicaBounds bounds(plan, plan.pools.front(), demand, scenario_.slo.limits);

  std::vector<PoolSetting> settings;
  for (const Phase phase : {Phase::both, Phase::prefill, Phase::decode}) {
    if (!space_.has_pools(phase == Phase::both ? 1 : 2)) continue;
    const EngineSettings usual =
        phase == Phase::both ? engine : shape_pool(system, {phase, layout}, longest).engine;
    for (const int tokens : token_budgets(scenario_, space_, usual, phase)) {
      const ReplicaBound at_usual = bounds.at(phase, {tokens, usual.max_batch_size});
      for (const int size : batch_sizes(scenario_, space_, usual.max_batch_size, at_usual, phase)) {
        const ReplicaBound bound =
            size == usual.max_batch_size ? at_usual : bounds.at(phase, {tokens, size});
        const double needed = bound.rate > 0 ? std::ceil(demand.rate / bound.rate) : 1;
        const auto least = static_cast<int>(std::clamp<double>(needed, 1, space_.most_gpus + 1));
        settings.push_back(
            {pool_with(phase, layout, {tokens, size}, usual), bound, least, bound.rate == 0});
      }
    }
  }
  return settings;
}

void PoolSettings::widen(int replica_gpus) {
  const std::size_t first = next_;
  while (next_size() <= replica_gpus) ++next_;
  std::vector<std::vector<PoolSetting>> found(next_ - first);
  std::vector<std::string> refusals(found.size());
  parallel_for(found.size(), [&](std::size_t index) {
    try {
      found[index] = settings_for(layouts_[first + index]);
    } catch (const Infeasible& reason) {
      refusals[index] = reason.what();
    } catch (const InputError& reason) {
      refusals[index] = reason.what();  // A draft model need not suit every layout.
    }
  });
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (refusal.empty()) refusal = refusals[index];
    if (found[index].empty()) continue;
    ++fitting_layouts;
    if (smallest_fit == 0) smallest_fit = layouts_[first + index].replica_gpus();
    for (PoolSetting& setting : found[index]) of(setting.pool.phase).push_back(std::move(setting));
  }
}

}  // namespace rackcast
