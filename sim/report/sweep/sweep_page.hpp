// The report of a sweep: its best point, its Pareto front, and what did not run.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/sweep/table.hpp"

namespace rackcast {

inline constexpr std::size_t most_plotted_points = 5000;

Page sweep_page(const SweepResult& sweep, const Value& scenario_document);

}  // namespace rackcast
