#include "sim/report/text_table.hpp"

#include <algorithm>
#include <cmath>

#include "base/io/table.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

/// Characters, not bytes.
std::size_t printed_width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

bool is_figure(const std::string& cell) {
  return cell.empty() || cell == "-" ||
         cell.substr(0, 2).find_first_of("0123456789") != std::string::npos;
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

std::vector<std::vector<std::string>> cells_of(const Value& rows, int digits,
                                               const std::string& absent) {
  std::vector<std::vector<std::string>> cells(1);
  for (const Value& row : rows.items()) {
    const Value flat = flattened(row);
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

std::string text_table(std::vector<std::vector<std::string>> rows, std::string_view indent) {
  for (auto& row : rows) {
    for (std::string& cell : row) cell = printable(cell);
  }
  std::vector<std::size_t> widths;
  std::vector<bool> figures;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    figures.resize(widths.size(), true);
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printed_width(row[column]));
      if (&row != rows.data() && !is_figure(row[column])) figures[column] = false;
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - printed_width(row[column]), ' ');
      line += (figures[column] ? padding + row[column] : row[column] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::vector<std::vector<std::string>> table_cells(const Value& rows) {
  return cells_of(rows, 5, "-");
}

std::string text_table(const Value& rows, std::string_view indent) {
  return text_table(table_cells(rows), indent);
}

Value flattened(const Value& document) {
  Value flat = Value::map();
  flatten_into("", document, flat);
  return flat;
}

std::string csv_of(const Value& rows) {
  std::string text;
  for (const auto& line : cells_of(rows.is_list() ? rows : Value::list({rows}), 10, ""))
    text += csv_line(line);
  return text;
}

std::string text_bar(double share, int width) {
  const auto filled = static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * width));
  return std::string(filled, '#') + std::string(width - filled, ' ');
}

}  // namespace rackcast
