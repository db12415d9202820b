// Reads the cells of a table's row by their columns' names.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/table.hpp"

namespace rackcast {

/// A column that the table lacks reads as empty cells. Every failure is an InputError at the cell.
class RowReader {
 public:
  explicit RowReader(const Table& table, std::size_t row = 0) : table_(table), row_(row) {}

  std::size_t row() const { return row_; }
  bool at_end() const { return row_ == table_.rows.size(); }
  void next() { ++row_; }

  bool has(std::string_view name) const { return find_column(name).has_value(); }
  std::string_view text(std::string_view name) const;
  /// The text in lower case.
  std::string word(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;
  /// `absent`, where given, stands for an empty cell.
  std::int64_t integer(std::string_view name, std::int64_t low, std::int64_t high,
                       std::optional<std::int64_t> absent = {}) const;
  bool flag(std::string_view name, bool absent) const;
  /// The `latency_us` of a measurement table.
  std::optional<double> latency_us() const;

  /// The names that were asked for so far, whether or not the table has them.
  std::vector<std::string> names_asked() const;

  Place place(std::string_view name) const { return table_.place(row_, column(name)); }
  [[noreturn]] void fail(std::string_view name, const std::string& message) const;

 private:
  std::optional<std::size_t> find_column(std::string_view name) const;
  std::size_t column(std::string_view name) const;

  const Table& table_;
  std::size_t row_;
  /// Matching a name is slow beside reading a cell, so each is matched once.
  mutable std::map<std::string, std::optional<std::size_t>, std::less<>> columns_;
};

}  // namespace rackcast
