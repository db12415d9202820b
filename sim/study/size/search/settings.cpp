#include "sim/study/size/search/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/parallel.hpp"

namespace rackcast {
namespace {

constexpr int largest_replica = 256;

/// The memory model is within this of most engines' logs (docs/memory.md). An engine that has so
/// much less room than is counted must still start.
constexpr Bytes memory_margin{1 << 30};

/// The longest request that a pool must hold. A distribution's tail has no end, so a sample sets
/// it.
std::int64_t needed_context(const ScenarioSpec& scenario) {
  constexpr std::size_t sampled = 20'000;
  const RequestLengths lengths = lengths_of(scenario);
  if (scenario.slo.max_rejected) return lengths.typical_request;
  if (scenario.workload.replay) return lengths.longest_request;
  std::int64_t longest = lengths.typical_request;
  sample_demand(scenario.workload, scenario.seed, sampled, [&](const Request& request) {
    longest = std::max(longest, std::int64_t{request.input_tokens} + request.output_tokens);
    return true;
  });
  return std::min(longest, lengths.longest_request);
}

/// An engine is started with one kind of exchange. DeepEP's high-throughput mode rules out CUDA
/// graphs and its low-latency mode takes few tokens, so each suits one phase.
std::vector<ExpertExchange> exchanges_for(Phase phase) {
  using enum ExpertExchange;
  return {all_gather, nvlink,
          phase == Phase::prefill  ? high_throughput
          : phase == Phase::decode ? low_latency
                                   : deepep};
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
/// burst's slow tokens into waiting, though a large fleet's batches are too even for that to help.
/// Where the SLO allows more, a higher limit lets them in.
std::vector<int> batch_sizes(const ScenarioSpec& scenario, const SearchSpace& space, int usual,
                             const ReplicaBound& bound, Phase phase, bool is_large) {
  constexpr int size_step = 8;
  if (!space.max_batch_size.empty()) return space.max_batch_size;
  if (phase == Phase::prefill || bound.rate == 0 ||
      scenario.system.engine.find("max_batch_size") != nullptr)
    return {usual};
  if (bound.batch >= usual) return {usual, 2 * usual};
  const int below = bound.batch - 1;
  if (phase == Phase::decode && below > 0 && !is_large)
    return {usual, below > size_step ? below / size_step * size_step : below};
  return {usual};
}

PoolSpec with_limits(PoolSpec pool, const BatchLimits& limits, const EngineSettings& usual) {
  if (limits.tokens != usual.max_batch_tokens) pool.engine.set("max_batch_tokens", limits.tokens);
  if (limits.size != usual.max_batch_size) pool.engine.set("max_batch_size", limits.size);
  return pool;
}

}  // namespace

PoolSettings::PoolSettings(const ScenarioSpec& scenario, const SearchSpace& space, bool is_large)
    : demand(demand_of(scenario)),
      scenario_(scenario),
      space_(space),
      is_large_(is_large),
      lengths_(lengths_of(scenario)),
      needed_context_(needed_context(scenario)),
      layouts_(valid_layouts(scenario.system.model, space.replica_gpus.value_or(largest_replica),
                             space)) {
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

/// Where the KV cache is too tight for the longest request, the pool states a shorter context, so
/// that the simulation turns away what the engine would.
bool PoolSettings::make_startable(PoolSpec& pool, std::string& why_not) const {
  constexpr std::int64_t context_step = 256;
  const PoolShape shape = shape_pool(scenario_.system, pool, lengths_);
  const Memory& memory = shape.memory;
  const auto holds = [&](std::int64_t tokens) {
    return memory.holds(tokens, shape.engine.max_batch_tokens) &&
           (shape.engine.kv_capacity_tokens > 0 ||
            memory.sequence_bytes(static_cast<std::int32_t>(tokens)) + memory_margin <= memory.kv);
  };
  const std::int64_t needed = shape.engine.max_context > 0 ? shape.context_tokens : needed_context_;
  if (memory.kv <= Bytes() || !holds(needed)) return false;
  if (const std::string reason = launch_refusal(scenario_.system, shape); !reason.empty()) {
    if (why_not.empty())
      why_not = fmt::format("{} would not start: {}", to_text(pool.layout), reason);
    return false;
  }
  std::int64_t context = shape.context_tokens;
  if (holds(context)) return true;
  while (!holds(context)) context = std::max(needed, (context - 1) / context_step * context_step);
  pool.engine.set("max_context", context);
  return true;
}

std::vector<PoolSetting> PoolSettings::settings_for(const PoolSpec& plain,
                                                    std::string& why_not) const {
  const Phase phase = plain.phase;
  const EngineSettings usual = shape_pool(scenario_.system, plain, lengths_).engine;
  const std::vector<int> budgets = token_budgets(scenario_, space_, usual, phase);
  // The least limits leave the most memory, so their KV room bounds that of the others.
  const int least_size = space_.max_batch_size.empty() ? usual.max_batch_size
                                                       : std::ranges::min(space_.max_batch_size);
  PoolSpec roomiest = with_limits(plain, {std::ranges::min(budgets), least_size}, usual);
  if (!make_startable(roomiest, why_not)) return {};
  System system = scenario_.system;
  system.deployment.pools = {roomiest};
  system.cluster.faults.clear();
  const Plan plan = make_plan(system, lengths_);
  ReplicaBounds bounds(plan.pools.front(), demand, scenario_.slo.limits);

  std::vector<PoolSetting> settings;
  for (const int tokens : budgets) {
    // The engine's own limit on sequences may follow the budget.
    EngineSettings own = usual;
    if (tokens != usual.max_batch_tokens)
      own.max_batch_size =
          shape_pool(system, with_limits(plain, {tokens, usual.max_batch_size}, usual), lengths_)
              .engine.max_batch_size;
    const ReplicaBound at_own = bounds.at(phase, {tokens, own.max_batch_size});
    for (const int size :
         batch_sizes(scenario_, space_, own.max_batch_size, at_own, phase, is_large_)) {
      PoolSpec pool = with_limits(plain, {tokens, size}, own);
      if (!make_startable(pool, why_not)) continue;
      const ReplicaBound bound =
          size == own.max_batch_size ? at_own : bounds.at(phase, {tokens, size});
      const double needed = bound.rate > 0 ? std::ceil(demand.rate / bound.rate) : 1;
      const auto least = static_cast<int>(std::clamp<double>(needed, 1, space_.most_gpus + 1));
      settings.push_back({pool, bound, least, bound.rate == 0});
    }
  }
  return settings;
}

std::vector<PoolSetting> PoolSettings::with_best_exchange(const PoolSpec& plain,
                                                          std::string& why_not) const {
  const PoolShape shape = shape_pool(scenario_.system, plain, lengths_);
  if (!shape.has_exchange() || shape.engine.expert_exchange != ExpertExchange::cheapest)
    return settings_for(plain, why_not);
  const auto merit = [](const std::vector<PoolSetting>& settings) {
    std::pair best(-1.0, 0.0);
    for (const PoolSetting& setting : settings)
      best = std::max(best, {setting.bound.rate, -setting.bound.shortfall});
    return best;
  };
  std::vector<PoolSetting> best;
  for (const ExpertExchange kind : exchanges_for(plain.phase)) {
    if (kind == ExpertExchange::nvlink &&
        plain.layout.stage_gpus() > scenario_.system.cluster.gpus_per_domain)
      continue;
    PoolSpec pool = plain;
    pool.engine.set("expert_exchange", name_of(kind));
    // That an engine lacks a special exchange is no reason against the layout.
    std::string unused;
    std::vector<PoolSetting> settings =
        settings_for(pool, kind == ExpertExchange::all_gather ? why_not : unused);
    if (merit(settings) > merit(best)) best = std::move(settings);
  }
  return best;
}

PoolSpec PoolSettings::with_exchange(PoolSpec pool) const {
  const PoolShape shape = shape_pool(scenario_.system, pool, lengths_);
  if (!shape.has_exchange() || shape.engine.expert_exchange != ExpertExchange::cheapest)
    return pool;
  PoolSpec one = pool;
  one.layout.replicas = 1;
  std::string unused;
  const std::vector<PoolSetting> best = with_best_exchange(one, unused);
  pool.engine.set("expert_exchange", best.empty() ? Value(name_of(ExpertExchange::all_gather))
                                                  : best.front().pool.engine.at("expert_exchange"));
  return pool;
}

void PoolSettings::widen(int replica_gpus) {
  const std::size_t first = next_;
  while (next_size() <= replica_gpus) ++next_;
  std::vector<std::vector<PoolSetting>> found(next_ - first);
  std::vector<std::string> refusals(found.size());
  parallel_for(found.size(), [&](std::size_t index) {
    try {
      for (const Phase phase : {Phase::both, Phase::prefill, Phase::decode}) {
        if (!space_.has_pools(phase == Phase::both ? 1 : 2)) continue;
        std::ranges::move(with_best_exchange({phase, layouts_[first + index]}, refusals[index]),
                          std::back_inserter(found[index]));
      }
    } catch (const Infeasible& reason) {
      refusals[index] = reason.what();
    } catch (const InputError& reason) {
      refusals[index] = reason.what();  // A draft model need not suit every layout.
    }
  });
  for (std::size_t index = 0; index < found.size(); ++index) {
    const Layout& layout = layouts_[first + index];
    const bool is_plain = layout.cp * layout.dcp == 1 && found[index].empty();
    if (!refusals[index].empty() && (refusal.empty() || (is_plain && !refuses_plain_layout))) {
      refusal = refusals[index];
      refuses_plain_layout = is_plain;
    }
    if (found[index].empty()) continue;
    ++fitting_layouts;
    if (smallest_fit == 0) smallest_fit = layout.replica_gpus();
    for (PoolSetting& setting : found[index]) of(setting.pool.phase).push_back(std::move(setting));
  }
}

}  // namespace rackcast
