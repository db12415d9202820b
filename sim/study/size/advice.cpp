#include "sim/study/size/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/study/size/caps.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

struct Variant {
  std::string change;
  ScenarioSpec scenario;
};

std::vector<Variant> lower_precisions(const ScenarioSpec& scenario) {
  const System& system = scenario.system;
  const Precisions& now = system.precisions;
  std::vector<Variant> variants;
  for (const Precision weights : {Precision::fp8, Precision::nvfp4}) {
    if (!system.cluster.gpu.peak(weights) ||
        bytes_per_value(weights) * 1.25 > bytes_per_value(now.weights))
      continue;
    variants.push_back({fmt::format("{} weights", name_of(weights)), scenario});
    variants.back().scenario.system.precisions = load_precisions(
        Value::map({{"weights", name_of(weights)}, {"kv", name_of(now.kv)}}), system.model);
  }
  if (bytes_per_value(now.kv) > Bytes(1.5)) {
    variants.push_back({"fp8 KV cache", scenario});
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

std::string load_text(const Workload& workload, double load) {
  const Workload scaled = scale_load(workload, load);
  if (scaled.concurrency) return fmt::format("{} clients", with_commas(*scaled.concurrency));
  return fmt::format("{} requests a second", number_text(scaled.offered_rate().value_or(0), 3));
}

struct PresentOption {
  std::string change;
  LoadLimit limit;
  bool is_enough = false;
};

struct PresentReview {
  std::optional<Deployment> deployment;
  std::optional<double> load;
  bool is_enough = false;  ///< For the planned load, with nodes down.
  std::string broken_cap;
  std::string rejections;
  std::vector<PresentOption> others;
};

std::string present_text(const Candidate& present, const SizingOptions& options,
                         const PresentReview& review) {
  const Workload& workload = present.scenario.workload;
  std::string text =
      workload.is_batch() ? fmt::format(
                                "All requests arrive at once, so there is no highest load to find, "
                                "and the present cluster {} the SLO",
                                review.is_enough ? "meets" : "misses")
      : review.load ? fmt::format("The present cluster sustains up to {} within the SLO",
                                  load_text(workload, *review.load))
                    : fmt::format("{} the SLO at any load",
                                  present.fixed_layout ? "The present deployment does not meet"
                                                       : "No layout on the present cluster meets");
  if (options.nodes_down > 0) text += " with " + nodes_down_text(options.nodes_down);
  if (!review.rejections.empty()) text += " (" + review.rejections + ")";
  if (!review.broken_cap.empty()) return text + ", but " + review.broken_cap + ".";
  if (workload.is_batch()) return text + ".";
  if (review.is_enough) return text + ", which covers the load: nothing needs to be bought.";
  const auto enough = std::ranges::find_if(review.others, &PresentOption::is_enough);
  if (enough == review.others.end()) {
    return fmt::format(
        "{}; no change of layout or precision that was tried covers {}, so more must be bought.",
        text, load_text(workload, options.planned_load()));
  }
  return fmt::format("{}; with {} ({}) it would sustain {}, and nothing would need to be bought.",
                     text, enough->change, to_text(enough->limit.deployment),
                     load_text(workload, enough->limit.load));
}

PresentReview weigh_present(const Candidate& present, const SizingOptions& options, int nodes) {
  const ScenarioSpec& scenario = present.scenario;
  const TrialPolicy policy = options.policy_with_nodes_down();
  const auto covers = [&](const ScenarioSpec& tried, const LoadLimit& limit) {
    // The highest load is found in steps, so the planned one is tried itself.
    return limit.load * load_step > options.planned_load() &&
           Trials(tried, policy, options.planned_load()).passes(limit.deployment, Rigour::proof);
  };
  PresentReview review;
  const std::optional<LoadLimit> strongest = find_strongest(scenario, options, nodes);
  if (present.fixed_layout) {
    review.deployment = scenario.system.deployment;
    review.load = highest_load(scenario, policy, *review.deployment,
                               strongest ? strongest->load : 1, Rigour::proof);
    if (strongest && strongest->load > review.load)
      review.others.push_back({"another layout", *strongest, covers(scenario, *strongest)});
  } else if (strongest) {
    review.deployment = strongest->deployment;
    review.load = strongest->load;
  }
  const std::optional<double> load = scenario.workload.is_batch() ? 1 : review.load;
  review.is_enough = review.deployment && load && covers(scenario, {*review.deployment, *load});
  for (const Variant& variant :
       review.is_enough ? std::vector<Variant>() : lower_precisions(scenario)) {
    const auto limit = find_strongest(variant.scenario, options, nodes);
    if (limit && limit->load > review.load)
      review.others.push_back({variant.change, *limit, covers(variant.scenario, *limit)});
  }

  SizingOptions caps = options;
  caps.budget.reset();
  const Equipment owned = equipment_of(scenario.system.cluster, nodes);
  review.broken_cap =
      broken_cap(owned, yearly_cost({owned, owned}, present.prices), scenario.system.cluster, caps);
  if (review.broken_cap.empty()) return review;
  review.is_enough = false;
  for (PresentOption& option : review.others) option.is_enough = false;
  return review;
}

}  // namespace

Value starvation(const RunResult& result, const System& system) {
  constexpr double telling_share = 0.15;
  const Cost time = result.gpu_time();
  std::vector<Value> causes;
  const auto add = [&](std::string_view cause, Duration lost, const std::string& why) {
    const double share = time.total() > Duration() ? lost / time.total() : 0;
    if (share < telling_share) return;
    causes.push_back(
        Value::map({{"cause", cause},
                    {"share", share},
                    {"text", fmt::format("{:.0f}% of GPU time {}", 100 * share, why)}}));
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
  std::ranges::stable_sort(causes, std::greater(),
                           [](const Value& cause) { return cause.at("share").as_number(); });
  return Value::list(std::move(causes));
}

Value remedies(const Candidate& candidate, const SizingOptions& options, const Sizing& sizing) {
  constexpr double usual_share = 0.8;
  // These are judged on one run, whose luck alone can save a few percent.
  constexpr double worthwhile_share = 0.93;
  Value list = Value::list();
  for (const Variant& variant : lower_precisions(candidate.scenario)) {
    const Trials trials(variant.scenario, options.policy, options.planned_load());
    // A single replica can shrink only by another layout.
    const bool searched = most_replicas(sizing.planned) == 1 && !candidate.fixed_layout;
    const auto smaller = searched ? find_cheapest(trials, options.space).best
                                  : resized(trials, sizing.planned, usual_share, Rigour::glance);
    if (!smaller || gpus_of(*smaller) > gpus_of(sizing.planned) * worthwhile_share) continue;
    list.push(Value::map(
        {{"change", variant.change},
         {"layout", to_text(*smaller)},
         {"gpus", gpus_of(*smaller)},
         {"text",
          fmt::format("with {}, about {} GPUs would do instead of {}, if the model's quality holds",
                      variant.change, gpus_of(*smaller), gpus_of(sizing.planned))}}));
  }
  return list;
}

Value describe_load(const Workload& workload, const std::optional<double>& load) {
  if (!load) return {};
  const Workload scaled = scale_load(workload, *load);
  const auto rate = scaled.offered_rate();
  return Value::map(
      {{"factor", *load},
       {"requests_per_s", rate},
       {"concurrency", scaled.concurrency},
       {"output_tokens_per_s", rate ? Value(*rate * scaled.mean_output_tokens()) : Value()}});
}

Value review_present(const Candidate& present, const SizingOptions& options) {
  const ScenarioSpec& scenario = present.scenario;
  const ClusterSpec& cluster = scenario.system.cluster;
  const int nodes = cluster.nodes.value_or(
      ceil_div(footprint(scenario.system.deployment, cluster), cluster.gpus_per_node));
  PresentReview review = weigh_present(present, options, nodes);
  const std::optional<Deployment>& deployment = review.deployment;
  Value fields =
      Value::map({{"cluster", present.name},
                  {"gpus", nodes * cluster.gpus_per_node},
                  {"nodes", nodes},
                  {"layout", deployment ? Value(to_text(*deployment)) : Value()},
                  {"met", false},
                  {"meets_load", review.is_enough},
                  {"nodes_down", options.nodes_down},
                  {"reason", review.broken_cap.empty() ? Value() : Value(review.broken_cap)},
                  {"max_load", describe_load(scenario.workload, review.load)},
                  {"starved", Value::list()}});
  if (deployment) {
    const Trials trials(scenario, options.policy_with_nodes_down());
    fields.set("met", trials.passes(*deployment, Rigour::proof));
    try {
      const ScenarioSpec deployed = trials.scenario_for(*deployment, scenario.seed);
      const RunResult result =
          run(deployed, make_plan(deployed), {}, {.finds_sustained_rate = false});
      fields.set("starved", starvation(result, scenario.system));
      review.rejections = rejections_of(result);
    } catch (const Infeasible& reason) {
      fields.set("reason", reason.what());
    }
  }
  Value listed = Value::list();
  for (const PresentOption& option : review.others) {
    listed.push(Value::map({{"change", option.change},
                            {"layout", to_text(option.limit.deployment)},
                            {"max_load", describe_load(scenario.workload, option.limit.load)},
                            {"meets_load", option.is_enough}}));
  }
  return fields.set("options", listed).set("text", present_text(present, options, review));
}

}  // namespace rackcast
