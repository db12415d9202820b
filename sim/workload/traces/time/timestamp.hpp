// Dates and times as logs and spreadsheets spell them.
#pragma once

#include <unordered_map>

#include "sim/workload/trace_options.hpp"

namespace rackcast::traces {

struct Timestamp {
  std::int64_t ns = 0;       ///< Since 1970 in UTC, or since midnight where there is no date.
  std::int64_t step_ns = 1;  ///< Of its last digit.
  bool has_zone = false;
  bool has_date = true;
  /// The order that this date proves by a day above 12.
  std::optional<DateOrder> proves;
  /// Where the date reads differently in the two orders, a number that tells such dates apart.
  std::optional<int> ambiguous_date;
};

/// Takes ISO 8601, other separators, month names, AM and PM, offsets and common zone names.
class TimestampParser {
 public:
  /// An ambiguous date is read month first unless `order` says otherwise.
  explicit TimestampParser(std::optional<DateOrder> order = {}) : order_(order) {}

  std::optional<Timestamp> parse(std::string_view text);

 private:
  std::optional<DateOrder> order_;
  /// The library takes microseconds for a time, so it is asked once for each minute of a log.
  std::unordered_map<std::string, std::optional<Timestamp>> minutes_;
  std::string minute_;
};

/// East of UTC, for "+01:00" or "CET".
std::optional<std::int64_t> zone_offset_ns(std::string_view zone);

}  // namespace rackcast::traces
