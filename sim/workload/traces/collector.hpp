// Turns the records of any format into a trace: which are requests, when they came and how long
// they were.
#pragma once

#include "sim/workload/traces/block_size.hpp"
#include "sim/workload/traces/buckets.hpp"
#include "sim/workload/traces/repeats.hpp"

namespace rackcast::traces {

class Collector {
 public:
  Collector(const TraceOptions& options, std::size_t held_bytes);

  const TraceOptions& options() const { return trace_.options; }
  const Clock& clock() const { return clock_; }
  TraceReading& reading() { return trace_.reading; }

  void note_format(std::string_view format);
  /// `match_column`, for each name that a log has, so that errors can list them.
  std::optional<Column> column(std::string_view name);
  /// Refuses a log whose names so far lack a field that is needed or was chosen.
  void require_columns(const std::string& path) const;

  /// A record `within` another is no row of the log unless it looks like a request.
  void add(const Record& record, bool within = false);
  void omit(Omission why, const Record& record, int rows = 1);
  /// For a format that makes its requests itself.
  void add_made(const TraceRow& row, bool timed, const Place& place);

  Trace finish();

 private:
  bool is_sum_of_the_rest(const Record& record, const Usage& usage) const;
  void settle_suspected_total();
  void note_timing(bool timed, const Record& record);
  TraceRow labelled_row(const Record& record);
  void add_request(const Record& record, const Usage& usage);
  bool add_sums(const Record& record, const Usage& usage);
  void note_columns(const Record& record);
  void note_span(const Record& record, std::int64_t start_ns);
  void check_omissions(std::size_t requests) const;

  Trace trace_;
  std::size_t held_bytes_;
  Clock clock_;
  UsageReader usage_;
  BlockSize block_size_;
  Buckets buckets_;
  Sorter sorter_;
  RepeatFilter repeats_{sorter_};

  std::vector<std::string> names_;
  std::array<bool, field_count> has_column_{};
  std::array<bool, trace_column_keys.size()> noted_{};
  BlockHashes hashes_;
  std::int64_t requests_ = 0;
  std::optional<Place> first_untimed_;
  Usage last_usage_;
  std::array<double, 2> token_sums_{};
  /// A row that equals the sum of those above it, which is their total if it is the last.
  std::optional<std::pair<Trace::StoredRow, Place>> suspected_total_;
  /// While every row spans the same whole minutes, as sums do: that span.
  std::optional<std::int64_t> common_span_ns_;
  Place first_span_;
};

}  // namespace rackcast::traces
