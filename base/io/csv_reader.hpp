// CSV as people save it, streamed a row at a time in bounded memory.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/files.hpp"
#include "base/io/local_number.hpp"

namespace rackcast {

/// Learns the delimiter, the header and the decimal mark from the file's first lines.
class CsvReader {
 public:
  /// `expected` holds folded names that mark the header among title rows.
  explicit CsvReader(const std::string& path, std::span<const std::string> expected = {});
  /// No line of `lines` has been taken yet.
  CsvReader(LineReader lines, std::string path, std::span<const std::string> expected);

  const std::vector<std::string>& columns() const { return columns_; }
  int header_line() const { return header_line_; }
  DecimalMark decimal_mark() const { return mark_; }

  /// Moves to the next row, past blank rows, comments and repeats of the header.
  bool next();
  /// Trimmed, and as many as there are columns. They hold until `next`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  int line() const { return row_line_; }

 private:
  bool next_line(std::string_view& line);
  bool next_record();
  void find_header(std::span<const std::string> expected);
  void find_decimal_mark();

  std::string path_;
  LineReader lines_;
  std::vector<std::string> sample_;  ///< The first lines, which are read twice.
  int lines_taken_ = 0;
  char delimiter_ = ',';
  DecimalMark mark_ = DecimalMark::point;
  std::vector<std::string> columns_;
  int header_line_ = 0;
  int row_line_ = 0;
  std::string record_;    ///< A row whose quoted cell spans lines.
  std::string unquoted_;  ///< Backs the cells of a row with quotes.
  std::vector<std::string_view> cells_;
};

}  // namespace rackcast
