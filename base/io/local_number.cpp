#include "base/io/local_number.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t longest_number = 64;

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

/// Whether `separator` parts the digits into thousands.
bool is_grouped(std::string_view text, char separator) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const auto groups = split(text, separator);
  if (groups.size() < 2 || !std::ranges::all_of(groups, all_digits)) return false;
  return groups.front().size() <= 3 && groups.front()[0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3; });
}

/// Apostrophes and the typographic spaces become a space, and the minus sign a hyphen.
std::string with_plain_signs(std::string_view text) {
  std::string plain = replace_all(text, "\u2212", "-");
  for (const auto* sign : {"\u00A0", "\u202F", "\u2009", "\u2019", "'"}) {
    plain = replace_all(plain, sign, " ");
  }
  return plain;
}

std::optional<double> parse_with_mark(std::string_view text, char mark) {
  if (text.size() > longest_number || text.find(':') != std::string_view::npos) return std::nullopt;
  const std::string plain = with_plain_signs(text);
  const std::size_t at = plain.find(mark);
  std::string digits = plain.substr(0, at);
  for (const char separator : {mark == '.' ? ',' : '.', ' '}) {
    if (is_grouped(digits, separator)) std::erase(digits, separator);
  }
  if (digits.find_first_of(".,") != std::string::npos) return std::nullopt;
  if (at != std::string::npos) digits += "." + plain.substr(at + 1);
  return parse_number(digits);
}

}  // namespace

DecimalMark decimal_mark_of(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return DecimalMark::unknown;
  const bool point = parse_with_mark(text, '.').has_value();
  const bool comma = parse_with_mark(text, ',').has_value();
  if (point == comma) return DecimalMark::unknown;
  return point ? DecimalMark::point : DecimalMark::comma;
}

bool point_may_group(std::string_view text) {
  return std::ranges::count(text, '.') == 1 && is_grouped(text, '.');
}

LocalNumber::LocalNumber(std::string_view text, DecimalMark mark, bool whole)
    : text_(text), whole_(whole) {
  constexpr std::size_t exact_digits = 15;
  if (text.size() <= exact_digits && all_digits(text)) {
    std::int64_t count = 0;
    std::from_chars(text.data(), text.data() + text.size(), count);
    value_ = static_cast<double>(count);
    valid_ = true;
    return;
  }
  std::optional<double> number = mark == DecimalMark::comma ? std::nullopt : parse_number(text);
  if (!number || (mark == DecimalMark::unknown && whole)) {
    const auto by_point = parse_with_mark(text, '.');
    const auto by_comma = parse_with_mark(text, ',');
    if (!by_point || !by_comma || *by_point == *by_comma) {
      number = by_point ? by_point : by_comma;
    } else if (mark != DecimalMark::unknown) {
      number = mark == DecimalMark::point ? by_point : by_comma;
    } else if (whole) {
      number = std::abs(*by_point) > std::abs(*by_comma) ? by_point : by_comma;
    } else {
      ambiguous_ = true;
    }
  }
  value_ = number.value_or(0);
  valid_ = number && (!whole || value_ == std::floor(value_));
}

void LocalNumber::refuse(const Place& place, double low, double high) const {
  if (ambiguous_) {
    throw InputError(place, fmt::format("the comma in {} may mark decimals or thousands; write "
                                        "decimals with a point and leave out thousands separators",
                                        in_quotes(text_)));
  }
  constexpr double unbounded = 1e18;
  std::string wanted = whole_ ? "a whole number" : "a number";
  if (low > -unbounded && high < unbounded) {
    wanted += fmt::format(" from {} to {}", number_text(low), number_text(high));
  } else if (low > -unbounded) {
    wanted += " of at least " + number_text(low);
  } else if (high < unbounded) {
    wanted += " of at most " + number_text(high);
  }
  throw InputError(place, fmt::format("expected {}, found {}", wanted,
                                      text_.empty() ? "nothing" : in_quotes(text_)));
}

}  // namespace rackcast
