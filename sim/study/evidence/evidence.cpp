#include "sim/study/evidence/evidence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"

namespace rackcast {
namespace {

void add_trait(std::vector<std::string>& traits, std::string_view name, bool holds = true) {
  if (holds && std::ranges::count(traits, name) == 0) traits.emplace_back(name);
}

void add_pool_traits(const Pool& pool, const ClusterSpec& cluster, RunTraits& traits) {
  const Layout& layout = pool.layout;
  const EngineSettings& engine = pool.engine;
  const auto add = [&](std::string_view name, bool holds = true) {
    add_trait(traits.main, name, holds);
  };
  add(pool.gpu.preset.empty() ? "a GPU described as " + pool.gpu.name : pool.gpu.preset);
  add(engine.scheduler);
  for (const Stage& stage : pool.stages) {
    for (const MixerGroup& group : stage.mixers)
      add(fmt::format("{} attention", group.mixer.kind_name()));
    add("experts", stage.experts() != nullptr);
  }
  add("images", pool.images.has_value());
  add("pp", layout.pp > 1);
  add("cp", layout.cp > 1);
  add("dcp", layout.dcp > 1);
  add("dp", layout.dp > 1);
  add("tp across nodes", layout.tp > cluster.gpus_per_domain);
  add("speculation", pool.draft.has_value());
  add("draft_model", pool.draft && engine.speculation.draft_model);
  add("kv_offload", pool.host_memory() > Bytes());
  add("kv_tiers", !pool.storage_tiers().empty());
  add("two_batch_overlap", engine.two_batch_overlap && pool.has_exchange());
  add("two pools", pool.phase != Phase::both);
  add_trait(traits.details, "tp", layout.tp > 1);
  add_trait(traits.details, "ep", layout.ep > 1);
}

}  // namespace

bool RunTraits::has(std::string_view trait) const {
  return std::ranges::count(main, trait) + std::ranges::count(details, trait) > 0;
}

RunTraits traits_of(const ScenarioSpec& scenario, const Plan& plan) {
  constexpr double long_prompt = 16384;
  const System& system = scenario.system;
  const Workload& workload = scenario.workload;
  RunTraits traits;
  for (const Pool& pool : plan.pools) add_pool_traits(pool, system.cluster, traits);
  add_trait(traits.main, "encode", plan.encode.has_value());
  add_trait(traits.main, "prompts over 16,384 tokens", workload.mean_input_tokens() > long_prompt);
  const auto add = [&](std::string_view name, bool holds = true) {
    add_trait(traits.details, name, holds);
  };
  // By its size and not its name, which a user is free to choose.
  add(fmt::format("a model of {}B parameters", number_text(parameters(system.model) / 1e9, 3)));
  add(fmt::format("{} weights", name_of(system.precisions.weights)));
  add(fmt::format("{} KV", name_of(system.precisions.kv)), !is_wide(system.precisions.kv));
  add("real text", workload.decoding.text == Text::real);
  add("shared prefixes", workload.shares_prefixes());
  add("PCIe", system.cluster.scale_up.kind == ScaleUpKind::pcie);
  add("amd", plan.pools.back().gpu.is_amd());
  return traits;
}

Value describe(const Evidence& evidence) {
  return Value::map({{"runs", evidence.runs}, {"unchecked", Value::list_of(evidence.unchecked)}});
}

std::string to_text(const Evidence& evidence) {
  std::string runs = evidence.runs == 0
                         ? "No measured run is like this one."
                         : fmt::format("{} had this GPU, engine, kind of model and features.",
                                       counted(static_cast<double>(evidence.runs), "measured run"));
  if (evidence.unchecked.empty()) return runs;
  return fmt::format("{} None has checked: {}.", runs, join(evidence.unchecked, "; "));
}

MeasuredRuns::MeasuredRuns(const Value& engines) {
  const Value* groups = engines.find("evidence");
  if (groups == nullptr) return;
  for (const Value& group : groups->items()) {
    group.allow_keys({"runs", "traits"});
    std::set<std::string> traits;
    const std::string joined = group.at("traits").as_text();
    for (const std::string_view trait : split(joined, ';')) traits.emplace(trait);
    counts_[traits] += group.at("runs").as_int(1, INT_MAX);
  }
}

void MeasuredRuns::add(const RunTraits& traits) {
  std::set<std::string> all(traits.main.begin(), traits.main.end());
  all.insert(traits.details.begin(), traits.details.end());
  ++counts_[all];
}

MeasuredRuns MeasuredRuns::with(const MeasuredRuns& others) && {
  for (const auto& [traits, count] : others.counts_) counts_[traits] += count;
  return std::move(*this);
}

Evidence MeasuredRuns::like(const RunTraits& traits) const {
  Evidence evidence{.distance = static_cast<int>(traits.main.size() + traits.details.size())};
  for (const auto& group : counts_) {
    const auto is_lacking = [&](const std::string& trait) { return !group.first.contains(trait); };
    const auto main = std::ranges::count_if(traits.main, is_lacking);
    evidence.runs += main == 0 ? group.second : 0;
    if (main >= evidence.distance) continue;
    const auto all = main + std::ranges::count_if(traits.details, is_lacking);
    evidence.distance = std::min(evidence.distance, static_cast<int>(all));
  }
  const auto add_unchecked = [&](const std::vector<std::string>& some) {
    for (const std::string& trait : some) {
      const auto has_it = [&](const auto& group) { return group.first.contains(trait); };
      if (std::ranges::none_of(counts_, has_it)) evidence.unchecked.push_back(trait);
    }
  };
  add_unchecked(traits.main);
  if (evidence.runs == 0 && evidence.unchecked.empty())
    evidence.unchecked.push_back(join(traits.main, ", ") + " together");
  add_unchecked(traits.details);
  return evidence;
}

Value describe(const MeasuredRuns& runs) {
  return Value::list_of(runs.counts_, [](const auto& group) {
    const std::vector<std::string> traits(group.first.begin(), group.first.end());
    return Value::map({{"runs", group.second}, {"traits", join(traits, ";")}});
  });
}

const MeasuredRuns& shipped_runs() {
  static const MeasuredRuns runs(shipped_engine_fits());
  return runs;
}

}  // namespace rackcast
