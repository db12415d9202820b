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
};

/// A scenario as it stands, in the closed loop that its changes are tried in.
struct ShapeBaseline {
  ScenarioSpec scenario;
  ShapeTrial trial;
  std::vector<LinearLayer> layers;
};

struct ShapeReview {
  std::vector<ShapeFinding> findings;  ///< Largest gain first.
  Value checks;                        ///< Each guideline's status.
};

/// Throws Infeasible where no request completes.
ShapeBaseline shape_baseline(ScenarioSpec closed_loop);
ShapeReview review_shapes(const ShapeBaseline& baseline);
/// The findings' guidelines applied in turn, each judged again on the changes before it.
ShapeFinding combine_findings(const ShapeBaseline& baseline,
                              const std::vector<ShapeFinding>& findings);

Value describe(const ShapeFinding& finding);

}  // namespace rackcast
