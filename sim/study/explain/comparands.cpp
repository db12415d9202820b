// Gets the two results of a comparison, from saved files or by running scenarios alike.
#include <fmt/core.h>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/explain/comparison.hpp"
#include "sim/study/run_result.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {
namespace {

bool is_saved(const Value& document) { return document.find("rackcast") != nullptr; }

/// A sizing stands for its winner: the run of its minimum, and what is bought.
Value run_in(const Value& saved) {
  const bool is_sizing = saved.find("candidates") != nullptr;
  if (const Value& format = saved.at("format");
      format.as_int(1, 1000) > (is_sizing ? size_format : result_format))
    format.fail("a later release wrote this result; upgrade rackcast");
  if (!is_sizing && saved.find("pools") == nullptr)
    saved.fail("is no result of `run` or `size` for one service, which is what can be compared");
  if (!is_sizing) return saved;
  const Value* winner = saved.find("winner");
  for (const Value& candidate : saved.at("candidates").items()) {
    if (winner == nullptr || candidate.at("cluster").as_text() != winner->as_text() ||
        candidate.find("run") == nullptr)
      continue;
    return Value(candidate.at("run"))
        .set("purchase",
             Value::map({{"gpus", candidate.at("gpus")},
                         {"currency", saved.or_null("currency")},
                         {"cost_per_year", candidate.at("cost").or_null("usd_per_year")}}));
  }
  saved.fail("this sizing has no winner with a run of one service to compare");
}

RunResult explained_run(const ScenarioSpec& scenario, const std::string& name,
                        std::optional<double> stretch_end = {}) {
  try {
    return run(scenario, {.series_steps = usual_series_steps},
               {.patience = {.stretch_end = stretch_end}});
  } catch (const Infeasible& reason) {
    throw Infeasible(name + ": " + reason.what());
  }
}

/// Whether the two would be sent the same stream of requests.
bool have_one_load(const Value& a, const Value& b) {
  return a.is_map() && b.is_map() &&
         std::ranges::none_of(differences(a, b), [](const InputDifference& one) {
           return one.key == "seed" || one.key.starts_with("workload.");
         });
}

}  // namespace

Comparand read_comparand(const std::string& path, Value document,
                         std::span<const std::string> overrides) {
  std::string name = path.empty() ? "given in the call" : path;
  if (!overrides.empty()) name += " with " + join(overrides, ", ");
  if (!document.is_map())
    document.fail("is neither a scenario nor a result that `--format json` printed");
  if (is_saved(document)) {
    if (!overrides.empty()) document.fail("is a saved result, so `--set` cannot change it");
    return {std::move(name), run_in(document)};
  }
  apply_overrides(document, overrides);
  if (const Value* services = document.find("services"))
    services->fail("`compare` takes one service; give each side as a scenario of its own");
  if (document.find("cluster") == nullptr && document.find("candidates") != nullptr)
    document.fail("is a question for `size`; compare the results of `size --format json`");
  return {std::move(name), std::move(document)};
}

Comparison compare(const Comparand& a, const Comparand& b) {
  const std::array sides{&a, &b};
  std::array<std::optional<ScenarioSpec>, 2> scenarios;
  // A saved result cannot be run again, so its seed comes first.
  const Value* seed = nullptr;
  for (const Comparand* side : {&b, &a}) {
    if (const Value* saved = side->document.or_null("inputs").find("seed")) seed = saved;
  }
  const Value first_seed = seed != nullptr ? *seed : a.document.or_null("seed");
  for (std::size_t side = 0; side < sides.size(); ++side) {
    if (is_saved(sides.at(side)->document)) continue;
    scenarios.at(side) = with_profile_checked(
        read_scenario(Value(sides.at(side)->document).set("seed", first_seed)));
  }
  std::array<std::optional<RunResult>, 2> runs;
  parallel_for(sides.size(), [&](std::size_t side) {
    if (const auto& scenario = scenarios.at(side))
      runs.at(side) = explained_run(*scenario, sides.at(side)->name);
  });
  if (runs[0] && runs[1] && have_one_load(runs[0]->inputs, runs[1]->inputs)) {
    // Each has run until it was steady, so the one that ended sooner goes on as far as the other.
    const auto [shorter, longer] =
        std::minmax(runs[0]->outcome.metrics.stretch_end, runs[1]->outcome.metrics.stretch_end);
    const std::size_t side = runs[0]->outcome.metrics.stretch_end == shorter ? 0 : 1;
    if (shorter > 0 && shorter < longer)
      runs.at(side) = explained_run(scenarios.at(side).value(), sides.at(side)->name, longer);
  }
  const Value first = runs[0] ? describe(*runs[0]) : a.document;
  const Value second = runs[1] ? describe(*runs[1]) : b.document;
  Comparison comparison = compare_results(first, second);
  comparison.has_same_requests = have_one_load(first.or_null("inputs"), second.or_null("inputs")) &&
                                 first.at("requests").at("arrived").as_number() ==
                                     second.at("requests").at("arrived").as_number();
  for (std::size_t side = 0; side < sides.size(); ++side) {
    comparison.sides.at(side).name = sides.at(side)->name;
    comparison.sides.at(side).is_saved = !runs.at(side);
  }
  comparison.summary = summary_of(comparison);
  return comparison;
}

}  // namespace rackcast
