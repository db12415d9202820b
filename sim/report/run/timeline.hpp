// A run's steps and transfers in the Trace Event format that Chrome and Perfetto open.
#pragma once

#include <string>

#include "sim/study/run_result.hpp"

namespace rackcast {

/// Needs a result made with `timeline_spans`. A process is a replica and a thread a stage.
std::string timeline_json(const RunResult& result);

}  // namespace rackcast
