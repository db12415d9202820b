#include "sim/study/measure/serving/open_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/study/measure/serving/benchmarks.hpp"

namespace rackcast {
namespace {

/// A run's document, with the keys that have been filled in.
struct Guess {
  Value document;
  std::vector<std::string> assumed;

  /// False where the row states it.
  bool fill(const std::string& path, const Value& value) {
    const std::string key = path.substr(path.rfind('.') + 1);
    const auto is_of_key = [&](const std::string& text) { return text.starts_with(key + "="); };
    if (document.find_path(path) != nullptr && std::erase_if(assumed, is_of_key) == 0) return false;
    document.set_path(path, value);
    assumed.push_back(fmt::format("{}={}", key, value.as_text()));
    return true;
  }
};

void fill_layouts(const ScenarioSpec& scenario, Guess& guess) {
  const System& system = scenario.system;
  for (const PoolSpec& pool : system.deployment.pools) {
    const Layout& layout = pool.layout;
    const std::string path = system.deployment.pools.size() > 1
                                 ? fmt::format("deployment.{}.", name_of(pool.phase))
                                 : "deployment.";
    // No kernel takes a narrower slice of an expert. All-to-all back ends spread the experts
    // themselves, whatever the flags say.
    constexpr int narrowest_slice = 128;
    const auto is_cut_too_fine = [&](const FeedForward& ffn) {
      return ffn.experts > 0 && ffn.experts % layout.stage_gpus() == 0 &&
             ffn.expert_hidden <= narrowest_slice * layout.stage_gpus();
    };
    if (layout.ep == 1 && layout.dp > 1 && layout.stage_gpus() > system.cluster.gpus_per_node &&
        std::ranges::any_of(blocks_of<FeedForward>(system.model.layers), is_cut_too_fine)) {
      guess.document.set_path(path + "ep", layout.stage_gpus());
      guess.assumed.push_back(fmt::format("ep={}", layout.stage_gpus()));
    }
    if (layout.dp == 1 || pool.phase != Phase::both) continue;
    const Value usual = benchmark_settings(EngineSpec(system.engine, pool.engine).scheduler());
    if (const Value* keys = usual.find("several_ranks")) {
      for (const auto& [key, value] : keys->entries()) guess.fill("engine." + key, value);
    }
  }
}

/// The share of the run's clients that can decode at once, as far as memory decides; -1 without a
/// plan.
double share_held(const ServingRun& run) {
  if (!run.plan) return -1;
  const Workload& workload = run.scenario->workload;
  const Pool& pool = run.plan->pools.back();
  const EngineSettings& engine = pool.engine;
  double wanted = workload.concurrency.value_or(1) / (1.0 * pool.layout.dp * pool.layout.replicas);
  if (engine.has_stated_batch_size) wanted = std::min<double>(wanted, engine.max_batch_size);
  const KvLayout& cache = pool.memory.kv_layout;
  const auto length = static_cast<std::int32_t>(lengths_of(*run.scenario).typical_request);
  const double held =
      std::min<double>(cache.sequences_of(length), cache.most_sequences.value_or(1 << 30));
  return std::min(1.0, held / wanted);
}

}  // namespace

void plan_with_open_settings(Value document, const RowReader& row,
                             const std::function<ScenarioSpec(const Value&)>& load,
                             ServingRun& run) {
  Guess best{std::move(document)};
  if (best.document.find_path("workload.warmup") == nullptr) best.fill("workload.cold_start", true);
  const ScenarioSpec stated = load(best.document);
  fill_layouts(stated, best);
  const Value published = published_settings(EngineSpec(stated.system.engine).scheduler(),
                                             stated.system.cluster.gpu.preset,
                                             row.text("checkpoint"), row.text("date"));
  if (!published.is_null()) {
    for (const auto& [path, value] : published.entries()) best.fill(path, value);
  }
  std::exception_ptr refusal;
  const auto try_out = [&](const Guess& guess) {
    ServingRun tried{load(guess.document)};
    try {
      tried.plan = make_plan(*tried.scenario);
    } catch (const Infeasible&) {
      if (!refusal) refusal = std::current_exception();
    }
    if (run.plan && share_held(tried) <= share_held(run)) return;
    run.scenario = std::move(tried.scenario);
    run.plan = std::move(tried.plan);
    best = guess;
  };
  try_out(best);

  // What an operator does, in this order, when the clients do not all fit.
  const auto make_room = [&](const char* path, const Value& value) {
    if (Guess guess = best; share_held(run) < 1 && guess.fill(path, value)) try_out(guess);
  };
  constexpr int usual_group = 128;
  constexpr double usual_fraction = 0.88;
  constexpr double highest_fraction = 0.97;
  if (stated.system.precisions.weights == Precision::int4 && !stated.system.precisions.group)
    make_room("precision.group", usual_group);
  // Whoever reports the fraction has said how memory was set up.
  if (!stated.workload.shares_prefixes() &&
      best.document.find_path("engine.memory_fraction") == nullptr)
    make_room("engine.prefix_caching", false);
  make_room("engine.memory_fraction", usual_fraction);
  // Reports of two pools seldom give their settings, and the recipes for them keep an 8-bit cache.
  if (stated.system.deployment.pools.size() > 1 && !is_wide(stated.system.precisions.weights))
    make_room("precision.kv", "fp8");
  if (!run.plan) make_room("engine.memory_fraction", highest_fraction);
  if (!run.plan) std::rethrow_exception(refusal);
  run.assumed = join(best.assumed, " ");
}

}  // namespace rackcast
