// A sizing for the terminal, and as a row a candidate.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

/// `result` is the document of `size --format json`.
std::string size_text(const Value& result);
std::string size_csv(const Value& result);

}  // namespace rackcast
