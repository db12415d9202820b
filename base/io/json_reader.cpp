// JSON into a Value, from nlohmann's events.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/document.hpp"
#include "base/io/document_builder.hpp"

namespace rackcast {
namespace {

struct JsonEvents {
  DocumentBuilder builder;
  std::istringstream text;
  int lines_counted = 0;
  std::size_t bytes_counted = 0;

  /// The events do not report their line, so it is found from what the parser has consumed.
  int line() {
    const std::size_t consumed = text.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; bytes_counted < consumed; ++bytes_counted)
      lines_counted += text.view()[bytes_counted] == '\n' ? 1 : 0;
    return lines_counted;
  }
  bool add(Value value) {
    builder.add(std::move(value), line());
    return true;
  }
  bool null() { return add(Value()); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  // The spelling keeps all 64 bits of an identifier.
  bool number_unsigned(std::uint64_t number) {
    return add(Value::from_plain(std::to_string(number)));
  }
  bool number_float(double number, const std::string&) { return add(number); }
  bool string(std::string& words) { return add(words); }
  bool binary(nlohmann::json::binary_t&) { return null(); }
  bool key(std::string& name) {
    builder.key(name, line());
    return true;
  }
  bool open(Value::Kind kind) {
    builder.open(kind, line());
    return true;
  }
  bool start_object(std::size_t) { return open(Value::Kind::map); }
  bool start_array(std::size_t) { return open(Value::Kind::list); }
  bool end_object() {
    builder.close();
    return true;
  }
  bool end_array() { return end_object(); }
  bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    constexpr std::size_t longest_cause = 160;
    const std::string_view message = error.what();
    const std::size_t dash = message.find(" - ");
    const std::size_t start = dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2;
    builder.fail(line(), "not valid JSON: " + std::string(message.substr(start, longest_cause)));
  }
};

std::size_t end_of_json_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

/// The end of the string, comment or number at `at`, or else of that one character.
std::size_t end_of_token(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with('"')) return end_of_json_string(text, at);
  if (rest.starts_with("//")) return std::min(text.find('\n', at), text.size());
  if (rest.starts_with("/*")) return std::min(text.find("*/", at + 2), text.size() - 2) + 2;
  return std::clamp(text.find_first_not_of("0123456789.eE+-", at), at + 1, text.size());
}

Value value_of_json(const nlohmann::ordered_json& json) {
  if (json.is_array()) return Value::list_of(json, value_of_json);
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_null()) return {};
  std::vector<Value::Entry> entries;
  entries.reserve(json.size());
  for (const auto& [key, value] : json.get_ref<const nlohmann::ordered_json::object_t&>())
    entries.push_back({key, value_of_json(value)});
  return Value::from_entries(std::move(entries));
}

}  // namespace

Value parse_built_in_json(std::string_view text) {
  return value_of_json(nlohmann::ordered_json::parse(text));
}

std::string as_strict_json(std::string_view text) {
  constexpr std::size_t digits_of_any_int64 = 18;
  std::string strict;
  strict.reserve(text.size());
  std::size_t at = 0;
  const auto skip = [&](std::string_view word) {
    const bool found = text.substr(at).starts_with(word);
    if (found) at += word.size();
    return found;
  };
  while (at < text.size()) {
    if (skip("NaN") || skip("Infinity") || skip("-Infinity")) {
      strict += "null";
      continue;
    }
    const std::string_view token = text.substr(at, end_of_token(text, at) - at);
    at += token.size();
    if (token == "]" || token == "}") {
      const std::size_t last = strict.find_last_not_of(" \t\r\n");
      if (last != std::string::npos && strict[last] == ',') strict[last] = ' ';
    }
    if (token.starts_with("//") || token.starts_with("/*")) {
      strict.append(std::ranges::count(token, '\n'), '\n').push_back(' ');
    } else if (token.size() > digits_of_any_int64 &&
               token.find_first_not_of("-0123456789") == std::string_view::npos) {
      strict.append("\"").append(token).append("\"");
    } else {
      strict += token;
    }
  }
  return strict;
}

Value parse_json(std::string_view text, const std::string& file, int first_line) {
  JsonEvents events{DocumentBuilder(file), std::istringstream(as_strict_json(text)), first_line};
  nlohmann::json::sax_parse(events.text, &events);
  return events.builder.take();
}

}  // namespace rackcast
