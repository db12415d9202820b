#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

namespace rackcast {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_ascii_byte(char c) { return static_cast<signed char>(c) >= 0; }
bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::optional<double> suffix_factor(std::string_view suffix) {
  if (suffix == "k" || suffix == "K") return 1e3;
  if (suffix == "M") return 1e6;
  if (suffix == "Ki" || suffix == "ki") return 1024;
  if (suffix == "Mi") return 1024 * 1024;
  return std::nullopt;
}

/// Edits, counting a swap of neighbours as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    edits[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t changed = edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, changed});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    if (text.empty() || (is_ascii_byte(text.front()) && is_ascii_byte(text.back()))) break;
    // No-break spaces, spaces without width and stray byte-order marks.
    for (const std::string_view mark : {"\u00A0", "\u202F", "\u200B", "\uFEFF"}) {
      if (text.starts_with(mark)) text.remove_prefix(mark.size());
      if (text.ends_with(mark)) text.remove_suffix(mark.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

std::string folded_name(std::string_view name) {
  std::string result = lower_case(name);
  std::erase_if(result, [](char c) {
    return is_ascii_byte(c) && !is_ascii_digit(c) && (c < 'a' || c > 'z');
  });
  return result;
}

bool is_missing_value(std::string_view cell) {
  constexpr std::size_t longest_word = 4;
  if (cell.empty()) return true;
  if (cell.size() > longest_word || is_ascii_digit(cell[0])) return false;
  const auto words = {"na", "n/a", "#n/a", "null", "none", "-"};
  return std::ranges::find(words, lower_case(cell)) != words.end();
}

bool is_code_fence(std::string_view line) { return line.starts_with("```"); }

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  return boost::replace_all_copy(std::string(text), from, to);
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  const char* copied = text.data();
  const char* const end = copied + text.size();
  for (const char* at = copied; at != end; ++at) {
    const char* next = at;
    const auto code = boost::locale::utf::utf_traits<char>::decode(next, end);
    const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0) ||
                            (code >= 0x2028 && code <= 0x202E) ||
                            (code >= 0x2066 && code <= 0x2069);
    if (!is_control || kept.find(*at) != std::string_view::npos) continue;
    // As JSON and YAML write it, so that their strings stay the same strings.
    shown.append(copied, at).append(code == '\n' ? "\\n" : fmt::format("\\u{:04x}", code));
    copied = next;
  }
  return shown.append(copied, end);
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 80;
  if (text.size() <= longest) return fmt::format("'{}'", text);
  std::size_t end = longest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not inside a UTF-8 sequence.
  return fmt::format("'{}...'", text.substr(0, end));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  boost::split(parts, text, [separator](char c) { return c == separator; });
  return parts;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  boost::split(words, text, is_blank);
  std::erase(words, std::string_view());
  return words;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return boost::join(boost::make_iterator_range(parts.begin(), parts.end()),
                     std::string(separator));
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  const std::string_view rest = text.substr(end - text.data());
  if (rest.empty()) return number;
  if (rest.size() > 1 && rest[0] == '_' && is_ascii_digit(rest[1])) {
    std::string joined(text);
    std::erase(joined, '_');
    return parse_number(joined);
  }
  const auto factor = suffix_factor(trim(rest));
  if (!factor || !std::isfinite(number * *factor)) return std::nullopt;
  // 1.1k is 1100 exactly, which the product of two doubles is not.
  const double product = number * *factor;
  return std::abs(product - std::round(product)) < 1e-6 ? std::round(product) : product;
}

std::string number_text(double number, int digits) {
  constexpr double largest_whole = 1e18;
  if (number == 0) return "0";
  const auto is_whole = [](double x) { return std::abs(x) < largest_whole && x == std::floor(x); };
  if (is_whole(number)) return std::to_string(static_cast<std::int64_t>(number));
  constexpr int round_trip_digits = 17;
  if (digits >= round_trip_digits) return fmt::format("{}", number);
  std::string text = fmt::format("{:.{}g}", number, digits);
  if (text.find("e+") == std::string::npos) return text;
  const double rounded = parse_number(text).value_or(number);
  return is_whole(rounded) ? number_text(rounded) : text;
}

double to_digits(double number, int digits) {
  return parse_number(number_text(number, digits)).value_or(number);
}

std::string with_commas(double number) {
  std::string text = fmt::format("{:.0f}", std::round(number) + 0.0);
  if (!std::isfinite(number)) return text;
  const std::size_t first = text.starts_with('-') ? 1 : 0;
  for (std::size_t at = text.size(); at > first + 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string counted(double count, std::string_view noun) {
  const std::string amount = std::abs(count) >= 99.95 ? with_commas(count) : number_text(count, 3);
  return fmt::format("{} {}{}", amount, noun, count == 1 ? "" : "s");
}

std::string suggest(std::string_view given, std::span<const std::string_view> names) {
  constexpr std::size_t longest_compared = 64;
  const std::string folded = folded_name(given.substr(0, longest_compared));
  std::map<std::size_t, std::vector<std::string>> by_distance;
  for (const std::string_view name : names) {
    const std::string other = folded_name(name.substr(0, longest_compared));
    by_distance[edit_distance(folded, other)].push_back(in_quotes(name));
  }
  const auto nearest = by_distance.begin();
  if (!names.empty() && nearest->first <= std::clamp<std::size_t>(folded.size() / 3, 1, 3))
    return "did you mean " + join(nearest->second, " or ") + "?";
  return "use one of: " + join(std::vector<std::string>(names.begin(), names.end()), ", ");
}

}  // namespace rackcast
