// The documents of sim/study/shapes.hpp, for people and for spreadsheets.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

std::string shapes_text(const Value& document);
/// Has its charts where the document was made with `curves`.
std::string shapes_html(const Value& document);
/// The document's main table: a row for each layer and step, design, or part of the gap.
Value shapes_rows(const Value& document);

}  // namespace rackcast
