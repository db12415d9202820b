// Documents as aligned text and as CSV.
#pragma once

#include <string>
#include <vector>

#include "base/value.hpp"

namespace rackcast {

/// Aligned columns; a column of figures is set to the right. The first row is the header.
std::string text_table(std::vector<std::vector<std::string>> rows, std::string_view indent = "  ");
/// A list of flat maps, with their keys as the header.
std::vector<std::vector<std::string>> table_cells(const Value& rows);
std::string text_table(const Value& rows, std::string_view indent = "  ");

/// Scalars under dotted keys ("ttft_ms.p99"). Lists of scalars are joined with "; ", and lists of
/// maps are numbered ("pools.0.gpus").
Value flattened(const Value& document);
/// A list of maps, each flattened, under the union of their keys. A map is one row.
std::string csv_of(const Value& rows);

/// A bar of `width` characters, filled to `share`.
std::string text_bar(double share, int width);

}  // namespace rackcast
