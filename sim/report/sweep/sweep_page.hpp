// The report of a sweep: its best point, its Pareto front, and what did not run.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/sweep/table.hpp"

namespace rackcast {

Page sweep_page(const SweepResult& sweep, const Value& scenario_document);

}  // namespace rackcast
