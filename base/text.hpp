// Small text helpers shared by the readers and the reports.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> split_words(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator);
/// A finite number such as "12.5", "1e6", "1_000" or "128k"; nothing for anything else.
/// k and K are 1,000 and M is 1,000,000; Ki and Mi are 1,024 and its square.
std::optional<double> parse_number(std::string_view text);
/// Lower case, letters and digits only: "Input Tokens" and "input_tokens" give the same.
std::string folded_name(std::string_view name);
/// Whether a cell is empty, or holds what R, pandas, a database or Excel writes for no value.
bool is_missing_value(std::string_view cell);
/// Whether the line is a Markdown fence, left in a file that was pasted from a page or a chat.
bool is_code_fence(std::string_view line);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// With each control character but those in `kept` written as an escape, so that a terminal shows
/// it instead of obeying it. The marks that reorder or break a line count as such.
std::string printable(std::string_view text, std::string_view kept = {});
/// In quotes and cut to a length that suits a message.
std::string in_quotes(std::string_view text);
/// The shortest text that reads back the same at `digits` significant digits; no exponent for
/// whole numbers.
std::string number_text(double number, int digits = 10);
/// What that text reads back as.
double to_digits(double number, int digits);
/// 1234567 gives "1,234,567".
std::string with_commas(double number);
/// "1 node", "2.5 nodes", "1,200 nodes".
std::string counted(double count, std::string_view noun);
/// "did you mean 'x'?" where one name is near, else "use one of: a, b, c".
std::string suggest(std::string_view given, std::span<const std::string_view> names);

}  // namespace rackcast
