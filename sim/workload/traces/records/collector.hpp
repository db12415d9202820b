// Turns the records of any format into a trace: which are requests, when they came and how long
// they were.
#pragma once

#include "sim/workload/traces/records/block_size.hpp"
#include "sim/workload/traces/records/buckets.hpp"
#include "sim/workload/traces/records/found_columns.hpp"
#include "sim/workload/traces/records/repeats.hpp"

namespace rackcast::traces {

class Collector {
 public:
  Collector(const TraceOptions& options, std::size_t held_bytes);

  const TraceOptions& options() const { return trace_.options; }
  const Clock& clock() const { return clock_; }
  FoundColumns& columns() { return columns_; }
  TraceReading& reading() { return trace_.reading; }

  void note_format(std::string_view format);

  /// A record `within` another is no row of the log unless it looks like a request.
  void add(const Record& record, bool within = false);
  void omit(Omission why, const Record& record, int rows = 1);
  /// For a format that makes its requests itself.
  void add_made(const TraceRow& row, bool timed, const Place& place);

  Trace finish();

 private:
  bool is_sum_of_the_rest(const Record& record, const Usage& usage) const;
  std::optional<Omission> settle_uncounted(const Record& record, Usage& usage);
  void note_timing(bool timed, const Record& record);
  TraceRow labelled_row(const Record& record);
  void add_request(const Record& record, const Usage& usage, bool may_be_total);
  void add_sums(const Record& record, const Usage& usage, std::int64_t requests);
  void check_omissions(std::size_t requests) const;

  Trace trace_;
  std::size_t held_bytes_;
  FoundColumns columns_;
  Clock clock_;
  UsageReader usage_;
  BlockSize block_size_;
  Buckets buckets_;
  Sorter sorter_;
  RepeatFilter repeats_{sorter_};

  BlockHashes hashes_;
  std::int64_t requests_ = 0;
  std::optional<Place> first_untimed_;
  Usage last_usage_;
  double input_sum_ = 0;
  double output_sum_ = 0;
  /// A row that equals the sum of those above it, which is their total if it is the last.
  std::optional<std::pair<Trace::StoredRow, Place>> suspected_total_;
};

}  // namespace rackcast::traces
