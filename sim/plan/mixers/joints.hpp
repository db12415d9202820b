// The work that a model's residual adds between a stage's blocks.
#pragma once

#include "sim/plan/stage.hpp"

namespace rackcast {

/// Sets the `joints` and the `residual_values` of a stage that has its blocks.
void add_joints(const Model& model, const Layout& layout, Stage& stage);

}  // namespace rackcast
