#include "base/io/row_reader.hpp"

#include "base/text.hpp"

namespace rackcast {

std::optional<std::size_t> RowReader::find_column(std::string_view name) const {
  const auto known = columns_.find(name);
  if (known != columns_.end()) return known->second;
  return columns_[std::string(name)] = table_.find_column(name);
}

std::size_t RowReader::column(std::string_view name) const {
  const std::optional<std::size_t> found = find_column(name);
  return found ? *found : table_.column(name);
}

std::string_view RowReader::text(std::string_view name) const {
  const std::optional<std::size_t> found = find_column(name);
  return found ? table_.rows[row_][*found] : std::string_view();
}

std::string RowReader::word(std::string_view name) const { return lower_case(text(name)); }

std::optional<double> RowReader::number(std::string_view name) const {
  const std::optional<std::size_t> found = find_column(name);
  return found ? table_.optional_number(row_, *found) : std::nullopt;
}

std::int64_t RowReader::integer(std::string_view name, std::int64_t low, std::int64_t high,
                                std::optional<std::int64_t> absent) const {
  return absent && text(name).empty() ? *absent : table_.integer(row_, column(name), low, high);
}

bool RowReader::flag(std::string_view name, bool absent) const {
  std::string cell = word(name);
  if (cell.empty()) return absent;
  // A data frame saves a column of 0 and 1 that has gaps as decimals.
  if (cell == "0.0" || cell == "1.0") cell.resize(1);
  if (cell != "true" && cell != "false" && cell != "1" && cell != "0")
    fail(name, "'" + cell + "' is neither true nor false");
  return cell == "true" || cell == "1";
}

std::optional<double> RowReader::latency_us() const {
  const std::optional<double> time = number("latency_us");
  if (time && (*time < 1e-6 || *time > 1e12))
    fail("latency_us", "a latency must be between 1e-6 and 1e12 microseconds, or left empty");
  return time;
}

std::vector<std::string> RowReader::names_asked() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const auto& [name, column] : columns_) names.push_back(name);
  return names;
}

void RowReader::fail(std::string_view name, const std::string& message) const {
  throw InputError(place(name), message);
}

}  // namespace rackcast
