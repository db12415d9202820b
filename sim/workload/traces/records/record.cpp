#include "sim/workload/traces/records/record.hpp"

#include <algorithm>
#include <charconv>

#include "base/math/random.hpp"
#include "base/text.hpp"

namespace rackcast::traces {
namespace {

// What lowers a cell's standing below that of its column.
constexpr int relative_time_rank = 100'000;
constexpr int inherited_rank = 1'000'000;
constexpr int blank_rank = 100'000'000;

/// A date with its time, or a Unix time; a duration is neither.
bool is_wall_time(std::string_view text) {
  constexpr std::size_t epoch_digits = 10;
  std::size_t digits = 0;
  while (digits < text.size() && text[digits] >= '0' && text[digits] <= '9') ++digits;
  return digits >= epoch_digits || text.find(':') != std::string_view::npos ||
         text.find("E+") != std::string_view::npos;
}

bool parts_ids(char c) {
  return c == ',' || c <= ' ' || c == '[' || c == ']' || c == '"' || c == ';' || c == '|';
}

}  // namespace

void Record::start(const std::string& path, int line_number) {
  file = &path;
  line = line_number;
  listed_hashes.clear();
  cells_.fill({});
}

void Record::offer(const Column& column, std::string_view text) {
  int rank = column.rank;
  const bool is_label = column.field == Field::group;
  if (is_label ? text.empty()
               : is_missing_value(text) ||
                     (column.field != Field::arrival && equal_ignoring_case(text, "nan"))) {
    if (column.trait == Trait::mostly_duration) return;
    text = {};
    rank += blank_rank;
  } else if (column.field == Field::arrival) {
    if (column.trait != Trait::chosen && column.trait != Trait::surely_a_time &&
        !is_wall_time(text)) {
      if (column.trait == Trait::mostly_duration) return;
      rank += relative_time_rank;
    }
  } else if (column.trait == Trait::maybe_text || column.trait == Trait::maybe_requests) {
    if (!LocalNumber(text, decimal_mark, false).within(-1e300, 1e300)) return;
  }
  Cell& kept = cells_[static_cast<std::size_t>(column.field)];
  if (kept.column == &column && kept.rank < inherited_rank)
    fail(column.field, "appears twice; keep one");
  if (kept.column == nullptr || rank < kept.rank) kept = {text, &column, rank};
}

void Record::inherit(const Record& outer, Field field) {
  if (!outer.has(field)) return;
  cells_[static_cast<std::size_t>(field)] = {outer.text(field), outer.column(field),
                                             inherited_rank};
}

bool Record::has_own(Field field) const { return has(field) && cell(field).rank < inherited_rank; }

std::int64_t Record::read_count(Field field) const {
  constexpr double most = 1e15;
  const LocalNumber number(text(field), decimal_mark, true);
  if (!number.within(0, most)) number.refuse(place(field), 0, 1e300);
  return static_cast<std::int64_t>(number.value());
}

std::uint64_t hash_of_label(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char c : text) hash = mix_bits(hash ^ static_cast<unsigned char>(c));
  return hash;
}

void append_hash_ids(std::string_view text, std::vector<std::uint64_t>& ids) {
  const char* const last = text.data() + text.size();
  for (const char* at = text.data(); (at = std::find_if_not(at, last, parts_ids)) != last;) {
    std::uint64_t id = 0;
    auto [end, error] = std::from_chars(at, last, id);
    if (error != std::errc() || (end != last && !parts_ids(*end))) {
      end = std::find_if(at, last, parts_ids);
      id = hash_of_label({at, end});
    }
    ids.push_back(id);
    at = end;
  }
}

}  // namespace rackcast::traces
