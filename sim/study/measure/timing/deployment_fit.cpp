#include "sim/study/measure/timing/deployment_fit.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

/// How far a run lies from a smooth curve through its neighbours. TTFT also depends on how the
/// client opens the run.
constexpr double tpot_noise = 0.02;
constexpr double ttft_noise = 0.15;
/// In spreads of the step factors: how far they lie from 1 together, and from each other. Those of
/// neighbouring batch sizes are correlated.
constexpr double common_room = 1.5;
constexpr double own_room = 0.6;
constexpr double neighbour_correlation = 0.85;
constexpr double other_room = 1.5;
/// Errors and moves past this many times their room count by their size and not by its square, so
/// that one stalled run cannot steer the fit, and one large cause is preferred to many small ones.
constexpr double robust_room = 1;
/// A prediction this near its measurement is neither faster nor slower.
constexpr double same_time = 0.005;
constexpr std::size_t most_folds = 8;

using RunLines = std::vector<std::vector<TimingLine>>;

/// The unknowns are each field's move from the start, in spreads, and then the step factors' common
/// move.
class TimingProblem {
 public:
  TimingProblem(const EngineTiming& start, const RunLines& lines) : start_(start) {
    bool any_slower = false;
    bool any_faster = false;
    for (const TimingLine& line : std::views::join(lines)) {
      any_slower = any_slower || line.ratio < 1 - same_time;
      any_faster = any_faster || line.ratio > 1 + same_time;
    }
    // No parameter moves in a direction in which no measurement did.
    for (const TimingField& field : fields_) {
      const auto may_move = [&](int way) {
        const int slows = way * field.slows;
        return slows == 0 ? any_slower && any_faster : slows > 0 ? any_slower : any_faster;
      };
      const auto offset = [&](double value) {
        return (value - start.*field.member) / field.spread;
      };
      bounds_.push_back({0, may_move(-1) ? std::min(0.0, offset(field.low)) : 0,
                         may_move(1) ? std::max(0.0, offset(field.high)) : 0});
    }
    bounds_.emplace_back();
  }

  EngineTiming timing_at(std::span<const double> moves) const {
    EngineTiming timing = start_;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      double& value = timing.*fields_[i].member;
      value = std::max(0.0, value + moves[i] * fields_[i].spread);
    }
    return timing;
  }

  /// A line was drawn at `centre`.
  static double ratio_at(const TimingLine& line, std::span<const double> centre,
                         std::span<const double> moves) {
    return std::max(0.01, line.ratio + line.at(moves) - line.at(centre));
  }

  std::vector<double> residuals(const RunLines& lines, std::span<const double> centre,
                                std::span<const double> moves) const {
    std::vector<double> all;
    for (const TimingLine& line : std::views::join(lines))
      all.push_back(std::log(ratio_at(line, centre, moves)) /
                    (line.is_ttft ? ttft_noise : tpot_noise));
    const double common = moves.back();
    all.push_back(common / common_room);
    const double fresh = std::sqrt(1 - neighbour_correlation * neighbour_correlation);
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (fields_[i].owner != TimingOwner::deployment) {
        all.push_back(moves[i] / other_room);
        continue;
      }
      // A slower server's factors differ from each other in proportion.
      const double room = own_room * std::max(0.5, 1 + common * fields_[i].spread);
      const bool follows = i > 0 && fields_[i - 1].owner == TimingOwner::deployment;
      const double own = moves[i] - common;
      all.push_back(
          (follows ? (own - neighbour_correlation * (moves[i - 1] - common)) / fresh : own) / room);
    }
    return all;
  }

  double cost(const RunLines& lines, std::span<const double> centre) const {
    double sum = 0;
    for (const double residual : residuals(lines, centre, centre))
      sum += std::hypot(residual, robust_room);
    return sum;
  }

  std::vector<double> solve(const RunLines& lines, std::span<const double> centre) const {
    return fit_least_squares(
        bounds_, [&](std::span<const double> moves) { return residuals(lines, centre, moves); },
        {.iterations = 100, .robust_scale = robust_room});
  }

  std::vector<double> no_moves() const { return std::vector<double>(bounds_.size()); }

 private:
  std::span<const TimingField> fields_ = timing_fields();
  EngineTiming start_;
  std::vector<FitParameter> bounds_;
};

}  // namespace

DeploymentFit fit_deployment(std::span<const ServingRun* const> runs) {
  DeploymentFit fit{runs.front()->plan->pools.back().engine.timing};
  RunLines lines(runs.size());
  const auto draw = [&](const EngineTiming& timing, bool new_slopes) {
    parallel_for(runs.size(), [&](std::size_t run) {
      draw_lines(*runs[run], timing, timing_fields(), new_slopes, lines[run]);
    });
  };
  draw(fit.start, true);
  const RunLines first = lines;
  const TimingProblem problem(fit.start, first);

  // Gauss-Newton steps. A queue near saturation is far from linear, so a step that makes things
  // worse is halved.
  std::vector<double> best = problem.no_moves();
  RunLines at_best = lines;
  std::vector<double> tried = problem.solve(lines, best);
  for (const bool new_slopes : {true, false, false, false}) {
    if (tried == best) break;
    draw(problem.timing_at(tried), new_slopes);
    if (problem.cost(lines, tried) < problem.cost(at_best, best)) {
      best = tried;
      at_best = lines;
      tried = problem.solve(lines, best);
    } else {
      std::ranges::transform(tried, best, tried.begin(),
                             [](double a, double b) { return (a + b) / 2; });
    }
  }
  fit.timing = problem.timing_at(best);

  for (std::size_t fold = 0; fold < std::min(most_folds, runs.size()); ++fold) {
    RunLines others = at_best;
    for (std::size_t run = fold; run < runs.size(); run += most_folds) others[run].clear();
    const std::vector<double> moves = problem.solve(others, best);
    for (std::size_t run = fold; run < runs.size(); run += most_folds) {
      for (std::size_t i = 0; i < std::min(first[run].size(), at_best[run].size()); ++i) {
        const TimingLine& line = at_best[run][i];
        const double before = first[run][i].ratio;
        fit.ratios.push_back(
            {line.is_ttft, before, line.ratio,
             runs.size() == 1 ? before : TimingProblem::ratio_at(line, best, moves)});
      }
    }
  }
  return fit;
}

}  // namespace rackcast
