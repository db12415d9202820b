// Documents as aligned text and as CSV.
#pragma once

#include <string>
#include <vector>

#include "base/value.hpp"

namespace rackcast {

/// The first row is the header.
using CellRows = std::vector<std::vector<std::string>>;

/// The columns to set to the right: those whose cells are mostly short and start with an amount.
std::vector<bool> amount_columns(const CellRows& rows);
std::string text_table(CellRows rows);

/// A list of maps under the union of their keys. Inner maps take dotted keys ("ttft_ms.p99"), lists
/// of maps are numbered ("pools.0.gpus"), and lists of scalars are joined with "; ".
CellRows table_cells(const Value& rows);
/// The same, where a map is one row.
std::string csv_of(const Value& rows);

}  // namespace rackcast
