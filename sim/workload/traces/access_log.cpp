// A plain-text log whose lines hold name=value pairs: nginx's or Envoy's access log with token
// counts added, or logfmt.
#include <re2/re2.h>

#include <map>

#include "base/text.hpp"
#include "sim/workload/traces/formats.hpp"

namespace rackcast::traces {
namespace {

/// The time in brackets, the request in quotes and the status, as both proxies begin a line.
const RE2& line_start() {
  static const RE2 pattern(R"re([^\["=]*\[([^\]]+)\] +"([^"]*)" +(\d+))re");
  return pattern;
}

/// The next word, whose quoted parts may hold blanks.
std::string_view take_word(std::string_view& rest) {
  bool quoted = false;
  std::size_t end = 0;
  for (; end < rest.size() && (quoted || (rest[end] != ' ' && rest[end] != '\t')); ++end) {
    if (rest[end] == '"') quoted = !quoted;
    if (rest[end] == '\\') ++end;
  }
  const std::string_view word = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return word;
}

}  // namespace

bool is_access_log(std::string_view start) {
  static const RE2 pairs(R"([^,;]*[\w.]+=\S+[ \t]+[\w.]+=\S)");
  constexpr int most_title_lines = 5;
  int lines = 0;
  for (const std::string_view line : split(start.substr(0, 4096), '\n')) {
    if (trim(line).empty() || trim(line).starts_with('#') || ++lines > most_title_lines) continue;
    re2::StringPiece text(line);
    if (RE2::Consume(&text, line_start()) &&
        line.substr(0, line.find('[')).find_first_of(",;\t") == std::string_view::npos)
      return true;
    if (lines == 1 && line.find("tokens=") != std::string_view::npos && RE2::Consume(&text, pairs))
      return true;
  }
  return false;
}

void read_access_log(LogFile& file, Collector& collector) {
  constexpr std::size_t most_names = 10'000;
  collector.note_format("access log");
  const Column time{"[time]", Field::arrival, Trait::surely_a_time};
  const Column route{"\"request\"", Field::route};
  const Column status{"status", Field::status};
  const Column leading_time{"the line's start", Field::arrival, Trait::mostly_duration, 50'000};
  std::map<std::string, std::optional<Column>, std::less<>> columns;
  Record record;
  bool has_tokens = false;
  for (std::string_view line; file.lines.next(line);) {
    line = trim(line);
    if (line.empty() || line.starts_with('#') || is_code_fence(line)) continue;
    if (columns.size() > most_names) columns.clear();
    record.start(file.path, file.lines.line_number());
    re2::StringPiece rest(line);
    std::array<re2::StringPiece, 3> parts;
    if (RE2::Consume(&rest, line_start(), parts.data(), &parts[1], &parts[2])) {
      record.offer(time, parts[0]);
      record.offer(route, parts[1]);
      record.offer(status, parts[2]);
      line = rest;
    } else if (line[0] >= '0' && line[0] <= '9') {
      static const RE2 stamp(R"((\S+(?: \d\d:\S+)?))");
      if (RE2::Consume(&rest, stamp, parts.data())) record.offer(leading_time, parts[0]);
    }
    while (!line.empty()) {
      const std::string_view word = take_word(line);
      const std::size_t equals = word.find('=');
      if (equals == std::string_view::npos || word.starts_with('"')) continue;
      const std::string_view name = word.substr(0, equals);
      auto known = columns.find(name);
      if (known == columns.end())
        known = columns.emplace(name, collector.columns.match(name)).first;
      std::string_view value = word.substr(equals + 1);
      if (value.ends_with(',')) value.remove_suffix(1);
      if (value.size() > 1 && value.starts_with('"')) value = value.substr(1, value.size() - 2);
      if (known->second) record.offer(*known->second, value);
    }
    has_tokens = has_tokens || record.mentions_tokens();
    collector.add(record);
  }
  if (!has_tokens && collector.trace.reading.files == 1)
    throw InputError({file.path},
                     "is an access log without token counts; log them as prompt_tokens=N "
                     "completion_tokens=N, or name yours with workload.columns");
}

}  // namespace rackcast::traces
