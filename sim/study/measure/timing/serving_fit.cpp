#include "sim/study/measure/timing/serving_fit.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

namespace rackcast {
namespace {

constexpr int deployment_folds = 5;

std::vector<const ServingRun*> runs_to_fit(const std::vector<ServingRun>& runs) {
  std::vector<const ServingRun*> kept;
  for (const ServingRun& run : runs) {
    if (run.plan && run.has_measurement()) kept.push_back(&run);
  }
  if (!kept.empty()) return kept;
  throw InputError("no serving run can be fitted: " +
                   (runs.empty() || runs.front().plan
                        ? "none has a measured ttft_ms, tpot_ms or e2e_ms"
                        : runs.front().reason));
}

/// The runs that are left out together have one name.
std::vector<std::string> groups_of(std::span<const ServingRun* const> runs, Holdout holdout) {
  std::vector<std::string> names;
  names.reserve(runs.size());
  for (const ServingRun* run : runs) {
    std::string deployment = family_of(*run);
    for (const Pool& pool : run->plan->pools) deployment += " " + to_text(pool.layout);
    const std::array by_holdout{deployment, run->scenario->system.model.name,
                                run->plan->pools.back().gpu.name, run->source};
    names.push_back(by_holdout.at(static_cast<std::size_t>(holdout)));
  }
  if (holdout != Holdout::deployment) return names;
  // Deployments are dealt out in order of name, so each family is spread over the folds.
  std::map<std::string, int> folds;
  for (const std::string& name : names) folds[name] = 0;
  for (int dealt = 0; auto& [name, fold] : folds) fold = dealt++ % deployment_folds;
  for (std::string& name : names) name = std::to_string(folds.at(name));
  return names;
}

}  // namespace

ServingPredictions predict_runs(const std::vector<ServingRun>& runs,
                                const std::map<const ServingRun*, EngineTiming>& timings,
                                std::string_view task, const Progress& progress) {
  ServingPredictions all(runs.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(runs.size(), [&](std::size_t run) {
    const auto own = timings.find(&runs[run]);
    all[run] = predict(runs[run], own != timings.end() ? &own->second : nullptr, {},
                       {.counts_use_under_load = true});
    if (progress) progress(task, ++done, runs.size());
  });
  return all;
}

ServingFit::ServingFit(const std::vector<ServingRun>& runs, Progress progress)
    : all_runs_(runs),
      progress_(std::move(progress)),
      runs_(runs_to_fit(runs)),
      problem_(runs_),
      values_(problem_.levels().unknowns().size()) {
  constexpr int rounds = 2;
  constexpr int steps = 20;
  traits_.reserve(runs_.size());
  for (const ServingRun* run : runs_) traits_.push_back(traits_of(*run->scenario, *run->plan));
  for (int round = 0; round < rounds; ++round) {
    problem_.draw(values_, progress_);
    values_ = problem_.solve(std::vector(runs_.size(), true), values_, steps);
  }
  for (std::size_t holdout = 0; holdout < left_out_.size(); ++holdout)
    left_out_.at(holdout) = leave_out(static_cast<Holdout>(holdout));
  fit_bands();
}

std::vector<ServingFit::LeftOut> ServingFit::leave_out(Holdout holdout) const {
  constexpr int steps = 10;
  const std::vector<std::string> names = groups_of(runs_, holdout);
  const std::set<std::string> groups(names.begin(), names.end());
  std::vector<LeftOut> left_out(runs_.size());
  parallel_for(groups.size(), [&](std::size_t number) {
    const std::string& group = *std::next(groups.begin(), static_cast<std::ptrdiff_t>(number));
    std::vector<bool> uses(runs_.size());
    MeasuredRuns kept;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      uses[run] = names[run] != group;
      if (uses[run]) kept.add(traits_[run]);
    }
    // From the priors, so that the group leaves no trace in where the search ends.
    const std::vector<double> values =
        problem_.solve(uses, std::vector<double>(values_.size()), steps);
    const double share =
        static_cast<double>(std::ranges::count(uses, true)) / static_cast<double>(uses.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      if (!uses[run])
        left_out[run] = {problem_.timing_of(run, values), kept.like(traits_[run]), share};
    }
  });
  return left_out;
}

/// A user's server is like one of a small harness that the fit never saw, so such a run counts with
/// its whole harness left out. A run of a large one counts with each of the other groups left out.
void ServingFit::fit_bands() {
  constexpr double small_share = 0.1;
  std::vector<HeldOutRun> held_out;
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    const LeftOut& by_source = left_out_.back()[run];
    for (const Holdout holdout : {Holdout::deployment, Holdout::model, Holdout::gpu}) {
      const LeftOut& own = by_source.share_kept > 1 - small_share
                               ? by_source
                               : left_out_.at(static_cast<std::size_t>(holdout))[run];
      if (own.share_kept > 0)
        held_out.push_back(
            {&traits_[run], own.evidence.distance, problem_.ratios_of(run, own.timing)});
    }
  }
  bands_ = BandModel::fitted_to(held_out);
}

ServingPredictions ServingFit::predictions(Holdout holdout) const {
  const std::vector<LeftOut>& left_out = left_out_.at(static_cast<std::size_t>(holdout));
  std::map<const ServingRun*, EngineTiming> timings;
  for (std::size_t run = 0; run < runs_.size(); ++run) timings[runs_[run]] = left_out[run].timing;
  ServingPredictions all = predict_runs(all_runs_, timings, "cross-validating", progress_);
  const BandModel& bands = bands_ ? *bands_ : shipped_band_model();
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    if (auto& prediction = all[runs_[run] - all_runs_.data()])
      prediction->bands = bands.at(traits_[run], left_out[run].evidence, prediction->kernel_band);
  }
  return all;
}

FittedSection<EngineErrors> ServingFit::fitted() const {
  const ServingPredictions held_out = predictions(Holdout::deployment);
  std::map<std::string, EngineErrors> engines;
  MeasuredRuns measured;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const ServingRun& run = *runs_[index];
    measured.add(traits_[index]);
    EngineErrors& errors = engines[run.plan->pools.back().engine.kernels];
    ++errors.rows;
    const auto& prediction = held_out[&run - all_runs_.data()];
    if (prediction && run.ttft) errors.ttft.add(prediction->ttft.mean.value, run.ttft->value);
    if (prediction && prediction->tpot && run.tpot)
      errors.tpot.add(prediction->tpot->mean.value, run.tpot->value);
  }
  FittedSection<EngineErrors> fit;
  for (auto& [engine, errors] : engines) {
    fit.section.set(engine, problem_.levels().describe_engine(engine, values_));
    errors.engine = engine;
    fit.errors.push_back(std::move(errors));
  }
  if (bands_) fit.section.set("bands", describe(*bands_));
  fit.section.set("evidence", describe(measured));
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
