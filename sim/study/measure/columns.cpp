#include "sim/study/measure/columns.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/document.hpp"
#include "base/presets.hpp"
#include "base/text.hpp"

namespace rackcast {

EmbeddedFolder column_files();

namespace {

const Value& column_facts() {
  static const Value facts = parse_yaml(column_files().front().content, "the names of columns");
  return facts;
}

/// Calls `visit` with each known name and the table's column that has another name for it.
void for_each_alias(std::string_view kind, const Table& table,
                    const std::function<void(const std::string&, std::size_t)>& visit) {
  const Value* aliases = column_facts().at(kind).find("aliases");
  if (aliases == nullptr) return;
  for (const auto& [name, others] : aliases->entries()) {
    for (const Value& other : others.items()) {
      if (const auto column = table.find_column(other.as_text())) visit(name, *column);
    }
  }
}

/// "tensorParallel-Size" gives "tensor_parallel_size".
std::string snake_case(std::string name) {
  static const RE2 hump("([a-z])([A-Z])");
  static const RE2 gap("[^A-Za-z0-9]+");
  RE2::GlobalReplace(&name, hump, R"(\1_\2)");
  RE2::GlobalReplace(&name, gap, "_");
  return lower_case(name);
}

bool describes_run(const std::string& name) {
  const std::vector<std::string_view> words = split(name, '_');
  return std::ranges::any_of(column_facts().at("settings").items(), [&](const Value& word) {
    return std::ranges::count(words, word.as_text()) > 0;
  });
}

}  // namespace

void add_aliased_columns(std::string_view kind, Table& table) {
  for_each_alias(kind, table, [&](const std::string& name, std::size_t from) {
    if (!table.find_column(name)) table.columns.push_back(name);
    const std::size_t to = table.column(name);
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      std::vector<std::string>& cells = table.rows[row];
      cells.resize(table.columns.size());
      if (cells[to].empty()) cells[to] = cells[from];
      if (!cells[from].empty() && cells[from] != cells[to])
        throw InputError(table.place(row, from),
                         "means the same as " + name + ", but differs from it");
    }
  });
}

void check_columns(std::string_view kind, const Table& table, std::span<const std::string> known,
                   Warnings& warnings) {
  static const RE2 label(replace_all(column_facts().at("labels").as_text(), " ", ""));
  std::vector<bool> is_read(table.columns.size());
  for (const std::string& name : known) {
    if (const auto column = table.find_column(name)) is_read[*column] = true;
  }
  for_each_alias(kind, table,
                 [&](const std::string&, std::size_t column) { is_read[column] = true; });
  std::vector<std::string> unread;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto filled =
        std::ranges::find_if(table.rows, [&](const auto& row) { return !row[column].empty(); });
    const std::string name = snake_case(table.columns[column]);
    if (is_read[column] || filled == table.rows.end() || RE2::FullMatch(name, label)) continue;
    if (describes_run(name)) {
      const std::vector<std::string_view> names(known.begin(), known.end());
      const std::string advice = suggest(name, names);
      throw InputError(
          table.place(filled - table.rows.begin(), column),
          fmt::format(
              "this column seems to describe the run, but it is not one that is read. Give "
              "it a name from docs/measurements.md, or to keep it as a label, begin its name "
              "with note_{}",
              advice.starts_with("did") ? "; " + advice : ""));
    }
    unread.push_back(in_quotes(table.columns[column]));
  }
  if (unread.empty()) return;
  warnings.add(Warning::Kind::input, fmt::format("{}: taken for labels, and not read: {}",
                                                 table.file, join(unread, ", ")));
}

}  // namespace rackcast
