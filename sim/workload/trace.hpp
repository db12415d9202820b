// A log of traffic as requests in order of arrival, with what was understood of it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "base/io/spool.hpp"
#include "base/io/table.hpp"
#include "sim/workload/conversations/conversations.hpp"
#include "sim/workload/trace_options.hpp"

namespace rackcast {

struct TraceRow {
  std::int64_t ns = 0;
  std::int64_t session = -1;
  std::int32_t input_tokens = 0;
  std::int32_t output_tokens = 0;
  std::int32_t cached_tokens = 0;
  std::int32_t request_class = 0;
  std::int64_t parent = -1;  ///< The session that started this one as a sub-agent.
  /// These two are negative where the log does not say.
  float reply_s = -1;     ///< From the request to the end of its reply.
  float pause_s = -1;     ///< Since the end of its session's last reply.
  std::int32_t turn = 0;  ///< The turns of its session before it, where the log counts them.
};

/// One id for each block of a prompt; equal leading ids mean an equal prefix.
using BlockHashes = std::vector<std::uint64_t>;

/// Totals over some of a trace's rows.
struct TraceSummary {
  std::int64_t rows = 0;
  double input_tokens = 0;
  double output_tokens = 0;
  std::int64_t longest_input = 0;
  std::int64_t longest_request = 0;
  int longest_output = 0;
  std::int64_t first_ns = 0;
  std::int64_t last_ns = 0;

  void add(const TraceRow& row);
  /// Requests a second; nothing where they all arrive together.
  std::optional<double> rate() const;
};

/// Why a row of a log is no request to simulate.
enum class Omission : std::uint8_t { failed, uncounted, turned_away, total, repeat, other };

/// How a log was read.
struct TraceReading {
  struct Omitted {
    std::int64_t rows = 0;
    Place first;
  };

  std::vector<std::string> formats;
  int files = 0;
  int other_files = 0;  ///< In a folder, and not read.
  /// The key of `columns`, and the log's name for it.
  std::vector<std::pair<std::string, std::string>> columns;
  std::string time_unit;      ///< Of times that are numbers from some origin of the log's own.
  std::int64_t tick_ns = 0;   ///< Over which the requests of one time are spread.
  bool cached_added = false;  ///< The input column left the cached tokens out.
  std::int64_t cancelled = 0;
  std::int64_t filled = 0;  ///< Requests that were given another's lengths.
  std::map<Omission, Omitted> omitted;
};

/// What a log's requests are like.
struct TraceSurvey {
  struct Tokens {
    double p50 = 0;
    double p90 = 0;
    double p99 = 0;
    double max = 0;
  };

  Tokens input;
  Tokens output;
  Duration period;            ///< Of `rates`.
  std::vector<double> rates;  ///< Requests a second.
  Duration busiest_start;     ///< Of the busiest window, from the first request.
  Duration busiest_length;
  double busiest_rate = 0;
  std::int64_t sessions = 0;
  double cached_tokens = 0;    ///< As the log counts them.
  double reusable_tokens = 0;  ///< Those, or what a limitless cache would hold by the hash ids.
};

struct Trace {
  struct StoredRow {
    TraceRow row;
    std::uint64_t first_hash = 0;
    std::uint32_t hash_count = 0;
    std::uint16_t cancelled = 0;
    std::uint16_t reply_is_on_clock = 0;  ///< `reply_s` has the unit of the log's times.
  };

  TraceOptions options;
  TraceSummary summary;
  bool timed = false;
  /// What to tell whoever needs the times' unit, or the times at all, where the log cannot give
  /// them.
  std::optional<InputError> unsettled_unit;
  std::optional<InputError> unusable_times;
  int block_tokens = 0;  ///< 0 where there are no hash ids.
  std::vector<std::string> class_names;
  TraceReading reading;
  TraceSurvey survey;
  bool lacks_starts = false;  ///< Each conversation's times count from its own start.
  std::optional<Conversations> conversations;

  Spool<StoredRow> rows;
  Spool<std::uint64_t> hashes;
};

inline constexpr std::size_t most_held_trace_bytes = 40'000'000;

/// Rows past `held_bytes` are kept in a temporary file.
Trace read_trace(const TraceOptions& options, std::size_t held_bytes = most_held_trace_bytes);

/// Of rows that have been read already.
Trace read_trace(const Table& table, const TraceOptions& options);

/// The last few traces read, so that a sweep does not read its log again for each point.
class TraceCache {
 public:
  /// Safe to call from any thread.
  std::shared_ptr<const Trace> get(const TraceOptions& options);

 private:
  std::mutex mutex_;
  std::deque<std::pair<TraceOptions, std::shared_ptr<const Trace>>> entries_;
};

/// Refuses a trace whose times cannot be played. A stated rate makes their unit needless.
void require_times(const Trace& trace, bool with_unit);

/// Walks a trace in order of arrival; rows that arrive together keep the file's order.
class TraceCursor {
 public:
  explicit TraceCursor(const Trace& trace)
      : size_(trace.summary.rows), rows_(trace.rows), hash_ids_(trace.hashes) {}

  /// After the last row it starts again, one lap on.
  void advance();
  const TraceRow& row() const { return row_; }
  std::span<const std::uint64_t> hashes() const { return hashes_; }
  std::int64_t lap() const { return (taken_ - 1) / size_; }

 private:
  std::int64_t size_;
  Spool<Trace::StoredRow>::Reader rows_;
  Spool<std::uint64_t>::Reader hash_ids_;
  std::int64_t taken_ = 0;
  TraceRow row_;
  std::span<const std::uint64_t> hashes_;
};

/// The part of a trace that a workload plays.
struct Replay {
  std::shared_ptr<const Trace> trace;
  TraceSummary summary;  ///< Of its first rows, or of all where they are played or repeated.
};

}  // namespace rackcast
