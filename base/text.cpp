#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/find_iterator.hpp>
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <numeric>

namespace rackcast {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The length of the blank, no-break space or stray byte-order mark at one end of `text`.
template <typename EndsWith>
std::size_t padding_length(char end, const EndsWith& has) {
  if (static_cast<signed char>(end) >= 0) return is_blank(end) ? 1 : 0;
  for (const std::string_view mark : {"\u00A0", "\u202F", "\u200B", "\uFEFF"}) {
    if (has(mark)) return mark.size();
  }
  return 0;
}

std::optional<double> suffix_factor(std::string_view suffix) {
  constexpr std::array<std::pair<std::string_view, double>, 6> factors{
      {{"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"Ki", 1024}, {"ki", 1024}, {"Mi", 1024 * 1024}}};
  for (const auto& [name, factor] : factors) {
    if (suffix == name) return factor;
  }
  return std::nullopt;
}

template <typename Predicate>
std::vector<std::string_view> split_where(std::string_view text, const Predicate& is_separator) {
  if (text.empty()) return {text};
  std::vector<std::string_view> parts;
  for (auto part = boost::make_split_iterator(text, boost::token_finder(is_separator)); !part.eof();
       ++part)
    parts.emplace_back(part->begin(), part->end());
  return parts;
}

/// Edits, counting a swap of neighbours as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = above;
    above = row;
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty()) {
    const auto length = padding_length(text.front(), [&](auto m) { return text.starts_with(m); });
    if (length == 0) break;
    text.remove_prefix(length);
  }
  while (!text.empty()) {
    const auto length = padding_length(text.back(), [&](auto m) { return text.ends_with(m); });
    if (length == 0) break;
    text.remove_suffix(length);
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
    return static_cast<signed char>(c) >= 0 && !is_ascii_digit(c) && (c < 'a' || c > 'z');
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
  shown.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t plain = at;
    while (at < text.size() && text[at] >= ' ' && text[at] <= '~') ++at;
    shown += text.substr(plain, at - plain);
    if (at == text.size()) break;
    const auto byte = [&](std::size_t ahead) -> unsigned {
      return at + ahead < text.size() ? static_cast<unsigned char>(text[at + ahead]) : 0;
    };
    unsigned code = byte(0);
    std::size_t length = 1;
    if (code == 0xC2 && byte(1) >= 0x80) {
      code = byte(1);
      length = 2;
    } else if (code == 0xE2) {
      code = 0x2000 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F);
      length = 3;
    }
    const bool is_control =
        length == 1   ? code < 0x20 || code == 0x7F
        : length == 2 ? code < 0xA0
                      : (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (!is_control || kept.find(text[at]) != std::string_view::npos) {
      shown += text[at];
      continue;
    }
    // As JSON and YAML write it, so that their strings stay the same strings.
    shown += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", code);
    at += length - 1;
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 80;
  if (text.size() <= longest) return fmt::format("'{}'", text);
  std::size_t end = longest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not inside a UTF-8 sequence.
  return fmt::format("'{}...'", text.substr(0, end));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  return split_where(text, [separator](char c) { return c == separator; });
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words = split_where(text, is_blank);
  std::erase(words, std::string_view());
  return words;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return boost::join(boost::make_iterator_range(parts.data(), parts.data() + parts.size()),
                     separator);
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
  std::size_t least = std::clamp<std::size_t>(folded.size() / 3, 1, 3) + 1;
  std::vector<std::string> nearest;
  for (const std::string_view name : names) {
    const std::size_t distance =
        edit_distance(folded, folded_name(name.substr(0, longest_compared)));
    if (distance < least) nearest.clear();
    if (distance < least || (distance == least && !nearest.empty())) {
      least = distance;
      nearest.push_back(in_quotes(name));
    }
  }
  if (!nearest.empty()) return "did you mean " + join(nearest, " or ") + "?";
  return "use one of: " + join(std::vector<std::string>(names.begin(), names.end()), ", ");
}

}  // namespace rackcast
