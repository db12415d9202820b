// A few of a run's steps, drawn by how long requests waited for them. Pricing those again tells how
// the run's latencies respond to an engine's timing, at a small part of the cost of simulating it.
#pragma once

#include <array>
#include <vector>

#include "sim/study/measure/serving/serving_runs.hpp"

namespace rackcast {

/// Factors on a run's latencies.
struct LatencyChange {
  double tpot = 1;
  double ttft = 1;
  double ttft_median = 1;
  double ttft_tail = 1;
};

class StepSample {
 public:
  /// Simulates the run, which must outlive this, under `timing`.
  StepSample(const ServingRun& run, const EngineTiming& timing);

  const std::optional<ServingPrediction>& prediction() const { return prediction_; }
  /// What each timing would do if the run kept its steps. A queue that would grow or shrink is not
  /// seen, so a fit has to simulate again where it ends up.
  std::vector<LatencyChange> changes_under(std::span<const EngineTiming> timings) const;

 private:
  struct KeptStep {
    StepReport report;
    std::vector<RankWork> work;
    std::vector<std::vector<std::int64_t>> windowed_contexts;
  };
  /// Keeps a step each time that the waiting passes a mark, and doubles the marks' distance when it
  /// has too many.
  struct Stratum {
    double waited = 0;
    double gap = 0;
    double next_mark = 0;
    std::vector<std::size_t> steps;
  };

  void add(const StepReport& report);
  void drop_unused_steps();
  std::vector<Duration> times_under(const EngineTiming& timing, std::vector<Pool>& pools) const;

  const ServingRun& run_;
  EngineTiming timing_;
  std::optional<ServingPrediction> prediction_;
  std::vector<KeptStep> steps_;
  /// For TTFT and for TPOT: the steps of decodes alone, and those with prompts.
  std::array<std::array<Stratum, 2>, 2> strata_;
};

}  // namespace rackcast
