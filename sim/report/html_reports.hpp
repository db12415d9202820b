// The `--html` reports: each is one file that works offline and prints.
#pragma once

#include <string>

#include "sim/study/measure/validate.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

std::string validation_html(const Validation& validation);

}  // namespace rackcast
