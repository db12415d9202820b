#include "sim/report/text_table.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/io/table.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"

namespace rackcast {
namespace {

/// Characters, not bytes.
std::size_t printed_width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

void flatten_into(const std::string& path, const Value& value, Value& flat) {
  const std::string prefix = path.empty() ? "" : path + ".";
  if (value.is_map()) {
    for (const auto& [key, child] : value.entries()) flatten_into(prefix + key, child, flat);
  } else if (!value.is_list()) {
    flat.set(path, value);
  } else if (std::ranges::any_of(value.items(), [](const Value& item) {
               return item.is_map() || item.is_list();
             })) {
    for (std::size_t i = 0; i < value.items().size(); ++i)
      flatten_into(prefix + std::to_string(i), value.items()[i], flat);
  } else {
    std::vector<std::string> parts;
    for (const Value& item : value.items()) parts.push_back(item.is_null() ? "" : item.as_text());
    flat.set(path, join(parts, "; "));
  }
}

CellRows cells_of(const Value& rows, int digits, const std::string& absent) {
  CellRows cells(1);
  for (const Value& row : rows.items()) {
    Value flat = Value::map();
    flatten_into("", row, flat);
    std::vector<std::string> line(cells.front().size(), absent);
    for (const auto& [key, value] : flat.entries()) {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(cells.front(), key) - cells.front().begin());
      if (column == line.size()) {
        cells.front().push_back(key);
        line.push_back(absent);
      }
      if (value.is_number()) {
        line[column] = number_text(value.as_number(), digits);
      } else if (!value.is_null()) {
        line[column] = value.as_text();
      }
    }
    cells.push_back(std::move(line));
  }
  for (auto& line : cells) line.resize(cells.front().size(), absent);
  return cells;
}

}  // namespace

std::vector<bool> amount_columns(const CellRows& rows) {
  constexpr std::size_t longest = 20;
  std::vector<bool> amounts(std::ranges::max(rows, {}, &CellRows::value_type::size).size());
  for (std::size_t column = 0; column < amounts.size(); ++column) {
    int lead = 0;  // An amount counts one for, and words count two against.
    for (const auto& row : std::span(rows).subspan(1)) {
      if (column >= row.size() || row[column].empty()) continue;
      const std::string& cell = row[column];
      // After a sign, or a currency's symbol of up to three bytes.
      const bool starts_with_digit = cell.size() <= longest &&
                                     cell.find_first_of("0123456789") < 4 &&
                                     std::isalpha(static_cast<unsigned char>(cell.front())) == 0;
      lead += starts_with_digit || cell == "-" || cell == unknown_text ? 1 : -2;
    }
    amounts[column] = lead >= 0;
  }
  return amounts;
}

std::string text_table(CellRows rows) {
  if (rows.empty()) return {};
  const std::vector<bool> figures = amount_columns(rows);
  std::vector<std::size_t> widths(figures.size());
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], printed_width(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line = "  ";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - printed_width(row[column]), ' ');
      line += (figures[column] ? padding + row[column] : row[column] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

CellRows table_cells(const Value& rows) { return cells_of(rows, 5, "-"); }

std::string csv_of(const Value& rows) {
  std::string text;
  for (const auto& line : cells_of(rows.is_list() ? rows : Value::list({rows}), 10, ""))
    text += csv_line(line);
  return text;
}

}  // namespace rackcast
