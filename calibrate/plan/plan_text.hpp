// A plan as --dry-run prints it.
#pragma once

#include "calibrate/plan/plan.hpp"

namespace rackcast::bench {

void print_plan(const Plan& plan, const Layout& layout);

}  // namespace rackcast::bench
