// A sizing as an Excel workbook whose costs are live formulas.
#pragma once

#include <string>

#include "sim/study/size/result.hpp"

namespace rackcast {

/// The file's bytes.
std::string size_xlsx(const SizeResult& result);

}  // namespace rackcast
