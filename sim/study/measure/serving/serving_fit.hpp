// Fitting each engine's timing from its priors to many servers' results, with cross-validation.
#pragma once

#include <cstdint>

#include "base/settings/fitted_section.hpp"
#include "sim/study/measure/error_summary.hpp"
#include "sim/study/measure/serving/timing_lines.hpp"

namespace rackcast {

/// What is kept out of the fit that predicts a run.
enum class Holdout : std::uint8_t { none, deployment, model, gpu };

using ServingPredictions = std::vector<std::optional<ServingPrediction>>;

/// Simulates each run, under its entry of `timings` where there is one. `task` names the progress.
ServingPredictions predict_runs(const std::vector<ServingRun>& runs,
                                const std::map<std::size_t, EngineTiming>& timings,
                                std::string_view task, const Progress& progress);

/// An engine's errors on runs that were kept out of the fit.
struct EngineErrors {
  std::string engine;
  std::size_t rows = 0;
  MetricErrors tpot;
  MetricErrors ttft;
};

Value describe_engine_errors(const EngineErrors& errors);

/// Each run's response to the parameters, from which any subset of the runs is fitted at once.
class ServingFit {
 public:
  /// `runs` must outlive this. Those without a plan or a measurement take no part in the fit.
  ServingFit(const std::vector<ServingRun>& runs, Progress progress);

  /// Full simulations, each under parameters fitted without the run's group. Not for `none`.
  ServingPredictions predictions(Holdout holdout) const;
  /// The `engines` section of a profile.
  FittedSection<EngineErrors> fitted() const;

 private:
  struct Term {
    const TimingLine* line;
    std::size_t engine;
    double weight;
  };
  struct Engine {
    std::string name;
    std::vector<std::size_t> runs;
    EngineTiming prior;
    EngineTiming centre;  ///< Where the lines were drawn.
  };

  void redraw(const Engine& engine, bool new_slopes);
  std::vector<Term> terms(const std::function<bool(std::size_t)>& uses) const;
  /// For each engine, fitted to the runs that `uses` picks.
  std::vector<EngineTiming> solve(const std::function<bool(std::size_t)>& uses) const;
  std::vector<std::string> groups(Holdout holdout) const;

  const std::vector<ServingRun>& runs_;
  Progress progress_;
  std::vector<Engine> engines_;
  std::vector<std::vector<TimingLine>> lines_;  ///< For each run.
};

}  // namespace rackcast
