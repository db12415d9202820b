// CSV as people save it, read into a table of text cells, and CSV writing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace rackcast {

struct Table {
  std::string file;
  std::vector<std::string> columns;            ///< As written.
  std::vector<std::vector<std::string>> rows;  ///< Trimmed cells, as many as there are columns.
  std::vector<int> lines;                      ///< Each row's line in the file.
  bool decimal_comma = false;
  bool decimal_mark_known = true;  ///< Where it is not, a cell such as 1,234 is refused.

  /// Names match whatever their letter case, spaces, hyphens and underscores.
  std::optional<std::size_t> find_column(std::string_view name) const;
  /// Throws an InputError that lists the columns where there is no such one.
  std::size_t column(std::string_view name) const;
  Place place(std::size_t row, std::size_t column) const;
  /// Nothing for an empty cell; an InputError at the cell for one that is no number.
  std::optional<double> optional_number(std::size_t row, std::size_t column) const;
  double number(std::size_t row, std::size_t column) const;
  std::int64_t integer(std::size_t row, std::size_t column, std::int64_t low,
                       std::int64_t high) const;
};

/// Finds the delimiter and the header under any title rows, and skips blank rows.
Table read_table(const std::string& path);

/// One line with its end. A cell that a spreadsheet would run as a formula is kept as text.
std::string csv_line(std::span<const std::string> cells);
std::string to_csv(const Table& table);

}  // namespace rackcast
