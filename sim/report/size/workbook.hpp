// A sizing as an Excel workbook whose costs are live formulas.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

/// The file's bytes. `result` is the document that `size --format json` prints.
std::string size_xlsx(const Value& result);

}  // namespace rackcast
