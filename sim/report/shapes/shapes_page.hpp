// The answers of `rackcast shapes`, laid out for people, and their charts.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/shapes/answer.hpp"

namespace rackcast {

/// Has all its charts where the answer was made with `curves`.
Page shapes_page(const ShapesAnswer& answer);

/// A roof for each precision in the steps, with every layer under it at its predicted rate.
Chart roofline_chart(const std::vector<StepTable>& steps);
/// Throughput against K and against N.
std::vector<Chart> size_charts(const std::optional<GemmCurves>& curves);

using NamedFronts = std::vector<std::pair<std::string, std::vector<ShapeTrial>>>;
Chart front_chart(const std::string& caption, const NamedFronts& fronts);
Chart depth_chart(const std::vector<SearchedDesign>& designs);

}  // namespace rackcast
