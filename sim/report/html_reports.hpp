// The `--html` reports: each is one file that works offline and prints.
#pragma once

#include <string>

#include "sim/study/measure/validate.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

/// Simulates the winner's scenario again, for its distributions.
std::string size_html(const Value& result, const Value& scenario_document);
std::string validation_html(const Validation& validation);

}  // namespace rackcast
