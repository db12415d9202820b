#include "sim/study/size/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/engines/rules.hpp"
#include "sim/study/explain/inputs.hpp"
#include "sim/study/size/cache_choice.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "sim/study/size/purchase.hpp"
#include "sim/study/size/search/settings.hpp"

namespace rackcast {
namespace {

struct Variant {
  std::string change;
  Value keys;
  ScenarioSpec scenario;
  std::string_view caveat = ", if the model's quality holds";
};

std::vector<Variant> lower_precisions(const ScenarioSpec& scenario) {
  const System& system = scenario.system;
  const Precisions& now = system.precisions;
  std::vector<Variant> variants;
  for (const Precision weights : {Precision::fp8, system.cluster.gpu.four_bits()}) {
    if (!system.cluster.gpu.peak(weights) ||
        bytes_per_value(weights) * 1.25 > bytes_per_value(now.weights))
      continue;
    const Value formats = Value::map({{"weights", name_of(weights)}, {"kv", name_of(now.kv)}});
    variants.push_back({fmt::format("{} weights", name_of(weights)),
                        Value::map({{"precision", formats}}), scenario});
    variants.back().scenario.system.precisions = load_precisions(formats, system.model);
  }
  if (bytes_per_value(now.kv) > Bytes(1.5)) {
    variants.push_back({"fp8 KV cache", Value::map({{"precision.kv", "fp8"}}), scenario});
    variants.back().scenario.system.precisions.kv = Precision::fp8;
  }
  return variants;
}

/// The tokens that must share one read of a weight before arithmetic takes as long as the read.
double ridge_tokens(const Accelerator& gpu, Precision weights) {
  return gpu.peak(weights).value_or(FlopRate()).value *
         (bytes_per_value(weights) / gpu.memory_bandwidth).value / 2;
}

/// The share of the routed experts that one token picks; 1 without any.
double routed_share(const Pool& pool) {
  for (const Stage& stage : pool.stages) {
    for (const FfnGroup& group : stage.ffn) {
      if (group.experts) return 1.0 * group.ffn.top_k / group.ffn.experts;
    }
  }
  return 1;
}

/// The one-pool deployment on so many nodes that sustains the highest load with the options' nodes
/// down, behind the scenario's router.
std::optional<PresentOption> find_strongest(const ScenarioSpec& scenario,
                                            const SizingOptions& options, int nodes) {
  SearchSpace space = options.space;
  space.pools = {1};
  const ClusterSpec& cluster = scenario.system.cluster;
  const int gpus = nodes * cluster.gpus_per_node;
  PoolSettings settings(scenario, space);
  while (settings.next_size() <= std::min(gpus, settings.usual_size()))
    settings.widen(settings.next_size());

  // Each setting fills the nodes, and stands here with the load that its bound allows.
  std::vector<PresentOption> bounded;
  const double rate = settings.demand.rate;
  for (const PoolSetting& setting : settings.of(Phase::both)) {
    Deployment deployment = with_replicas({{setting.pool}, scenario.system.deployment.router}, 0,
                                          gpus / setting.pool.layout.replica_gpus());
    int& replicas = deployment.pools.front().layout.replicas;
    while (replicas > 1 && footprint(deployment, cluster) > gpus) --replicas;
    if (!setting.fails_at_any_count)
      bounded.push_back({deployment, replicas * setting.bound.rate / (rate > 0 ? rate : 1)});
  }
  std::ranges::stable_sort(bounded, std::greater(), &PresentOption::load);
  std::optional<PresentOption> best;
  for (const PresentOption& bound : bounded) {
    constexpr double usual_share_of_bound = 0.7;
    const double wanted = best       ? best->load * load_step
                          : rate > 0 ? bound.load * usual_share_of_bound
                                     : 1;
    if (rate > 0 && bound.load < wanted) break;
    if (best && !Trials(scenario, options.policy, wanted).screen(bound.deployment).may_be_met())
      continue;
    const auto load =
        highest_load(scenario, options.policy, bound.deployment, wanted, Rigour::glance);
    if (load && (!best || *load > best->load)) best = PresentOption{bound.deployment, *load};
  }
  if (!best) return std::nullopt;
  const auto proved =
      highest_load(scenario, options.policy, best->deployment, best->load, Rigour::proof);
  return proved ? std::optional(PresentOption{best->deployment, *proved}) : std::nullopt;
}

/// "fp8 KV cache (precision.kv=fp8, deployment.tp=2)"
std::string change_words(const PresentOption& option) {
  const std::string keys = changes_text(option.keys);
  return option.change == keys ? keys : fmt::format("{} ({})", option.change, keys);
}

std::string present_text(const Candidate& present, const SizingOptions& options,
                         const PresentReview& review, const std::string& rejections,
                         const std::string& broken) {
  const Workload& workload = present.scenario.workload;
  std::string text = present.fixed_layout
                         ? "The present deployment does not meet the SLO at any load"
                         : "No layout on the present cluster meets the SLO at any load";
  if (workload.is_batch()) {
    text = "All requests arrive at once, so there is no highest load to find, and the present ";
    text += review.is_enough ? "cluster meets the SLO" : "cluster misses the SLO";
  } else if (review.load) {
    text = "The present cluster sustains up to " + load_text(workload, *review.load) +
           " within the SLO";
  }
  if (options.nodes_down > 0) text += " with " + nodes_down_text(options.nodes_down);
  if (!rejections.empty()) text += " (" + rejections + ")";
  if (!broken.empty()) return text + ", but " + broken + ".";
  if (workload.is_batch()) return text + ".";
  if (review.is_enough) return text + ", which covers the load: nothing needs to be bought.";
  const auto enough = std::ranges::find_if(review.options, &PresentOption::is_enough);
  if (enough == review.options.end()) {
    return fmt::format(
        "{}; no change of layout or precision that was tried covers {}, so more must be bought.",
        text, load_text(workload, options.planned_load()));
  }
  return fmt::format("{}; with {} it would sustain {}, and nothing would need to be bought.", text,
                     change_words(*enough), load_text(workload, enough->load));
}

/// Finds the highest load as the cluster is, and with each change that raises it.
void find_present_loads(const Candidate& present, const SizingOptions& options,
                        PresentReview& review) {
  const int nodes = review.equipment.nodes;
  const ScenarioSpec& scenario = present.scenario;
  const auto covers = [&](const ScenarioSpec& tried, const PresentOption& limit) {
    // The highest load is found in steps, so the planned one is tried itself.
    return limit.load * load_step > options.planned_load() &&
           Trials(tried, options.policy, options.planned_load())
               .passes(limit.deployment, Rigour::proof);
  };
  const auto offer = [&](const Variant& variant, const std::optional<PresentOption>& found) {
    if (!found || found->load <= review.load) return;
    Value keys = variant.keys;
    keys.merge(
        changes_between(review.deployment.value_or(scenario.system.deployment), found->deployment));
    if (keys.entries().empty()) return;
    review.options.push_back({found->deployment, found->load,
                              variant.change.empty() ? changes_text(keys) : variant.change, keys,
                              covers(variant.scenario, *found)});
  };
  const std::optional<PresentOption> strongest = find_strongest(scenario, options, nodes);
  if (present.fixed_layout) {
    review.deployment = scenario.system.deployment;
    review.load = highest_load(scenario, options.policy, *review.deployment,
                               strongest ? strongest->load : 1, Rigour::proof);
    offer({"", Value::map(), scenario}, strongest);
  } else if (strongest) {
    review.deployment = strongest->deployment;
    review.load = strongest->load;
  }
  const std::optional<double> load = scenario.workload.is_batch() ? 1 : review.load;
  review.is_enough = review.deployment && load && covers(scenario, {*review.deployment, *load});
  if (review.is_enough) return;
  if (scenario.workload.shares_prefixes() && !weighs_overlap(scenario.system.deployment.router)) {
    Variant routed{"the router cache_affinity", Value::map(), scenario};
    routed.scenario.system.deployment.router = RouterKind::cache_affinity;
    offer(routed, find_strongest(routed.scenario, options, nodes));
  }
  for (const Variant& variant : lower_precisions(scenario))
    offer(variant, find_strongest(variant.scenario, options, nodes));
}

}  // namespace

std::string load_text(const Workload& workload, double load) {
  const Workload scaled = scale_load(workload, load);
  if (scaled.concurrency) {
    return fmt::format("{} {}", with_commas(*scaled.concurrency),
                       scaled.mean_turns() > 1 ? "users" : "clients");
  }
  return fmt::format("{} requests a second", number_text(scaled.offered_rate().value_or(0), 3));
}

std::vector<Starvation> starvation(const RunResult& result, const System& system) {
  constexpr double telling_share = 0.15;
  const Cost time = result.gpu_time();
  std::vector<Starvation> causes;
  const auto add = [&](const char* cause, Duration lost, const std::string& why) {
    const double share = time.total() > Duration() ? lost / time.total() : 0;
    if (share >= telling_share)
      causes.push_back({cause, share, fmt::format("{:.0f}% of GPU time {}", 100 * share, why)});
  };
  const Pool& pool = result.plan.pools.back();
  const PoolOutcome& outcome = result.outcome.pools.back();
  const double ridge = ridge_tokens(pool.gpu, system.precisions.weights);
  const double step_tokens = static_cast<double>(outcome.decode_tokens + outcome.prompt_tokens) /
                             static_cast<double>(std::max<std::int64_t>(outcome.steps, 1));
  const double dense_tokens = step_tokens / pool.layout.dp / pool.layout.token_split();
  const double expert_tokens = step_tokens * routed_share(pool);
  const auto waiting = [&](Part part, double tokens) {
    return outcome.time[part] * pool.layout.stage_gpus() * std::max(0.0, 1 - tokens / ridge);
  };
  add("memory-bound layers",
      waiting(Part::linear, dense_tokens) + waiting(Part::experts, expert_tokens),
      fmt::format(
          "waits for weights: about {:.0f} tokens share each read, and {:.0f} would fill the "
          "arithmetic units",
          std::ceil(outcome.time[Part::experts] > outcome.time[Part::linear] ? expert_tokens
                                                                             : dense_tokens),
          ridge));
  add("communication", time.collectives(), "is communication between GPUs");
  add("pipeline bubbles", time[Part::bubble], "is pipeline stages waiting for each other");
  add("host", time[Part::host], "waits for the engine's work on the host");
  std::ranges::stable_sort(causes, std::greater(), &Starvation::share);
  return causes;
}

std::vector<Remedy> remedies(const SizedCandidate& sized, const SizingOptions& options) {
  constexpr double usual_share = 0.8;
  // These are judged on one run, whose luck alone can save a few percent.
  constexpr double worthwhile_share = 0.93;
  std::vector<Remedy> found;
  std::vector<Variant> variants = lower_precisions(sized.scenario);
  if (sized.scenario.workload.mean_turns() > 1 && !sized.prices.memory_per_gb &&
      sized.run->plan.pools.front().tiers.empty()) {
    const std::vector<KvTier> host{{.size = usual_host_memory}};
    const ScenarioSpec tiered = with_tiers(sized.scenario, host);
    variants.push_back({fmt::format("a KV tier ({})", to_text(host)),
                        Value::map({{"engine.kv_tiers", tiered.system.engine.at("kv_tiers")}}),
                        tiered, "; give prices.memory to have that weighed"});
  }
  for (const Variant& variant : variants) {
    const Trials trials(variant.scenario, options.policy, options.planned_load());
    // A single replica can shrink only by another layout.
    const bool searched = most_replicas(sized.planned) == 1 && !sized.fixed_layout;
    const auto smaller = searched ? find_cheapest(trials, options.space).best
                                  : resized(trials, sized.planned, usual_share, sized.side_rigour);
    if (!smaller || gpus_of(*smaller) > gpus_of(sized.planned) * worthwhile_share) continue;
    found.push_back({variant.change, variant.keys, *smaller,
                     fmt::format("with {}, about {} GPUs would do instead of {}{} ({})",
                                 variant.change, gpus_of(*smaller), gpus_of(sized.planned),
                                 variant.caveat, changes_text(variant.keys))});
  }
  return found;
}

std::vector<Remedy> other_engines(const SizedCandidate& sized, const SizingOptions& options) {
  constexpr double clearly_cheaper = 0.9;
  const System& system = sized.scenario.system;
  const EngineSettings own = shape_pool(system, {}).engine;
  if (sized.fixed_layout || own.any_layout) return {};
  const RequestLengths lengths = lengths_of(sized.scenario);
  const auto refusal_of = [&](const PoolSpec& pool) {
    return launch_refusal(system, shape_pool(system, {pool.phase, pool.layout}, lengths));
  };
  SearchSpace space = options.space;
  space.is_wanted = [&](const PoolSpec& pool) { return !refusal_of(pool).empty(); };
  if (sized.found()) space.most_gpus = static_cast<int>(clearly_cheaper * gpus_of(sized.planned));
  std::vector<Remedy> found;
  for (const std::string_view name : measured_engine_names()) {
    if (name == own.scheduler || space.most_gpus == 0) continue;
    ScenarioSpec scenario = sized.scenario;
    scenario.system.engine = Value::map({{"preset", name}});
    // These describe the service, and the other keys tune one engine.
    for (const char* key : {"max_context", "declared_output_tokens", "prefix_caching", "kv_offload",
                            "kv_tiers", "speculation", "stream_interval"}) {
      if (const Value* given = system.engine.find(key)) scenario.system.engine.set(key, *given);
    }
    const Trials trials(scenario, options.policy.on_one_seed(), options.planned_load());
    const std::optional<Deployment> best = find_cheapest(trials, space, 0, Rigour::glance).best;
    if (!best) continue;
    const std::string title = release_title(shape_pool(scenario.system, {}).engine);
    const std::string instead =
        sized.found() ? fmt::format(" instead of {}", gpus_of(sized.planned)) : "";
    found.push_back({fmt::format("engine {}", name), Value::map({{"engine", name}}), *best,
                     fmt::format("with {} (`engine: {}`), about {} GPUs would do{}, as {}; {}",
                                 title, name, gpus_of(*best), instead, to_text(*best),
                                 refusal_of(*std::ranges::find_if(best->pools, space.is_wanted)))});
  }
  return found;
}

PresentReview review_present(const Candidate& present, const SizingOptions& options) {
  const ScenarioSpec& scenario = present.scenario;
  const ClusterSpec& cluster = present.cluster();
  const Equipment owned =
      equipment_of(cluster, cluster.nodes.value_or(nodes_of(scenario.system.deployment, cluster)));
  PresentReview review{.name = present.name, .equipment = owned, .nodes_down = options.nodes_down};
  find_present_loads(present, options, review);

  const std::string broken =
      broken_cap(owned, yearly_cost({owned, owned}, present.prices), cluster, options);
  if (!broken.empty()) {
    review.reason = broken;
    review.is_enough = false;
    for (PresentOption& option : review.options) option.is_enough = false;
  }
  std::string rejections;
  if (review.deployment) {
    const Trials trials(scenario, options.policy);
    review.met = trials.passes(*review.deployment, Rigour::proof);
    try {
      const RunResult result =
          run(trials.scenario_for(*review.deployment), {}, {.finds_sustained_rate = false});
      review.starved = starvation(result, scenario.system);
      rejections = rejections_of(result);
    } catch (const Infeasible& reason) {
      review.reason = reason.what();
    }
  }
  review.text = present_text(present, options, review, rejections, broken);
  return review;
}

}  // namespace rackcast
