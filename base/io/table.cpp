#include "base/io/table.hpp"

#include <fmt/core.h>

#include "base/io/csv_reader.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_table_cells = 200'000'000;

double cell_number(const Table& table, std::size_t row, std::size_t column, double low, double high,
                   bool whole) {
  DecimalMark mark = table.decimal_comma ? DecimalMark::comma : DecimalMark::point;
  if (!table.decimal_mark_known) mark = DecimalMark::unknown;
  const LocalNumber number(table.rows[row][column], mark, whole);
  if (!number.within(low, high)) number.refuse(table.place(row, column), low, high);
  return number.value();
}

/// Spreadsheets run a cell that starts with one of these signs, unless it is a plain number.
bool looks_like_formula(std::string_view cell) {
  return !cell.empty() && std::string_view("=+-@\t\r").find(cell[0]) != std::string_view::npos &&
         !parse_number(cell) && cell != "-";
}

}  // namespace

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  const std::string wanted = folded_name(name);
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (folded_name(columns[index]) != wanted) continue;
    if (found) {
      throw InputError({file, 0, std::string(name)}, "two columns have this name; keep one");
    }
    found = index;
  }
  return found;
}

std::size_t Table::column(std::string_view name) const {
  if (const auto index = find_column(name)) return *index;
  throw InputError({file, 0, ""},
                   fmt::format("no column '{}'; the columns are: {}", name, join(columns, ", ")));
}

Place Table::place(std::size_t row, std::size_t column) const {
  return {file, row < lines.size() ? lines[row] : 0,
          column < columns.size() ? columns[column] : ""};
}

std::optional<double> Table::optional_number(std::size_t row, std::size_t column) const {
  if (is_missing_value(rows[row][column])) return std::nullopt;
  return number(row, column);
}

double Table::number(std::size_t row, std::size_t column) const {
  return cell_number(*this, row, column, -1e300, 1e300, false);
}

std::int64_t Table::integer(std::size_t row, std::size_t column, std::int64_t low,
                            std::int64_t high) const {
  const auto ceiling = static_cast<double>(high);
  const double count = cell_number(*this, row, column, static_cast<double>(low), ceiling, true);
  return count >= ceiling ? high : static_cast<std::int64_t>(count);
}

Table read_table(const std::string& path) {
  CsvReader reader(path);
  Table table{.file = path,
              .columns = reader.columns(),
              .decimal_comma = reader.decimal_mark() == DecimalMark::comma,
              .decimal_mark_known = reader.decimal_mark() != DecimalMark::unknown};
  while (reader.next()) {
    table.rows.emplace_back(reader.cells().begin(), reader.cells().end());
    table.lines.push_back(reader.line());
    if (table.rows.size() * table.columns.size() > most_table_cells) {
      throw InputError({path, reader.line(), ""},
                       fmt::format("more cells than the limit of {}; split the file",
                                   with_commas(most_table_cells)));
    }
  }
  return table;
}

std::string csv_line(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    const bool quoted = cell.find_first_of(",;\"\t\r\n") != std::string::npos;
    if (quoted) line += '"';
    if (looks_like_formula(cell)) line += '\'';
    for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
    if (quoted) line += '"';
  }
  return line + '\n';
}

std::string to_csv(const Table& table) {
  std::string text = csv_line(table.columns);
  for (const auto& row : table.rows) text += csv_line(row);
  return text;
}

}  // namespace rackcast
