#include "sim/study/shapes/findings.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/parallel.hpp"
#include "sim/study/shapes/design.hpp"

namespace rackcast {
namespace {

/// Smaller gains are well inside the kernel models' error.
constexpr double least_gain = 0.02;
/// A change may not win by shrinking the model more than this.
constexpr double most_shrinkage = 0.03;

double touched_share(const ShapeBaseline& baseline, const System& changed, const Cost& after) {
  constexpr double least_shift = 0.02;
  const Cost& before = baseline.trial.gpu_time;
  const LinearLayers layers = linear_layers(changed);
  double share = 0;
  for (const LinearLayer& layer : baseline.layers) {
    const auto layout_in = [&](const System& system) {
      return to_text(system.deployment.pools[layer.pool].layout);
    };
    const bool kept = layout_in(changed) == layout_in(baseline.scenario.system) &&
                      std::ranges::any_of(layers, [&](const LinearLayer& other) {
                        return layer.same_matrix(other) && layer.count == other.count;
                      });
    if (!kept) share += layer.share;
  }
  for (std::size_t index = 0; index < part_count; ++index) {
    const auto part = static_cast<Part>(index);
    if (part == Part::linear || part == Part::experts) continue;
    if (std::abs((after[part] - before[part]).value) > least_shift * before[part].value)
      share += before[part] / before.total();
  }
  return std::min(share, 1.0);
}

std::optional<ShapeFinding> best_change(const ShapeBaseline& baseline, const Guideline& guideline,
                                        const ShapeConcern& concern) {
  const ParameterBudget budget = budget_of(baseline.scenario.system.model);
  std::optional<ShapeFinding> best;
  for (const ShapeChange& change : concern.changes) {
    const ParameterBudget size = budget_of(change.system.model);
    if (std::min(size.total / budget.total, size.active / budget.active) < 1 - most_shrinkage)
      continue;
    const std::optional<ShapeTrial> trial = try_system(baseline.scenario, change.system);
    if (!trial || trial->completed < baseline.trial.completed) continue;
    const double gain = speed_gain(baseline.trial, *trial);
    const double growth = size.total / budget.total - 1;
    const bool telling =
        gain >= least_gain || (concern.free_capacity && gain + std::max(growth, 0.0) > -least_gain);
    if (telling && (!best || gain > best->gain + least_gain / 4))
      best = {&guideline, concern.layers, concern.problem, change, *trial, gain, growth};
  }
  if (best)
    best->touched_share = touched_share(baseline, best->change.system, best->trial.gpu_time);
  return best;
}

ShapeReview::Check check_guideline(const ShapeBaseline& baseline, const Guideline& guideline) {
  const ShapeCheck concerns = guideline.check(baseline.scenario.system, baseline.layers);
  ShapeReview::Check check{&guideline, concerns.has_value()};
  if (!concerns) return check;
  for (const ShapeConcern& concern : *concerns) {
    if (auto finding = best_change(baseline, guideline, concern))
      check.findings.push_back(std::move(*finding));
  }
  return check;
}

ShapeFinding combine_findings(const ShapeBaseline& baseline,
                              const std::vector<ShapeFinding>& findings) {
  ShapeFinding all = findings.front();
  for (const ShapeFinding& finding : std::span(findings).subspan(1)) {
    if (finding.gain < least_gain) break;
    ScenarioSpec changed = baseline.scenario;
    changed.system = all.change.system;
    const auto next = check_guideline(shape_baseline(std::move(changed)), *finding.guideline);
    if (next.findings.empty()) continue;
    const ShapeFinding& best = *std::ranges::max_element(next.findings, {}, &ShapeFinding::gain);
    if (best.gain < least_gain) continue;
    all.change = {all.change.text + "; then " + best.change.text, best.change.system};
    all.trial = best.trial;
  }
  all.gain = speed_gain(baseline.trial, all.trial);
  all.parameter_change =
      parameters(all.change.system.model) / parameters(baseline.scenario.system.model) - 1;
  return all;
}

}  // namespace

ShapeBaseline shape_baseline(ScenarioSpec closed_loop) {
  const RunResult result =
      run_benchmark(closed_loop, make_plan(closed_loop), {.count_step_sizes = true});
  if (result.outcome.metrics.requests.completed == 0) {
    const auto why = std::ranges::find(result.warnings, Warning::Kind::rejections, &Warning::kind);
    throw Infeasible("no request completes" +
                     (why == result.warnings.end() ? "" : ": " + why->text));
  }
  const ShapeTrial trial = summarise_trial(closed_loop, result);
  LinearLayers layers = linear_layers(closed_loop.system, result);
  return {std::move(closed_loop), trial, std::move(layers)};
}

ShapeReview review_shapes(const ShapeBaseline& baseline) {
  const std::span<const Guideline> all = guidelines();
  ShapeReview review{std::vector<ShapeReview::Check>(all.size())};
  parallel_for(all.size(),
               [&](std::size_t i) { review.checks[i] = check_guideline(baseline, all[i]); });
  std::set<std::string> told;
  for (const ShapeReview::Check& check : review.checks) {
    for (const ShapeFinding& finding : check.findings) {
      if (told.insert(finding.change.text).second) review.findings.push_back(finding);
    }
  }
  std::ranges::stable_sort(review.findings, std::greater(), &ShapeFinding::gain);
  if (!review.findings.empty()) review.combined = combine_findings(baseline, review.findings);
  return review;
}

}  // namespace rackcast
