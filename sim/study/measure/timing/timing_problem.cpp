#include "sim/study/measure/timing/timing_problem.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

/// Typical errors of a good prediction, which set each figure's weight against the priors.
constexpr double usual_tpot_error = 0.04;
constexpr double usual_ttft_error = 0.1;
constexpr double usual_ttft_tail_error = 0.15;
constexpr double usual_ttft_median_error = 0.3;
/// Runs of one family share part of their error, so many count for little more than a few.
constexpr double family_correlation = 0.03;

/// An error counts by its size and not by its square, and less still once it is so large that the
/// server must have stalled or been set up otherwise than its row says.
double robust_weight(double error, double noise) {
  constexpr double knee = 0.5;
  constexpr double gross_error = 0.45;
  return 1 / (std::hypot(error / noise, knee) * (1 + error * error / (gross_error * gross_error)));
}

}  // namespace

std::string family_of(const ServingRun& run) {
  const System& system = run.scenario->system;
  const Pool& pool = run.plan->pools.back();
  return fmt::format("{} {} {} {}{}{}", system.model.name, name_of(system.precisions.weights),
                     pool.gpu.name, pool.engine.kernels,
                     run.plan->disaggregated() ? " disaggregated" : "",
                     pool.draft ? " drafts" : "");
}

double SharedTimingProblem::Line::at(const EngineTiming& timing) const {
  constexpr double least_factor = 0.2;
  const auto fields = engine_timing_fields();
  double factor = constant;
  for (std::size_t i = 0; i < fields.size(); ++i) factor += slopes[i] * timing.*fields[i].member;
  return std::max(least_factor, factor);
}

SharedTimingProblem::SharedTimingProblem(std::span<const ServingRun* const> runs)
    : runs_(runs), levels_(runs), families_(runs.size()), drawn_(runs.size()) {
  std::ranges::transform(runs, families_.begin(),
                         [](const ServingRun* run) { return family_of(*run); });
}

void SharedTimingProblem::draw(std::span<const double> values, const Progress& progress) {
  constexpr double step = 0.1;
  const auto fields = engine_timing_fields();
  std::atomic<std::size_t> done = 0;
  parallel_for(runs_.size(), [&](std::size_t run) {
    const EngineTiming centre = timing_of(run, values);
    std::vector<EngineTiming> moved(fields.size(), centre);
    for (std::size_t i = 0; i < fields.size(); ++i) moved[i].*fields[i].member *= 1 + step;
    const StepSample sample(*runs_[run], centre);
    const std::vector<LatencyChange> changes = sample.changes_under(moved);
    const auto line_of = [&](double LatencyChange::*latency) {
      Line line{.slopes = std::vector<double>(fields.size())};
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const double elasticity = (changes[i].*latency - 1) / step;
        if (elasticity == 0) continue;
        line.slopes[i] = elasticity / centre.*fields[i].member;
        line.constant -= elasticity;
      }
      return line;
    };
    drawn_[run] = {sample.prediction(), line_of(&LatencyChange::tpot),
                   line_of(&LatencyChange::ttft), line_of(&LatencyChange::ttft_median),
                   line_of(&LatencyChange::ttft_tail)};
    if (progress) progress("fitting the engines' timing", ++done, runs_.size());
  });
  weigh_sources();
}

/// A harness whose rows say less of their servers is predicted less well, and counts that much
/// less.
void SharedTimingProblem::weigh_sources() {
  for (const bool of_ttft : {false, true}) {
    std::vector<double> all;
    std::map<std::string_view, std::vector<double>> errors;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      for (const Term& term : terms_of(run)) {
        if (term.is_ttft != of_ttft) continue;
        all.push_back(std::abs(std::log(term.ratio)));
        errors[runs_[run]->source].push_back(all.back());
      }
    }
    const double usual = all.empty() ? 0 : quantile(all, 0.5);
    std::map<std::string_view, double> trust;
    for (const auto& [source, own] : errors) {
      const double typical = quantile(own, 0.5);
      trust[source] = typical > usual ? usual / typical : 1;
    }
    for (std::size_t run = 0; run < runs_.size(); ++run)
      drawn_[run].trust.at(of_ttft ? 1 : 0) = trust[runs_[run]->source];
  }
}

std::vector<SharedTimingProblem::Term> SharedTimingProblem::terms_of(std::size_t run) const {
  const ServingRun& measured = *runs_[run];
  const DrawnRun& drawn = drawn_[run];
  std::vector<Term> terms;
  if (!drawn.prediction) return terms;
  const ServingPrediction& predicted = *drawn.prediction;
  const auto add = [&](const Line& line, Duration time, const std::optional<Duration>& real,
                       double noise) {
    if (real) terms.push_back({&line, time / *real, noise, noise != usual_tpot_error});
    return real.has_value();
  };
  const auto& tpot = predicted.tpot;
  if (!tpot || (!add(drawn.tpot, tpot->mean, measured.tpot, usual_tpot_error) &&
                !add(drawn.tpot, tpot->p50, measured.tpot_median, usual_tpot_error)))
    add(tpot ? drawn.tpot : drawn.ttft, predicted.e2e.mean, measured.e2e, usual_tpot_error);
  add(drawn.ttft, predicted.ttft.mean, measured.ttft, usual_ttft_error);
  add(drawn.ttft_median, predicted.ttft.p50, measured.ttft_median, usual_ttft_median_error);
  add(drawn.ttft_tail, predicted.ttft.p99, measured.ttft_tail, usual_ttft_tail_error);
  return terms;
}

std::vector<double> SharedTimingProblem::weights_of(const std::vector<bool>& uses) const {
  std::map<std::string_view, int> members;
  for (std::size_t run = 0; run < runs_.size(); ++run) members[families_[run]] += uses[run] ? 1 : 0;
  std::vector<double> weights(runs_.size());
  for (std::size_t run = 0; run < runs_.size(); ++run)
    weights[run] = uses[run] ? 1 / (1 + family_correlation * (members[families_[run]] - 1)) : 0;
  return weights;
}

/// Reweighted Gauss-Newton steps. The normal equations are summed for each cell over its own
/// parameters, and only then spread over the groups that it is in.
std::vector<double> SharedTimingProblem::solve(const std::vector<bool>& uses,
                                               std::vector<double> start, int steps) const {
  constexpr double longest_step = 1.5;
  const auto fields = engine_timing_fields();
  const std::size_t count = fields.size();
  const auto& unknowns = levels_.unknowns();
  const auto& cells = levels_.cells();
  const std::size_t size = unknowns.size();
  const std::vector<double> weights = weights_of(uses);
  std::vector<double> values = std::move(start);
  for (int step = 0; step < steps; ++step) {
    std::vector<EngineTiming> timings(cells.size());
    std::ranges::transform(cells, timings.begin(),
                           [&](const auto& cell) { return levels_.timing_of(cell, values); });
    // For each cell, the curvature with the gradient as a last column.
    std::vector sums(cells.size(), std::vector<double>(count * (count + 1)));
    std::vector<double> row(count + 1);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      if (weights[run] == 0) continue;
      const EngineTiming& timing = timings[levels_.cell_of(run)];
      std::vector<double>& sum = sums[levels_.cell_of(run)];
      for (const auto& [line, ratio, noise, is_ttft] : terms_of(run)) {
        for (std::size_t i = 0; i < count; ++i)
          row[i] = ratio * line->slopes[i] * timing.*fields[i].member;
        row[count] = ratio * line->at(timing) - 1;
        const double weight = weights[run] * drawn_[run].trust.at(is_ttft ? 1 : 0) *
                              robust_weight(row[count], noise) / (noise * noise);
        for (std::size_t i = 0; i < count; ++i) {
          for (std::size_t j = 0; j <= count && row[i] != 0; ++j)
            sum[i * (count + 1) + j] += weight * row[i] * row[j];
        }
      }
    }
    std::vector<double> curvature(size * size);
    std::vector<double> gradient(size);
    for (std::size_t i = 0; i < size; ++i) {
      curvature[i * size + i] = 1 / (unknowns[i].spread * unknowns[i].spread);
      gradient[i] = curvature[i * size + i] * values[i];
    }
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      for (const std::size_t i : cells[cell].unknowns) {
        const double* sum = &sums[cell][unknowns[i].field * (count + 1)];
        gradient[i] += sum[count];
        for (const std::size_t j : cells[cell].unknowns)
          curvature[i * size + j] += sum[unknowns[j].field];
      }
    }
    const std::vector<double> move = solve_symmetric(std::move(curvature), std::move(gradient));
    const double longest =
        std::abs(std::ranges::max(move, {}, [](double x) { return std::abs(x); }));
    for (std::size_t i = 0; i < size; ++i)
      values[i] -= move[i] * std::min(1.0, longest_step / longest);
  }
  return values;
}

std::array<std::optional<double>, 4> SharedTimingProblem::ratios_of(
    std::size_t run, const EngineTiming& timing) const {
  const ServingRun& measured = *runs_[run];
  const DrawnRun& drawn = drawn_[run];
  if (!drawn.prediction || !drawn.prediction->tpot) return {};
  const auto ratio = [&](const std::optional<Duration>& real, Duration time, const Line& line) {
    return real ? std::optional(*real / time / line.at(timing)) : std::nullopt;
  };
  const Spread& ttft = drawn.prediction->ttft;
  const Spread& tpot = *drawn.prediction->tpot;
  return {ratio(measured.ttft, ttft.mean, drawn.ttft), ratio(measured.tpot, tpot.mean, drawn.tpot),
          ratio(measured.ttft_tail, ttft.p99, drawn.ttft_tail),
          ratio(measured.tpot_tail, tpot.p99, drawn.tpot)};
}

}  // namespace rackcast
