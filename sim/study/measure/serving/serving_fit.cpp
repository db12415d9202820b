#include "sim/study/measure/serving/serving_fit.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

/// Typical errors of a good prediction, which set each metric's weight against the priors.
constexpr double tpot_scale = 0.05;
constexpr double ttft_scale = 0.1;
/// Runs of one model on one GPU share most of their error, so many count for little more than a
/// few.
constexpr double family_correlation = 0.1;

constexpr int deployment_folds = 5;

const Pool& last_pool(const ServingRun& run) { return run.plan->pools.back(); }

std::string family_of(const ServingRun& run) {
  const System& system = run.scenario->system;
  return system.model.name + " " + std::string(name_of(system.precisions.weights)) + " " +
         last_pool(run).gpu.name + (run.plan->disaggregated() ? " disaggregated" : "");
}

std::string deployment_of(const ServingRun& run) {
  std::string name = family_of(run) + " " + last_pool(run).engine.kernels;
  for (const Pool& pool : run.plan->pools) name += " " + to_text(pool.layout);
  return name;
}

/// Its square is |error| away from zero and smooth near it, so stalled runs cannot steer the fit.
double robust_residual(double error) {
  constexpr double knee = 0.5;
  return std::copysign(std::sqrt(2 * (std::hypot(error, knee) - knee)), error);
}

/// From the runs of one kind among `members`; nothing where they are too few.
std::optional<ErrorBands> held_out_bands(const std::vector<ServingRun>& runs,
                                         const ServingPredictions& predictions,
                                         const std::vector<std::size_t>& members,
                                         bool disaggregated) {
  std::vector<double> ttft;
  std::vector<double> tpot;
  for (const std::size_t index : members) {
    const ServingRun& run = runs[index];
    const auto& prediction = predictions[index];
    if (!prediction || !prediction->tpot || !run.ttft || !run.tpot ||
        run.plan->disaggregated() != disaggregated)
      continue;
    ttft.push_back(*run.ttft / prediction->ttft);
    tpot.push_back(*run.tpot / *prediction->tpot);
  }
  return bands_of(ttft, tpot);
}

}  // namespace

ServingPredictions predict_runs(const std::vector<ServingRun>& runs,
                                const std::map<std::size_t, EngineTiming>& timings,
                                std::string_view task, const Progress& progress) {
  ServingPredictions all(runs.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(runs.size(), [&](std::size_t run) {
    all[run] = predict(runs[run], timings.contains(run) ? &timings.at(run) : nullptr);
    if (progress) progress(task, ++done, runs.size());
  });
  return all;
}

ServingFit::ServingFit(const std::vector<ServingRun>& runs, Progress progress)
    : runs_(runs), progress_(std::move(progress)), lines_(runs.size()) {
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const ServingRun& run = runs[index];
    if (!run.plan || (!run.ttft && !run.tpot && !run.e2e)) continue;
    const EngineSettings& settings = last_pool(run).engine;
    auto engine = std::ranges::find(engines_, settings.kernels, &Engine::name);
    if (engine == engines_.end()) {
      const EngineTiming prior = prior_timing(settings.kernels);
      engine = engines_.insert(engine, {settings.kernels, {}, prior, prior});
    }
    engine->runs.push_back(index);
  }
  if (engines_.empty()) {
    throw InputError("no serving run can be fitted: " +
                     (runs.empty() || runs.front().plan
                          ? "none has a measured ttft_ms, tpot_ms or e2e_ms"
                          : runs.front().reason));
  }
  // Gauss-Newton steps; the last ones keep the slopes and only measure the levels again.
  for (const bool new_slopes : {true, true, false}) {
    for (const Engine& engine : engines_) redraw(engine, new_slopes);
    const std::vector<EngineTiming> fitted = solve([](std::size_t /*run*/) { return true; });
    for (std::size_t engine = 0; engine < engines_.size(); ++engine)
      engines_[engine].centre = fitted[engine];
  }
  for (const Engine& engine : engines_) redraw(engine, false);
}

void ServingFit::redraw(const Engine& engine, bool new_slopes) {
  std::atomic<std::size_t> done = 0;
  parallel_for(engine.runs.size(), [&](std::size_t position) {
    const std::size_t run = engine.runs[position];
    draw_lines(runs_[run], engine.centre, engine_timing_fields(), new_slopes, lines_[run]);
    if (progress_) progress_("fitting " + engine.name, ++done, engine.runs.size());
  });
}

std::vector<ServingFit::Term> ServingFit::terms(
    const std::function<bool(std::size_t)>& uses) const {
  std::vector<Term> all;
  for (std::size_t engine = 0; engine < engines_.size(); ++engine) {
    std::map<std::string, std::vector<std::size_t>> families;
    for (const std::size_t run : engines_[engine].runs) {
      if (uses(run)) families[family_of(runs_[run])].push_back(run);
    }
    for (const auto& [name, members] : families) {
      const double weight =
          1 / std::sqrt(1 + family_correlation * static_cast<double>(members.size() - 1));
      for (const std::size_t run : members) {
        for (const TimingLine& line : lines_[run]) all.push_back({&line, engine, weight});
      }
    }
  }
  return all;
}

/// The unknowns are each engine's parameters, in spreads from its centre, and then the shifts from
/// the priors that all engines share: what one engine's runs show of the GPUs holds for the others.
std::vector<EngineTiming> ServingFit::solve(const std::function<bool(std::size_t)>& uses) const {
  const auto fields = engine_timing_fields();
  const std::size_t count = fields.size();
  std::vector<FitParameter> parameters;
  std::vector<double> priors;
  for (const Engine& engine : engines_) {
    for (const TimingField& field : fields) {
      const auto offset = [&](double value) {
        return (value - engine.centre.*field.member) / field.spread;
      };
      parameters.push_back(
          {0, std::min(0.0, offset(field.low)), std::max(0.0, offset(field.high))});
      priors.push_back(offset(engine.prior.*field.member));
    }
  }
  parameters.resize(priors.size() + count);

  const std::vector<Term> used = terms(uses);
  const auto residuals = [&](std::span<const double> moves) {
    std::vector<double> all;
    all.reserve(used.size() + moves.size());
    for (const auto& [line, engine, weight] : used) {
      const double ratio = line->at(moves.subspan(engine * count));
      all.push_back(weight *
                    robust_residual((ratio - 1) / (line->is_ttft ? ttft_scale : tpot_scale)));
    }
    const std::span<const double> shared = moves.last(count);
    for (std::size_t i = 0; i < priors.size(); ++i)
      all.push_back(moves[i] - priors[i] - shared[i % count]);
    all.insert(all.end(), shared.begin(), shared.end());
    return all;
  };
  const std::vector<double> moves =
      fit_least_squares(parameters, residuals, {.iterations = 60, .robust_scale = 1e4});
  std::vector<EngineTiming> timings;
  for (const Engine& engine : engines_) {
    const std::size_t first = timings.size() * count;
    EngineTiming& timing = timings.emplace_back(engine.centre);
    for (std::size_t i = 0; i < count; ++i) {
      timing.*fields[i].member =
          std::max(0.0, timing.*fields[i].member + moves[first + i] * fields[i].spread);
    }
  }
  return timings;
}

std::vector<std::string> ServingFit::groups(Holdout holdout) const {
  std::vector<std::string> names(runs_.size());
  std::set<std::string> deployments;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const ServingRun& run = runs_[index];
    if (!run.plan) continue;
    if (holdout == Holdout::model) names[index] = run.scenario->system.model.name;
    if (holdout == Holdout::gpu) names[index] = last_pool(run).gpu.name;
    if (holdout == Holdout::deployment)
      names[index] = *deployments.insert(deployment_of(run)).first;
  }
  // Deployments are dealt out in order of name, so each family is spread over the folds.
  for (int dealt = 0; const std::string& deployment : deployments)
    std::ranges::replace(names, deployment, std::to_string(dealt++ % deployment_folds));
  return names;
}

ServingPredictions ServingFit::predictions(Holdout holdout) const {
  const std::vector<std::string> names = groups(holdout);
  std::map<std::size_t, EngineTiming> timings;
  std::map<std::string, std::vector<EngineTiming>> fits;
  for (std::size_t engine = 0; engine < engines_.size(); ++engine) {
    for (const std::size_t run : engines_[engine].runs) {
      std::vector<EngineTiming>& fit = fits[names[run]];
      if (fit.empty()) fit = solve([&](std::size_t other) { return names[other] != names[run]; });
      timings[run] = fit[engine];
    }
  }
  return predict_runs(runs_, timings, "cross-validating", progress_);
}

FittedSection<EngineErrors> ServingFit::fitted() const {
  const auto held_out = predictions(Holdout::deployment);
  std::vector<std::size_t> all(runs_.size());
  std::iota(all.begin(), all.end(), 0);
  FittedSection<EngineErrors> fit;
  for (const Engine& engine : engines_) {
    Value entry = Value::map({{"timing", describe(engine.centre)}});
    for (const bool disaggregated : {false, true}) {
      // An engine with too few runs of a kind gets the band of all engines.
      auto bands = held_out_bands(runs_, held_out, engine.runs, disaggregated);
      if (!bands) bands = held_out_bands(runs_, held_out, all, disaggregated);
      if (bands)
        entry.set(disaggregated ? "disaggregated_error" : "single_pool_error", describe(*bands));
    }
    fit.section.set(engine.name, entry);
    EngineErrors errors{engine.name, engine.runs.size()};
    for (const std::size_t index : engine.runs) {
      const ServingRun& run = runs_[index];
      const auto& prediction = held_out[index];
      if (prediction && run.ttft) errors.ttft.add(prediction->ttft.value, run.ttft->value);
      if (prediction && prediction->tpot && run.tpot)
        errors.tpot.add(prediction->tpot->value, run.tpot->value);
    }
    fit.errors.push_back(std::move(errors));
  }
  fit.section.set("summary", Value::list_of(fit.errors, describe_engine_errors));
  return fit;
}

Value describe_engine_errors(const EngineErrors& errors) {
  Value row = Value::map({{"engine", errors.engine}, {"rows", errors.rows}});
  describe_errors(errors.tpot, "held_out_tpot_", row);
  describe_errors(errors.ttft, "held_out_ttft_", row);
  return row;
}

}  // namespace rackcast
