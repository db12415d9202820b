// Many runs' latencies as lines in their engines' timing, from which any subset is fitted at once.
#pragma once

#include "sim/study/measure/timing/step_sample.hpp"
#include "sim/study/measure/timing/timing_levels.hpp"

namespace rackcast {

/// "deepseek-r1 nvfp4 b200 sglang". Such runs share most of their error.
std::string family_of(const ServingRun& run);

class SharedTimingProblem {
 public:
  /// The runs all have a plan, and must outlive this.
  explicit SharedTimingProblem(std::span<const ServingRun* const> runs);

  const TimingLevels& levels() const { return levels_; }
  /// Simulates every run under the levels' `values`, and draws its lines there.
  void draw(std::span<const double> values, const Progress& progress);
  /// The values that fit the runs for which `uses` is true, sought from `start`.
  std::vector<double> solve(const std::vector<bool>& uses, std::vector<double> start,
                            int steps) const;
  EngineTiming timing_of(std::size_t run, std::span<const double> values) const {
    return levels_.timing_of(levels_.cells()[levels_.cell_of(run)], values);
  }
  /// Measured over predicted by the run's lines, in the order of ErrorBands.
  std::array<std::optional<double>, 4> ratios_of(std::size_t run, const EngineTiming& timing) const;

 private:
  /// One latency's factor, as a constant plus so much for each unit of each parameter.
  struct Line {
    double constant = 1;
    std::vector<double> slopes;

    double at(const EngineTiming& timing) const;
  };
  struct DrawnRun {
    std::optional<ServingPrediction> prediction;
    Line tpot;
    Line ttft;
    Line ttft_median;
    Line ttft_tail;
    std::array<double, 2> trust{1, 1};  ///< Weights of its TPOT and of its TTFTs.
  };
  /// A measurement that is fitted.
  struct Term {
    const Line* line;
    double ratio;  ///< Predicted over measured where the line was drawn.
    double noise;
    bool is_ttft;
  };

  std::vector<Term> terms_of(std::size_t run) const;
  void weigh_sources();
  std::vector<double> weights_of(const std::vector<bool>& uses) const;

  std::span<const ServingRun* const> runs_;
  TimingLevels levels_;
  std::vector<std::string> families_;
  std::vector<DrawnRun> drawn_;
};

}  // namespace rackcast
