#include "sim/workload/traces/time/timestamp.hpp"

#include <date/date.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/text.hpp"

namespace rackcast::traces {
namespace {

/// Minutes east of UTC. A name with several meanings (CST, IST, BST) has its commonest; where all
/// rows carry it, the offset cancels.
constexpr auto zone_offsets = std::to_array<std::pair<std::string_view, int>>(
    {{"z", 0},      {"utc", 0},    {"gmt", 0},    {"bst", 60},   {"cet", 60},   {"cest", 120},
     {"eet", 120},  {"eest", 180}, {"ist", 330},  {"sgt", 480},  {"jst", 540},  {"kst", 540},
     {"aest", 600}, {"aedt", 660}, {"est", -300}, {"edt", -240}, {"cst", -360}, {"cdt", -300},
     {"mst", -420}, {"mdt", -360}, {"pst", -480}, {"pdt", -420}});

/// Whether all of `text` has this format.
template <typename Part>
bool parses_as(const std::string& text, const char* format, Part& part,
               std::chrono::minutes* offset = nullptr) {
  std::istringstream in(text + ";");
  in.imbue(std::locale::classic());
  date::from_stream(in, format, part, static_cast<std::string*>(nullptr), offset);
  return in.get() == ';';
}

/// A year of two digits is of this century.
std::optional<date::sys_days> day_in(const std::string& text,
                                     std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    date::year_month_day day;
    if (!parses_as(text, format, day)) continue;
    if (day.year() < date::year(100) && format[1] != 'Y') day += date::years(2000);
    if (day.ok() && day.year() >= date::year(1970) && day.year() <= date::year(2100)) return day;
  }
  return std::nullopt;
}

bool add_date(std::string text, std::optional<DateOrder> order, Timestamp& stamp) {
  // Bytes beyond ASCII are no-break spaces, or the signs for year, month and day in East Asia.
  static const RE2 ordinal(R"((\d)(?:st|nd|rd|th)\b)");
  static const RE2 separators(R"((?:[^0-9a-z]|\bat\b)+)", RE2::Latin1);
  RE2::GlobalReplace(&text, ordinal, "\\1");
  RE2::GlobalReplace(&text, separators, " ");
  text = trim(text);
  stamp.has_date = !text.empty();
  if (text.empty()) return true;
  auto day = day_in(text, {"%Y %m %d", "%Y%m%d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%a %d %b %Y",
                           "%a %b %d %Y"});
  if (!day) {
    const auto day_first = day_in(text, {"%d %m %Y"});
    const auto month_first = day_in(text, {"%m %d %Y"});
    if (day_first && month_first) stamp.ambiguous_date = month_first->time_since_epoch().count();
    if (!day_first || !month_first)
      stamp.proves = day_first ? DateOrder::day_first : DateOrder::month_first;
    day = !month_first || (day_first && order == DateOrder::day_first) ? day_first : month_first;
  }
  if (day) stamp.ns += day->time_since_epoch().count() * day_ns;
  return day.has_value();
}

bool add_time(const std::string& text, const std::string& half, Timestamp& stamp) {
  constexpr auto formats = std::to_array<std::tuple<const char*, const char*, std::int64_t>>(
      {{"%H:%M:%S", "%I:%M:%S %p", second_ns},
       {"%H:%M", "%I:%M %p", minute_ns},
       {"%H.%M.%S", "%I.%M.%S %p", second_ns},
       {"%H%M%S", "%I%M%S %p", second_ns}});
  const std::string whole = half.empty() ? text : text + " " + half + "m";
  for (const auto& [plain, with_half, step] : formats) {
    std::chrono::seconds time{};
    if (!parses_as(whole, half.empty() ? plain : with_half, time)) continue;
    stamp.ns += time.count() * second_ns;
    stamp.step_ns = step;
    return true;
  }
  return false;
}

void add_fraction(std::string_view digits, Timestamp& stamp) {
  for (const char digit : digits.substr(0, 9)) stamp.ns += (digit - '0') * (stamp.step_ns /= 10);
}

/// Parts the text into its date, its time and its zone, each of which has formats of its own.
std::optional<Timestamp> parse_whole(std::string text, std::optional<DateOrder> order) {
  static const RE2 year_last(R"(^([a-z].*) (\d+:\d\d\S*(?: [a-z]+| [+-]\d{4})?) (\d{4})$)",
                             RE2::Latin1);
  static const RE2 parts(
      R"((?:([^:]*?\d{4}):|([^:]*?\d)[t_]|([^:]*?[^0-9:.])|))"
      R"(((?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?|(?:[01]\d|2[0-3])\.?[0-5]\d\.?[0-5]\d))"
      R"((?:[.,](\d+))?[^0-9a-z:+(-]*(?:([ap])\.?m\.?)? *(|[^0-9].*?)\]?)",
      RE2::Latin1);
  RE2::Replace(&text, year_last, "\\1 \\3 \\2");
  static const RE2 only_a_date(R"([^:t ]*|.*[a-z]{3}[^:]*)", RE2::Latin1);
  Timestamp stamp{.step_ns = day_ns};
  if (RE2::FullMatch(text, only_a_date) && add_date(text, order, stamp))
    return stamp.has_date ? std::optional(stamp) : std::nullopt;
  stamp = {};
  std::array<std::string, 3> date;
  std::string time;
  std::string fraction;
  std::string half;
  std::string zone;
  if (!RE2::FullMatch(text, parts, date.data(), &date[1], &date[2], &time, &fraction, &half,
                      &zone) ||
      !add_date(join(date, ""), order, stamp) || !add_time(time, half, stamp))
    return std::nullopt;
  // Without seconds, "15:46.7" is what a spreadsheet has left of a time.
  if (stamp.step_ns != second_ns && (!fraction.empty() || !stamp.has_date)) return std::nullopt;
  if (!stamp.has_date && time.find(':') == std::string::npos) return std::nullopt;
  add_fraction(fraction, stamp);
  stamp.has_zone = !zone.empty();
  const auto offset = stamp.has_zone ? zone_offset_ns(zone) : 0;
  if (!offset) return std::nullopt;
  stamp.ns -= *offset;
  return stamp;
}

bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

/// Where the seconds of the last "H:MM:SS" stand, or npos.
std::size_t find_seconds(std::string_view text) {
  for (std::size_t at = text.size();
       at > 4 && (at = text.rfind(':', at - 1)) != std::string_view::npos;) {
    if (at > 3 && text[at - 3] == ':' && is_digit_at(text, at - 1) && is_digit_at(text, at - 2) &&
        is_digit_at(text, at + 1) && is_digit_at(text, at + 2)) {
      // nginx puts a colon after the year too, so four digits before a colon are no hour.
      return at > 5 && is_digit_at(text, at - 6) && is_digit_at(text, at - 5)
                 ? std::string_view::npos
                 : at + 1;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::optional<std::int64_t> zone_offset_ns(std::string_view zone) {
  // Go and JavaScript print a zone's name after its offset, and Java in square brackets.
  static const RE2 numeric(R"((?:utc|gmt|\(utc)? ?([+-]\d{1,2}(?::?\d\d)?)(?:[^0-9:].*)?)",
                           RE2::Latin1);
  static const RE2 named(R"(\(?([a-z]+)\)?(?:\[.*)?)", RE2::Latin1);
  const std::string text = lower_case(trim(zone));
  std::string part;
  if (RE2::FullMatch(text, numeric, &part)) {
    std::chrono::minutes offset{};
    std::chrono::seconds unused{};
    const bool known = parses_as("0 " + part, "%H %Ez", unused, &offset) ||
                       parses_as("0 " + part, "%H %z", unused, &offset);
    return known && std::abs(offset.count()) < 24 * 60 ? std::optional(offset.count() * minute_ns)
                                                       : std::nullopt;
  }
  if (!RE2::FullMatch(text, named, &part)) return std::nullopt;
  const auto* found =
      std::ranges::find(zone_offsets, part, [](const auto& entry) { return entry.first; });
  return found == zone_offsets.end() ? std::nullopt : std::optional(found->second * minute_ns);
}

std::optional<Timestamp> TimestampParser::parse(std::string_view text) {
  constexpr std::size_t longest_text = 100;
  constexpr std::size_t most_remembered = 100'000;
  if (text.size() > longest_text) return std::nullopt;
  int seconds = 0;
  std::string_view fraction;
  minute_ = text;
  if (const std::size_t at = find_seconds(text); at != std::string_view::npos) {
    seconds = 10 * (text[at] - '0') + (text[at + 1] - '0');
    std::size_t end = at + 2;
    if (is_digit_at(text, end + 1) && (text[end] == '.' || text[end] == ',')) {
      for (++end; is_digit_at(text, end);) ++end;
      fraction = text.substr(at + 3, end - at - 3);
    }
    minute_.replace(at, end - at, "00");
  }
  auto known = minutes_.find(minute_);
  if (known == minutes_.end()) {
    if (minutes_.size() == most_remembered) minutes_.clear();
    known = minutes_.emplace(minute_, parse_whole(lower_case(minute_), order_)).first;
  }
  std::optional<Timestamp> stamp = known->second;
  if (!stamp || seconds > 60) return std::nullopt;
  stamp->ns += seconds * second_ns;
  add_fraction(fraction, *stamp);
  return stamp;
}

}  // namespace rackcast::traces
