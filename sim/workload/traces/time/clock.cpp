#include "sim/workload/traces/time/clock.hpp"

#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace rackcast::traces {
namespace {

/// Leaves room for the difference of any two times.
constexpr double most_trace_ns = 4.5e18;

/// Between 2001 and 2096.
bool is_unix_time(double number, std::int64_t unit_ns) {
  const double ns = number * static_cast<double>(unit_ns);
  return ns >= 1e18 && ns < 4e18;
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

/// What the last digit counts: 0.01 in "2.50", 1 in "1,200" and 10^7 in "1.70016E+12".
double last_digit(std::string_view cell, double number) {
  double digits = 0;
  int decimals = 0;
  for (const char c : cell) {
    if (c == 'e' || c == 'E') break;
    if (c >= '0' && c <= '9') digits = digits * 10 + (c - '0');
    if (c == '.' || c == ',' || decimals > 0) ++decimals;
  }
  if (digits > 0) return std::abs(number) / digits;
  return decimals > 1 ? std::pow(0.1, decimals - 1) : 1;
}

std::string unit_name(std::int64_t unit_ns) {
  for (const auto* unit : {"ns", "us", "ms", "min", "h", "d"}) {
    if (time_unit_ns(unit) == unit_ns) return unit;
  }
  return "s";
}

}  // namespace

Clock::Clock(const TraceOptions& options)
    : unit_ns_(time_unit_ns(options.time_unit)),
      zone_ns_(options.time_zone.empty() ? std::nullopt : zone_offset_ns(options.time_zone)),
      order_(options.date_order),
      dates_(options.date_order) {}

Clock::Time Clock::read_number(const Record& record, Field field, double number) const {
  const std::string_view cell = record.text(field);
  Time time{.kind = Kind::own_origin,
            .unit_ns = unit_ns_ != 0 ? unit_ns_ : record.column(field)->unit_ns};
  for (std::int64_t unit = second_ns; time.unit_ns == 0 && unit > 0; unit /= 1000) {
    if (is_unix_time(number, unit)) time.unit_ns = unit;
  }
  if (time.unit_ns == 0 && record.turn) time.unit_ns = second_ns;
  const std::int64_t unit_ns = time.unit_ns != 0 ? time.unit_ns : second_ns;
  if (std::abs(number) * static_cast<double>(unit_ns) > most_trace_ns)
    record.fail(field, "{} is over 140 years; set workload.time_unit to this column's unit",
                in_quotes(cell));
  if (time.unit_ns != 0 && is_unix_time(number, unit_ns)) time.kind = Kind::wall_clock;
  time.ns =
      exact_ns(cell, number, unit_ns).value_or(std::llround(number * static_cast<double>(unit_ns)));
  time.step_ns = std::llround(
      std::clamp(last_digit(cell, number) * static_cast<double>(unit_ns), 1.0, most_trace_ns));
  return time;
}

std::optional<Clock::Time> Clock::read(const Record& record, Field field) {
  const std::string_view cell = record.text(field);
  if (cell.find(':') == std::string_view::npos) {
    const LocalNumber number(cell, record.decimal_mark, false);
    if (number.within(-1e300, 1e300)) return read_number(record, field, number.value());
  }
  const auto stamp = dates_.parse(cell);
  if (!stamp) return std::nullopt;
  return Time{.ns = stamp->ns - (stamp->has_zone ? 0 : zone_ns_.value_or(0)),
              .step_ns = stamp->step_ns,
              .kind = stamp->has_date ? Kind::wall_clock : Kind::time_of_day,
              .date = stamp};
}

std::int64_t Clock::arrival(const Record& record) {
  const auto time = read(record, Field::arrival);
  if (!time) {
    const std::string_view cell = record.text(Field::arrival);
    if ((last_ && !last_->date) || cell.find_first_not_of("0123456789,") == std::string_view::npos)
      LocalNumber(cell, record.decimal_mark, false)
          .refuse(record.place(Field::arrival), -1e300, 1e300);
    record.fail(Field::arrival,
                "{} is not a whole date and time; write seconds, or a time such as "
                "2024-05-12 18:15:46.680 (a spreadsheet may have cut it short)",
                in_quotes(cell));
  }
  if (time->date) note_date_order(*time->date, record);
  if (last_) {
    check_step(record, *time);
    rises_ += time->ns > last_->ns ? 1 : 0;
    falls_ += time->ns < last_->ns ? 1 : 0;
  } else {
    note_first(record, *time);
  }
  earliest_ns_ = std::min(earliest_ns_, time->ns);
  latest_ns_ = std::max(latest_ns_, time->ns);
  step_ns_ = std::min(step_ns_, time->step_ns);
  all_whole_ = all_whole_ && time->ns % second_ns == 0;
  last_ = time;
  return time->ns + (record.turn ? record.turn->origin_ns : 0);
}

std::optional<std::int64_t> Clock::end(const Record& record) {
  const auto time = record.has(Field::end) ? read(record, Field::end) : std::nullopt;
  return time && last_ && time->kind == last_->kind ? std::optional(time->ns) : std::nullopt;
}

void Clock::note_first(const Record& record, const Time& time) {
  first_place_ = record.place(Field::arrival);
  if (time.kind != Kind::own_origin) return;
  const std::string_view name = record.column(Field::arrival)->alias;
  const std::string_view input =
      record.column(Field::input) != nullptr ? record.column(Field::input)->alias : "";
  // Vidur's and BurstGPT's.
  if (name == "arrivedat" || (name == "timestamp" && input == "requesttokens"))
    layout_ = Layout::seconds;
  if (name == "timestamp" && input == "inputlength") layout_ = Layout::mooncake;
  has_hashes_ = record.column(Field::hashes) != nullptr;
  maybe_duration_ = record.trait(Field::arrival) == Trait::maybe_duration;
  const double number = static_cast<double>(time.ns) / second_ns;
  if (time.unit_ns == 0 && may_be_spreadsheet_date(number))
    record.fail(Field::arrival,
                "{} may be seconds or a spreadsheet's date; set workload.time_unit to s or to d",
                number_text(number));
}

void Clock::check_step(const Record& record, const Time& time) const {
  if (time.kind != last_->kind || (time.kind == Kind::own_origin && time.unit_ns != last_->unit_ns))
    record.fail(Field::arrival,
                "{} is another kind of time than those before it, which start on line {}; "
                "correct or remove the row",
                in_quotes(record.text(Field::arrival)), first_place_.line);
  const std::int64_t step = std::abs(time.ns - last_->ns);
  if (time.kind == Kind::time_of_day && step > day_ns / 2)
    record.fail(Field::arrival,
                "the time jumps by over 12 hours, perhaps past midnight; write the date too");
  // Zones lie at least half an hour apart, so neighbours this near each other are in the same one.
  const auto is_local = [](const Time& one) { return one.date && !one.date->has_zone; };
  if (!zone_ns_ && is_local(time) != is_local(*last_) && step > 20 * minute_ns)
    record.fail(
        Field::arrival,
        "only some times have a zone, and the clock jumps between those and the others; set "
        "workload.time_zone to the zone of the others");
}

void Clock::note_date_order(const Timestamp& stamp, const Record& record) {
  if (stamp.proves && !order_) {
    order_ = stamp.proves;
    misread_dates_ = first_ambiguous_date_ && order_ == DateOrder::day_first;
    dates_ = TimestampParser(order_);
  } else if (stamp.proves && stamp.proves != order_) {
    record.fail(Field::arrival,
                "this date has its day and month the other way round from the rest; write "
                "dates as 2024-05-12");
  }
  if (!stamp.ambiguous_date || second_ambiguous_date_) return;
  if (!first_ambiguous_date_) first_ambiguous_date_ = stamp.ambiguous_date;
  // Within one date, the order shifts every row alike.
  if (stamp.ambiguous_date != first_ambiguous_date_)
    second_ambiguous_date_ = record.place(Field::arrival);
}

void Clock::settle_unit(ClockFacts& facts, Trace& trace) const {
  // As milliseconds, a smaller span would make a log of under a tenth of a second.
  constexpr std::int64_t least_doubtful_span = 100;
  const bool has_decimals = step_ns_ < second_ns;
  if (layout_ == Layout::mooncake && all_whole_ && (has_hashes_ || !has_decimals)) {
    trace.reading.time_unit = "ms";
    facts.divisor = 1000;
    facts.step_ns = std::max<std::int64_t>(1, step_ns_ / facts.divisor);
  } else if (layout_ == Layout::unknown && !has_decimals &&
             latest_ns_ - earliest_ns_ >= least_doubtful_span * second_ns) {
    trace.reading.time_unit = "";
    trace.unsettled_unit.emplace(
        first_place_, fmt::format("whole numbers from {} to {} may be seconds or milliseconds; set "
                                  "workload.time_unit to their unit",
                                  earliest_ns_ / second_ns, latest_ns_ / second_ns));
  }
}

ClockFacts Clock::conclude(Trace& trace) const {
  if (!order_ && second_ambiguous_date_)
    throw InputError(*second_ambiguous_date_,
                     "the dates may be day first or month first; set "
                     "workload.date_order to day_first or month_first");
  if (!last_) return {};
  // A spreadsheet's days are dates too.
  ClockFacts facts{.is_wall_clock = last_->kind != Kind::own_origin || last_->unit_ns == day_ns,
                   .step_ns = step_ns_,
                   .place = first_place_};
  if (last_->kind != Kind::own_origin) return facts;
  trace.reading.time_unit = unit_name(last_->unit_ns);
  if (last_->unit_ns == 0) settle_unit(facts, trace);
  if (maybe_duration_ && falls_ > 0 && rises_ > 0 &&
      4 * std::min(rises_, falls_) >= rises_ + falls_) {
    trace.unusable_times.emplace(
        first_place_,
        "these numbers rise and fall from row to row, as durations do; name the column "
        "of arrival times with workload.columns.arrival, or add `rate` and `arrivals: poisson`");
  }
  return facts;
}

}  // namespace rackcast::traces
