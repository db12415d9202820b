#include "sim/workload/traces/records/found_columns.hpp"

#include <utility>

namespace rackcast::traces {

bool is_turned_off(const TraceOptions& options, Field field) {
  return equal_ignoring_case(options.columns.at(static_cast<std::size_t>(field)), "none");
}

std::optional<Column> FoundColumns::match(std::string_view name) {
  constexpr std::size_t most_listed = 40;
  constexpr std::size_t longest_listed = 60;
  const std::string_view shown = name.substr(0, longest_listed);
  if (names_.size() < most_listed && std::ranges::find(names_, shown) == names_.end())
    names_.emplace_back(shown);
  auto column = match_column(name, trace_.options);
  if (column) is_found_.at(static_cast<std::size_t>(column->field)) = true;
  return column;
}

void FoundColumns::require(const std::string& path) const {
  for (std::size_t index = 0; index < trace_column_keys.size(); ++index) {
    const auto field = static_cast<Field>(index);
    const std::string& chosen = trace_.options.columns[index];
    const bool needed = field == Field::input || field == Field::output ||
                        (!chosen.empty() && !is_turned_off(trace_.options, field));
    if (!needed || is_found_[index] || is_used_[index]) continue;
    const std::string_view key = trace_column_keys[index];
    throw InputError(
        {path}, fmt::format("no column {} among {}; name the right one with workload.columns.{}",
                            chosen.empty() ? fmt::format("for {}", key) : in_quotes(chosen),
                            listed(), key));
  }
}

void FoundColumns::note_used(const Record& record, Field last) {
  for (std::size_t index = 0; index <= static_cast<std::size_t>(last); ++index) {
    const auto field = static_cast<Field>(index);
    if (!is_used_[index] &&
        (record.has(field) || (field == Field::hashes && !record.listed_hashes.empty())))
      note_used(field, record.column(field)->name);
  }
}

void FoundColumns::note_used(Field field, std::string_view name) {
  const auto index = static_cast<std::size_t>(field);
  if (!std::exchange(is_used_.at(index), true))
    trace_.reading.columns.emplace_back(trace_column_keys[index], name);
}

}  // namespace rackcast::traces
