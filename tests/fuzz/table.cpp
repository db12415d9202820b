// Any bytes as a CSV file: every row is as wide as the header, and every number is finite.
#include "base/io/table.hpp"

#include <cmath>

#include "tests/fuzz/harness.hpp"

namespace rackcast::fuzz {

void feed(std::string_view input) {
  const Table table = read_table(as_file(input));
  check(!to_csv(table).empty(), "a table can be written");
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    check(table.rows[row].size() == table.columns.size(), "rows are as wide as the header");
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      check(std::isfinite(table.optional_number(row, column).value_or(0)), "numbers are finite");
    }
  }
}

}  // namespace rackcast::fuzz
