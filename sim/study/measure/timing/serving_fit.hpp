// Fitting each engine's timing from its priors to many servers' results, with cross-validation.
#pragma once

#include <array>
#include <cstdint>

#include "base/settings/fitted_section.hpp"
#include "sim/study/measure/error_summary.hpp"
#include "sim/study/measure/timing/timing_problem.hpp"

namespace rackcast {

/// What is kept out of the fit that predicts a run.
enum class Holdout : std::uint8_t { deployment, model, gpu, source };
inline constexpr std::array<std::string_view, 4> holdout_names{"deployment", "model", "gpu",
                                                               "source"};

using ServingPredictions = std::vector<std::optional<ServingPrediction>>;

/// Simulates each run, under its entry of `timings` where there is one. `task` names the progress.
ServingPredictions predict_runs(const std::vector<ServingRun>& runs,
                                const std::map<const ServingRun*, EngineTiming>& timings,
                                std::string_view task, const Progress& progress);

/// An engine's errors on runs that were kept out of the fit.
struct EngineErrors {
  std::string engine;
  std::size_t rows = 0;
  MetricErrors tpot;
  MetricErrors ttft;
};

Value describe_engine_errors(const EngineErrors& errors);

class ServingFit {
 public:
  /// `runs` must outlive this. Those without a plan or a measurement take no part in the fit.
  ServingFit(const std::vector<ServingRun>& runs, Progress progress);

  /// Full simulations, each under parameters fitted without the run's group, and with the bands of
  /// a run that far from the rest.
  ServingPredictions predictions(Holdout holdout) const;
  /// The `engines` section of a profile.
  FittedSection<EngineErrors> fitted() const;

 private:
  /// A fitted run as the fit without its group has it.
  struct LeftOut {
    EngineTiming timing;
    Evidence evidence;
    double share_kept = 0;  ///< Of all the runs, in that fit.
  };

  std::vector<LeftOut> leave_out(Holdout holdout) const;
  void fit_bands();

  const std::vector<ServingRun>& all_runs_;
  Progress progress_;
  std::vector<const ServingRun*> runs_;
  std::vector<RunTraits> traits_;
  SharedTimingProblem problem_;
  std::vector<double> values_;
  std::array<std::vector<LeftOut>, holdout_names.size()> left_out_;
  std::optional<BandModel> bands_;
};

}  // namespace rackcast
