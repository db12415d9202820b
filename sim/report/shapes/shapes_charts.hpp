// The charts of a `shapes` report.
#pragma once

#include "sim/report/chart.hpp"
#include "sim/study/shapes/layers.hpp"
#include "sim/study/shapes/search.hpp"

namespace rackcast {

/// A roof for each precision in the steps, with every layer under it at its predicted rate.
Chart roofline_chart(const std::vector<StepTable>& steps);
/// Throughput against K and against N.
std::vector<Chart> size_charts(const std::optional<GemmCurves>& curves);

using NamedFronts = std::vector<std::pair<std::string, std::vector<ShapeTrial>>>;
Chart front_chart(const std::string& caption, const NamedFronts& fronts);
Chart depth_chart(const std::vector<SearchedDesign>& designs);

}  // namespace rackcast
