// The guidelines' proposals, each simulated, and ranked by what it gains.
#pragma once

#include "sim/study/shapes/guidelines.hpp"
#include "sim/study/shapes/trial.hpp"

namespace rackcast {

struct ShapeFinding {
  const Guideline* guideline = nullptr;
  std::string layers;
  std::string problem;
  ShapeChange change;
  ShapeTrial trial;
  double gain = 0;
  double parameter_change = 0;
  double touched_share = 0;  ///< Of the GPU time, in the layers and parts that the change alters.

  /// Amdahl's law: the gain if all that the change touches took no time.
  std::optional<double> amdahl_limit() const {
    constexpr double whole = 0.995;
    return touched_share < whole ? std::optional(1 / (1 - touched_share) - 1) : std::nullopt;
  }
};

/// A scenario as it stands, in the closed loop that its changes are tried in.
struct ShapeBaseline {
  ScenarioSpec scenario;
  ShapeTrial trial;
  LinearLayers layers;
};

struct ShapeReview {
  struct Check {
    const Guideline* guideline = nullptr;
    bool applies = false;
    std::vector<ShapeFinding> findings;

    std::string_view status() const {
      return !applies ? "not applicable" : findings.empty() ? "pass" : "finding";
    }
  };
  std::vector<Check> checks;
  std::vector<ShapeFinding> findings;  ///< Of all checks, each change once, largest gain first.
  /// Their guidelines applied in turn, each judged again on the changes before it.
  std::optional<ShapeFinding> combined;
};

/// Throws Infeasible where no request completes.
ShapeBaseline shape_baseline(ScenarioSpec closed_loop);
ShapeReview review_shapes(const ShapeBaseline& baseline);

}  // namespace rackcast
