#include "sim/workload/trace_clock.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// Leaves room for the difference of any two times.
constexpr double most_trace_ns = 4.5e18;
constexpr std::int64_t ns_per_day = 86'400'000'000'000;

/// The unit in which `number` is a Unix time between 2001 and 2096, or 0.
std::int64_t epoch_unit_ns(double number) {
  for (const auto* unit : {"s", "ms", "us", "ns"}) {
    const double ns = number * static_cast<double>(time_unit_ns(unit));
    if (ns >= 1e18 && ns < 4e18) return time_unit_ns(unit);
  }
  return 0;
}

/// Spreadsheets keep a date as days since 1900; these are the years 2020 to 2040.
bool may_be_spreadsheet_date(double number) {
  return number > 43831 && number < 51136 && number != std::floor(number);
}

/// A Unix time with nanoseconds has more digits than a double, so its two parts are read apart.
std::optional<std::int64_t> exact_ns(std::string_view cell, double number, std::int64_t unit_ns) {
  const char* const last = cell.data() + cell.size();
  std::int64_t whole = 0;
  const char* at = std::from_chars(cell.data(), last, whole).ptr;
  if (number < 0 || std::abs(number - static_cast<double>(whole)) > 1) return std::nullopt;
  if (at != last && *at != '.' && *at != ',') return std::nullopt;
  double digits = 0;
  double scale = 1;
  for (at += at != last ? 1 : 0; at != last; ++at) {
    if (*at < '0' || *at > '9' || scale > 1e30) return std::nullopt;
    digits = digits * 10 + (*at - '0');
    scale *= 10;
  }
  return whole * unit_ns + std::llround(digits / scale * static_cast<double>(unit_ns));
}

}  // namespace

TraceClock::TraceClock(const TraceOptions& options)
    : path_(options.path), unit_ns_(time_unit_ns(options.time_unit)), order_(options.date_order) {}

Place TraceClock::place_of(const TraceRecords& records) const {
  return {path_, records.line, records.names.of(TraceField::arrival)};
}

std::int64_t TraceClock::read(const TraceRecords& records) {
  const std::string_view cell = records.cells.of(TraceField::arrival);
  if (kind_ == Kind::undecided) {
    const LocalNumber first(cell, records.decimal_mark, false);
    const bool numeric = first.within(-1e300, 1e300);
    if (numeric && unit_ns_ == 0) choose_unit(first.value(), records);
    const bool number_like = cell.find_first_not_of("0123456789,") == std::string_view::npos;
    kind_ = numeric || number_like ? Kind::numbers : Kind::dates;
  }
  return kind_ == Kind::numbers ? read_number(cell, records) : read_date(cell, records);
}

void TraceClock::choose_unit(double first, const TraceRecords& records) {
  const std::string& name = records.names.of(TraceField::arrival);
  unit_ns_ = column_unit_ns(name);
  if (unit_ns_ == 0) unit_ns_ = epoch_unit_ns(first);
  if (unit_ns_ != 0) return;
  if (may_be_spreadsheet_date(first)) {
    throw InputError(place_of(records),
                     fmt::format("{} may be seconds or a spreadsheet's date; set "
                                 "workload.time_unit to s or to d",
                                 number_text(first)));
  }
  mooncake_names_ = folded_name(name) == "timestamp" &&
                    folded_name(records.names.of(TraceField::input)) == "inputlength";
  // Mooncake writes whole milliseconds; others have taken its names for seconds with a fraction.
  const bool has_hashes = !records.names.of(TraceField::hashes).empty();
  const bool has_mark =
      records.cells.of(TraceField::arrival).find_first_of(".,") != std::string_view::npos;
  const bool whole = first == std::floor(first) && (has_hashes || !has_mark);
  unit_ns_ = time_unit_ns(mooncake_names_ && whole ? "ms" : "s");
  unlike_mooncake_ = !has_hashes;
}

std::int64_t TraceClock::read_number(std::string_view cell, const TraceRecords& records) {
  const LocalNumber number(cell, records.decimal_mark, false);
  const double most = most_trace_ns / static_cast<double>(std::max<std::int64_t>(unit_ns_, 1));
  if (!number.within(-1e300, 1e300)) number.refuse(place_of(records), -1e300, 1e300);
  if (!number.within(-most, most)) {
    throw InputError(place_of(records), in_quotes(cell) +
                                            " is over 140 years; set "
                                            "workload.time_unit to this column's unit");
  }
  if (number.value() != std::floor(number.value())) unlike_mooncake_ = true;
  if (const auto ns = exact_ns(cell, number.value(), unit_ns_)) return *ns;
  return std::llround(number.value() * static_cast<double>(unit_ns_));
}

std::int64_t TraceClock::read_date(std::string_view cell, const TraceRecords& records) {
  const auto stamp = parse_timestamp(cell, order_);
  if (!stamp) {
    throw InputError(
        place_of(records),
        fmt::format("{} is not a whole date and time; write seconds, or a time such as "
                    "2024-05-12 18:15:46.680 (a spreadsheet may have cut it short)",
                    in_quotes(cell)));
  }
  ++(stamp->has_zone ? with_zone_ : without_zone_);
  if (stamp->has_date) {
    note_date_order(*stamp, records);
    return stamp->ns;
  }
  if (last_time_of_day_ && std::abs(stamp->ns - *last_time_of_day_) > ns_per_day / 2) {
    throw InputError(place_of(records),
                     "the time jumps by over 12 hours, perhaps past midnight; "
                     "write the date too");
  }
  last_time_of_day_ = stamp->ns;
  return stamp->ns;
}

void TraceClock::note_date_order(const Timestamp& stamp, const TraceRecords& records) {
  if (stamp.proves != DateOrder::unknown && order_ == DateOrder::unknown) {
    order_ = stamp.proves;
    misread_dates_ = first_ambiguous_date_ && order_ == DateOrder::day_first;
  } else if (stamp.proves != DateOrder::unknown && stamp.proves != order_) {
    throw InputError(place_of(records),
                     "this date has its day and month the other way round from "
                     "the rest; write dates as 2024-05-12");
  }
  if (!stamp.ambiguous_date || second_ambiguous_date_) return;
  if (!first_ambiguous_date_) first_ambiguous_date_ = stamp.ambiguous_date;
  // Within one date, the order shifts every row alike.
  if (stamp.ambiguous_date != first_ambiguous_date_) second_ambiguous_date_ = place_of(records);
}

void TraceClock::conclude(std::vector<std::string>& warnings) const {
  if (order_ == DateOrder::unknown && second_ambiguous_date_) {
    throw InputError(*second_ambiguous_date_,
                     "the dates may be day first or month first; set "
                     "workload.date_order to day_first or month_first");
  }
  if (mooncake_names_ && unlike_mooncake_) {
    warnings.push_back(fmt::format(
        "{}: 'timestamp' is taken as {}; set workload.time_unit if it is not", file_name(path_),
        unit_ns_ == time_unit_ns("s") ? "seconds" : "milliseconds, as in Mooncake's layout"));
  }
  if (with_zone_ > 0 && without_zone_ > 0) {
    warnings.push_back(
        fmt::format("{}: {} times have no time zone while others do; they are taken "
                    "as UTC",
                    file_name(path_), with_commas(static_cast<double>(without_zone_))));
  }
}

}  // namespace rackcast
