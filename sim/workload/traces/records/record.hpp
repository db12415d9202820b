// One entry of a log, in whichever format it was written: the text of each field that it has.
#pragma once

#include <fmt/core.h>

#include "base/io/local_number.hpp"
#include "sim/workload/traces/records/columns.hpp"

namespace rackcast::traces {

/// Where a request stands in a file that holds a whole conversation.
struct Turn {
  std::int64_t origin_ns = 0;  ///< From which its time counts, in seconds.
  std::int64_t session = 0;
  std::uint64_t hash_salt = 0;
  std::int64_t parent = -1;
};

/// Its text and its columns must outlive it.
class Record {
 public:
  const std::string* file = nullptr;
  int line = 0;
  DecimalMark decimal_mark = DecimalMark::point;
  std::vector<std::uint64_t> listed_hashes;  ///< In place of the text of Field::hashes.
  std::optional<Turn> turn;

  /// Empties it for the entry at this place.
  void start(const std::string& path, int line_number);
  /// Keeps the text unless the field has a better column's.
  void offer(const Column& column, std::string_view text);
  /// Takes a field from the record that this one lies in, until it is offered its own.
  void inherit(const Record& outer, Field field);

  /// Empty where there is no value.
  std::string_view text(Field field) const { return cell(field).text; }
  bool has(Field field) const { return !text(field).empty(); }
  bool has_own(Field field) const;
  /// Null where the record has not even a blank for the field.
  const Column* column(Field field) const { return cell(field).column; }
  Trait trait(Field field) const { return has(field) ? column(field)->trait : Trait::none; }
  Place place(Field field) const {
    return {*file, line, column(field) != nullptr ? column(field)->name : ""};
  }
  template <typename... Args>
  [[noreturn]] void fail(Field field, fmt::format_string<Args...> why, Args&&... args) const {
    throw InputError(place(field), fmt::format(why, std::forward<Args>(args)...));
  }
  /// Nothing where there is no value. Fails on anything but a whole number of at least 0.
  std::optional<std::int64_t> count(Field field) const {
    return has(field) ? std::optional(read_count(field)) : std::nullopt;
  }
  /// A row of totals may have a word where the others have their time.
  bool has_time() const {
    return text(Field::arrival).find_first_of("0123456789") != std::string_view::npos;
  }
  bool mentions_tokens() const {
    return column(Field::input) != nullptr || column(Field::output) != nullptr;
  }

 private:
  struct Cell {
    std::string_view text;
    const Column* column = nullptr;
    int rank = 0;
  };

  std::int64_t read_count(Field field) const;
  const Cell& cell(Field field) const { return cells_[static_cast<std::size_t>(field)]; }

  std::array<Cell, field_count> cells_;
};

std::uint64_t hash_of_label(std::string_view text);
/// Appends ids that are whole numbers or any other words, as a JSON list or parted by blanks.
void append_hash_ids(std::string_view text, std::vector<std::uint64_t>& ids);

}  // namespace rackcast::traces
