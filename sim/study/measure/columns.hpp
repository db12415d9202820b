// Makes sure that no column of a measurement table that describes its runs goes unread.
#pragma once

#include "base/io/table.hpp"
#include "base/warning.hpp"

namespace rackcast {

/// `kind` is serving, comm or kernels. Copies each column that has another name for a known one to
/// a column of that name.
void add_aliased_columns(std::string_view kind, Table& table);

/// Refuses a filled column that is not among `known` but describes the run, and warns of the others
/// that are not plainly labels or results.
void check_columns(std::string_view kind, const Table& table, std::span<const std::string> known,
                   Warnings& warnings);

}  // namespace rackcast
