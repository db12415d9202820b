// The report of one run.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

Page run_page(const ScenarioSpec& scenario, const RunResult& result);

}  // namespace rackcast
