// The search for faster designs of one size.
#pragma once

#include "base/progress.hpp"
#include "sim/study/shapes/design.hpp"
#include "sim/study/shapes/trial.hpp"

namespace rackcast {

/// Gains are over the scenario's own model.
struct SearchedDesign {
  Dimensions dimensions;
  std::vector<ShapeTrial> front;
  ParameterBudget size;
  double gain = 0;                ///< The geometric mean over the loads.
  double interactivity_gain = 0;  ///< In tokens a second a user, at the lightest load.
  double throughput_gain = 0;     ///< In tokens a second a GPU, at the heaviest.
};

struct KeptDesign : SearchedDesign {
  Model model;  ///< Its name is fit for a file.
};

struct ShapeSearch : ShapeSubject {
  ParameterBudget budget;
  double tolerance = 0;
  std::string note;
  std::vector<ShapeTrial> front;  ///< The model's own.
  std::vector<SearchedDesign> designs;
  std::vector<KeptDesign> kept;  ///< Those that push the front outward, fastest first.
};

ShapeSearch search_designs(const ScenarioSpec& scenario, const Progress& progress);
/// Of a scenario's `search`.
Value search_schema();

}  // namespace rackcast
