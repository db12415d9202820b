// A log's times as nanoseconds: dates, Unix times, or numbers from an origin of its own.
#pragma once

#include "sim/workload/trace.hpp"
#include "sim/workload/traces/records/record.hpp"
#include "sim/workload/traces/time/timestamp.hpp"

namespace rackcast::traces {

/// What all of a log's times show of its clock.
struct ClockFacts {
  bool is_wall_clock = false;
  std::int64_t step_ns = 1;  ///< Of the finest digit written, after dividing.
  std::int64_t divisor = 1;  ///< For the times as read, whose unit only the whole log settles.
  Place place;               ///< Of the first time.
};

class Clock {
 public:
  explicit Clock(const TraceOptions& options);

  std::int64_t arrival(const Record& record);
  /// Nothing where the record has no end, or one of another kind than its start.
  std::optional<std::int64_t> end(const Record& record);

  /// Whether dates read so far turned out to be day first, so the log must be read again.
  bool misread_dates() const { return misread_dates_; }
  /// After the last record. Refuses dates that stayed ambiguous, and leaves other doubts in
  /// `trace`.
  ClockFacts conclude(Trace& trace) const;

 private:
  enum class Kind : std::uint8_t { wall_clock, time_of_day, own_origin };
  /// Whose column names a log has, which then settle the unit of its numbers.
  enum class Layout : std::uint8_t { unknown, seconds, mooncake };

  struct Time {
    std::int64_t ns = 0;
    std::int64_t step_ns = 1;
    Kind kind = Kind::wall_clock;
    std::int64_t unit_ns = 0;  ///< Of a number. 0 where seconds only stand in for it.
    std::optional<Timestamp> date;
  };

  std::optional<Time> read(const Record& record, Field field);
  Time read_number(const Record& record, Field field, double number) const;
  void note_first(const Record& record, const Time& time);
  void check_step(const Record& record, const Time& time) const;
  void note_date_order(const Timestamp& stamp, const Record& record);
  void settle_unit(ClockFacts& facts, Trace& trace) const;

  std::int64_t unit_ns_;
  std::optional<std::int64_t> zone_ns_;
  std::optional<DateOrder> order_;
  TimestampParser dates_;

  std::optional<Time> last_;
  Place first_place_;
  Layout layout_ = Layout::unknown;
  bool has_hashes_ = false;
  bool maybe_duration_ = false;
  std::int64_t rises_ = 0;
  std::int64_t falls_ = 0;
  std::int64_t earliest_ns_ = INT64_MAX;
  std::int64_t latest_ns_ = INT64_MIN;
  std::int64_t step_ns_ = INT64_MAX;
  bool all_whole_ = true;

  bool misread_dates_ = false;
  std::optional<int> first_ambiguous_date_;
  std::optional<Place> second_ambiguous_date_;
};

}  // namespace rackcast::traces
