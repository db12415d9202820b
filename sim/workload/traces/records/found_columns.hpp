// The columns that a log turns out to have, and those that its requests were read from.
#pragma once

#include "base/text.hpp"
#include "sim/workload/trace.hpp"
#include "sim/workload/traces/records/record.hpp"

namespace rackcast::traces {

class FoundColumns {
 public:
  /// `trace` must outlive this, which fills its `reading.columns`.
  explicit FoundColumns(Trace& trace) : trace_(trace) {}

  /// `match_column`, for each name that a log has.
  std::optional<Column> match(std::string_view name);
  /// Refuses a log whose names so far lack a field that is needed or was chosen.
  void require(const std::string& path) const;
  /// The first names, for a message.
  std::string listed() const { return join(names_, ", "); }

  /// Keeps the first column that gives each of the fields up to `last`.
  void note_used(const Record& record, Field last);
  void note_used(Field field, std::string_view name);

 private:
  Trace& trace_;
  std::vector<std::string> names_;
  std::array<bool, field_count> is_found_{};
  std::array<bool, trace_column_keys.size()> is_used_{};
};

/// Whether the user has set the field's column to `none`.
bool is_turned_off(const TraceOptions& options, Field field);

}  // namespace rackcast::traces
