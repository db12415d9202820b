// A sweep for the terminal: its Pareto front as a table and a plot, and what did not run.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

/// `result` is the document of `sweep --format json`, or a sample of its points.
std::string sweep_text(const Value& result);

}  // namespace rackcast
