// The search for faster designs of one size.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>

#include "base/math/random.hpp"
#include "sim/study/shapes/design.hpp"
#include "sim/study/shapes/diagnosis.hpp"
#include "sim/study/shapes/trial.hpp"

namespace rackcast {
namespace {

constexpr int searched_loads = 4;
constexpr int most_designs = 20'000;
constexpr int most_axis_values = 4096;

/// The values that each dimension may take. Those that follow from the budget are only bounded.
struct SearchLimits {
  std::map<std::string_view, std::vector<int>> values;
  ParameterBudget budget;
  double tolerance = 0.02;
  int designs = 200;
};

struct SearchedDesign {
  Dimensions dimensions;
  std::vector<ShapeTrial> front;
};

int usual_step(std::string_view key) {
  return key == "hidden" || key == "vocabulary" ? 2 * tile_multiple : 1;
}

bool follows_budget(std::string_view key, const Dimensions& model) {
  return model.experts > 0 ? key == "experts" || key == "expert_hidden" : key == "ffn_hidden";
}

std::vector<int> stepped(int low, int high, int step) {
  std::vector<int> values;
  for (int value = low; value <= high; value += step) values.push_back(value);
  return values;
}

std::vector<int> read_axis(const Value& spec, std::string_view key, bool bounds_only) {
  constexpr int most_size = 1 << 20;
  const int most = key == "layers" ? most_layers : most_size;
  if (!spec.is_map()) {
    std::vector<int> values;
    for (const Value& item : spec.is_list() ? spec.items() : std::vector{spec})
      values.push_back(item.as_int(1, most));
    if (values.empty()) spec.fail("list at least one value, or give {min, max}");
    return values;
  }
  spec.allow_keys({"min", "max", "step"});
  const int low = spec.at("min").as_int(1, most);
  const int high = spec.at("max").as_int(low, most);
  if (bounds_only) return {low, high};
  const int step = spec.find("step") != nullptr ? spec.at("step").as_int(1, most) : usual_step(key);
  if ((high - low) / step >= most_axis_values)
    spec.fail(fmt::format("has more than {} values; raise `step`", most_axis_values));
  return stepped(low, high, step);
}

SearchLimits read_search_limits(const Value& spec, const Model& model) {
  std::vector<std::string_view> keys{"parameters", "active_parameters", "tolerance", "designs"};
  for (const DimensionKey& key : dimension_keys()) keys.push_back(key.name);
  spec.allow_keys(keys);
  const Dimensions now = dimensions_of(model);
  SearchLimits limits{.budget = budget_of(model)};
  // Without limits of the user's, depth stays within a quarter of the model's own.
  limits.values["layers"] =
      stepped(ceil_div(now.layers * 3, 4), std::min(now.layers * 5 / 4, most_layers), 1);
  const int unit = usual_step("hidden");
  limits.values["hidden"] = stepped(nearest_multiple(now.hidden * 0.75, unit),
                                    nearest_multiple(now.hidden * 1.5, unit), unit);
  for (const auto& [name, member] : dimension_keys()) {
    const Value* axis = spec.find(name);
    if (axis == nullptr) continue;
    if (now.*member == 0)
      axis->fail(fmt::format("{} has no {}; remove this limit", model.name, name));
    limits.values[name] = read_axis(*axis, name, follows_budget(name, now));
  }
  if (const Value* total = spec.find("parameters")) {
    const double count = total->as_number(1e3, 1e15);
    limits.budget = {count, limits.budget.active * count / limits.budget.total};
  }
  if (const Value* active = spec.find("active_parameters")) {
    if (now.experts == 0)
      active->fail("a dense model uses all its parameters; give `parameters` alone");
    limits.budget.active = active->as_number(1e3, limits.budget.total);
  }
  if (const Value* tolerance = spec.find("tolerance"))
    limits.tolerance = tolerance->as_number(0, 0.5);
  if (const Value* designs = spec.find("designs"))
    limits.designs = designs->as_int(1, most_designs);
  return limits;
}

Dimensions draw_design(const Dimensions& model, const SearchLimits& limits,
                       const ShardCounts& shards, Random& random) {
  Dimensions design = model;
  for (const auto& [name, member] : dimension_keys()) {
    const auto axis = limits.values.find(name);
    if (axis == limits.values.end() || follows_budget(name, model)) continue;
    const int value = axis->second[random.integer(0, std::ssize(axis->second) - 1)];
    if (name == "hidden") design = with_width(design, value, shards);
    design.*member = value;
  }
  return design;
}

bool within_limits(const Model& model, const Dimensions& design, const SearchLimits& limits) {
  if (design.kv_heads > 0 && design.heads % design.kv_heads != 0) return false;
  for (const auto& [name, member] : dimension_keys()) {
    const auto axis = limits.values.find(name);
    if (axis == limits.values.end()) continue;
    const auto [low, high] = std::ranges::minmax(axis->second);
    if (design.*member < low || design.*member > high) return false;
  }
  const ParameterBudget size = budget_of(with_dimensions(model, design));
  return std::abs(size.total / limits.budget.total - 1) <= limits.tolerance &&
         std::abs(size.active / limits.budget.active - 1) <= limits.tolerance;
}

/// Seeded draws without repeats. A small space is covered whole, all but surely.
std::vector<SearchedDesign> draw_designs(const ScenarioSpec& scenario, const SearchLimits& limits) {
  constexpr int most_repeats = 20'000;
  constexpr std::size_t draws_per_design = 30;
  const Model& model = scenario.system.model;
  const Dimensions now = dimensions_of(model);
  const ShardCounts shards = shard_counts(scenario.system.deployment);
  Random random(scenario.seed);
  std::set<Dimensions> drawn;
  std::vector<SearchedDesign> designs;
  for (int repeats = 0; repeats < most_repeats && std::ssize(designs) < limits.designs &&
                        drawn.size() < draws_per_design * limits.designs;) {
    const Dimensions draw = draw_design(now, limits, shards, random);
    repeats = drawn.insert(draw).second ? 0 : repeats + 1;
    if (repeats > 0) continue;
    const std::optional<Dimensions> design = fill_budget(model, draw, limits.budget, shards);
    if (design && within_limits(model, *design, limits)) designs.push_back({*design});
  }
  std::ranges::sort(designs, {}, &SearchedDesign::dimensions);
  return designs;
}

/// The designs with a point that no point of the model, or of a design at least as deep, dominates.
/// Depth stands in for accuracy, so a shallow design does not hide the best of the deeper ones.
std::set<const SearchedDesign*> front_designs(const std::vector<SearchedDesign>& designs,
                                              const SearchedDesign& original) {
  std::vector<std::pair<const ShapeTrial*, const SearchedDesign*>> points;
  points.reserve(original.front.size() * (designs.size() + 1));
  for (const ShapeTrial& trial : original.front) points.emplace_back(&trial, &original);
  for (const SearchedDesign& design : designs) {
    for (const ShapeTrial& trial : design.front) points.emplace_back(&trial, &design);
  }
  std::ranges::stable_sort(points, std::greater(), [](const auto& point) {
    return std::pair(point.first->tokens_per_s_per_user, point.first->tokens_per_s_per_gpu);
  });
  std::set<const SearchedDesign*> front;
  std::map<int, double> highest_by_depth;
  for (const auto& [trial, design] : points) {
    const int depth = design == &original ? most_layers : design->dimensions.layers;
    const double rate = trial->tokens_per_s_per_gpu;
    if (std::any_of(highest_by_depth.lower_bound(depth), highest_by_depth.end(),
                    [&](const auto& highest) { return highest.second >= rate; }))
      continue;
    highest_by_depth[depth] = rate;
    front.insert(design);
  }
  front.erase(&original);
  return front;
}

Value design_fields(const Model& model, const SearchedDesign& design,
                    const SearchedDesign& original) {
  const ParameterBudget size = budget_of(with_dimensions(model, design.dimensions));
  double log_gain = 0;
  for (std::size_t load = 0; load < design.front.size(); ++load)
    log_gain += std::log1p(speed_gain(original.front[load], design.front[load]));
  Value fields = describe(design.dimensions);
  fields.set("parameters", size.total)
      .set("active_parameters", size.active)
      .set("gain", std::expm1(log_gain / searched_loads));
  fields.set("interactivity_gain", design.front.front().tokens_per_s_per_user /
                                           original.front.front().tokens_per_s_per_user -
                                       1);
  return fields.set(
      "throughput_gain",
      design.front.back().tokens_per_s_per_gpu / original.front.back().tokens_per_s_per_gpu - 1);
}

/// Names are fit for files, whatever the model is called.
Value named_designs(const Model& model, const std::vector<SearchedDesign>& designs,
                    const SearchedDesign& original) {
  std::vector<std::pair<Value, const SearchedDesign*>> ranked;
  for (const SearchedDesign* design : front_designs(designs, original))
    ranked.emplace_back(design_fields(model, *design, original), design);
  const auto gain_of = [](const auto& entry) { return entry.first.at("gain").as_number(); };
  std::erase_if(ranked, [&](const auto& entry) { return gain_of(entry) <= 0; });
  std::ranges::stable_sort(ranked, std::greater(), gain_of);
  Value list = Value::list();
  for (const auto& [fields, design] : ranked) {
    Model changed = with_dimensions(model, design->dimensions);
    changed.name = fmt::format("design-{}-{}x{}", list.items().size() + 1,
                               design->dimensions.layers, design->dimensions.hidden);
    Value entry = Value::map({{"name", changed.name}});
    entry.merge(fields);
    list.push(entry.set("front", describe(design->front)).set("model", describe(changed)));
  }
  return list;
}

}  // namespace

Value search_shapes(const ScenarioSpec& scenario, const Progress& progress) {
  const Model& model = scenario.system.model;
  const Value* spec = scenario.document.find("search");
  const SearchLimits limits = read_search_limits(spec != nullptr ? *spec : Value::map(), model);
  const ScenarioSpec alone = with_clients(scenario, 1);
  Value fields = shapes_heading("search", scenario, run_benchmark(alone, make_plan(alone)));
  const SearchedDesign original{dimensions_of(model),
                                trace_front(scenario, scenario.system, searched_loads)};
  if (original.front.empty())
    throw Infeasible("no request completes on " + model.name + ", so there is no front to improve");

  std::vector<SearchedDesign> designs = draw_designs(scenario, limits);
  std::atomic<std::size_t> done = 0;
  parallel_for(designs.size(), [&](std::size_t index) {
    System system = scenario.system;
    system.model = with_dimensions(model, designs[index].dimensions);
    for (PoolSpec& pool : system.deployment.pools) pool.layout.stage_layers.clear();
    designs[index].front = trace_front(scenario, system, searched_loads);
    if (progress) progress("designs", ++done, designs.size());
  });
  std::erase_if(designs, [](const SearchedDesign& design) { return design.front.empty(); });
  if (designs.empty()) {
    throw Infeasible(
        "no design within the `search` limits meets the parameter budget and fits the layout; "
        "widen the limits or raise `tolerance`");
  }

  Value all = Value::list();
  for (const SearchedDesign& design : designs) all.push(design_fields(model, design, original));
  const auto [shallowest, deepest] = std::ranges::minmax(limits.values.at("layers"));
  fields.set("note", fmt::format("Accuracy is not predicted. Shallower designs are faster and may "
                                 "learn less, so the limits on "
                                 "depth ({} to {} layers here) are your guard.",
                                 shallowest, deepest));
  fields.set("budget", Value::map({{"parameters", limits.budget.total},
                                   {"active_parameters", limits.budget.active},
                                   {"tolerance", limits.tolerance}}));
  fields.set("evaluated", designs.size()).set("front", describe(original.front));
  return fields.set("designs", named_designs(model, designs, original)).set("all_designs", all);
}

}  // namespace rackcast
