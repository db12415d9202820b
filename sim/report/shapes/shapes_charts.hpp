// The charts of a `shapes` report.
#pragma once

#include "base/value.hpp"
#include "sim/report/chart.hpp"

namespace rackcast {

/// A roof for each precision in the steps, with every layer under it at its predicted rate.
Chart roofline_chart(const std::vector<Value>& steps);
/// Throughput against K and against N; none where `curves` is null.
std::vector<Chart> size_charts(const Value& curves);

/// Empty axes for Pareto fronts, and one front to put on them.
Chart front_chart(const std::string& caption);
ChartSeries front_series(const std::string& name, int colour, const std::vector<Value>& front);

}  // namespace rackcast
