// The report of `rackcast compare`.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/explain/comparison.hpp"

namespace rackcast {

Page comparison_page(const Comparison& comparison);

}  // namespace rackcast
