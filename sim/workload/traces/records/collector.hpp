// Turns the records of any format into a trace: which are requests, when they came and how long
// they were.
#pragma once

#include "sim/workload/traces/records/block_size.hpp"
#include "sim/workload/traces/records/buckets.hpp"
#include "sim/workload/traces/records/found_columns.hpp"
#include "sim/workload/traces/records/repeats.hpp"
#include "sim/workload/traces/records/session_reader.hpp"

namespace rackcast::traces {

class Collector {
 public:
  Trace trace;  ///< As far as it is known before `finish`.
  FoundColumns columns{trace};
  Clock clock{trace.options};
  int conversations = 0;  ///< Read so far, from all the files.

  Collector(const TraceOptions& options, std::size_t held_bytes)
      : trace{.options = options, .hashes = Spool<std::uint64_t>(held_bytes)},
        held_bytes_(held_bytes) {}

  void note_format(std::string_view format);

  /// A record `within` another is no row of the log unless it looks like a request.
  void add(const Record& record, bool within = false);
  void omit(Omission why, const Record& record, int rows = 1);
  /// For a format that makes its requests itself.
  void add_made(const TraceRow& row, bool timed, const std::string& path);

  Trace finish();

 private:
  std::optional<Omission> settle_uncounted(const Record& record, Usage& usage);
  void note_timing(bool timed, const Record& record);
  TraceRow labelled_row(const Record& record);
  void add_request(const Record& record, const Usage& usage, bool may_be_total);
  void check_omissions(std::size_t requests) const;

  std::size_t held_bytes_;
  UsageReader usage_{trace};
  BlockSize block_size_;
  SessionReader sessions_;
  Buckets buckets_{trace.options};
  Sorter sorter_{held_bytes_};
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

/// Fills `summary`, `survey` and the count of cancelled requests.
void survey(Trace& trace);

}  // namespace rackcast::traces
