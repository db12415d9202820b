// A Value as JSON, through nlohmann, and as YAML, through yaml-cpp.
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/document.hpp"
#include "base/io/encoding.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

using Json = nlohmann::ordered_json;

/// Enough to keep any figure, and few enough to hide the last bits' noise (0.1 + 0.2).
constexpr int written_digits = 15;

Json json_number(double number) {
  const auto is_whole = [&] { return std::abs(number) < 1e18 && number == std::floor(number); };
  if (!is_whole()) number = to_digits(number, written_digits);
  return is_whole() ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

Json json_of(const Value& value) {
  if (value.is_finite_number()) return json_number(value.as_number(-HUGE_VAL, HUGE_VAL));
  if (value.is_null() || value.is_number()) return nullptr;
  if (value.is_text()) return value.as_text();
  if (value.is_list()) {
    Json::array_t items;
    items.reserve(value.items().size());
    for (const Value& item : value.items()) items.push_back(json_of(item));
    return items;
  }
  if (!value.is_map()) return value.as_bool();
  // The keys differ already, and its own emplace would compare each with all before it.
  Json::object_t entries;
  entries.reserve(value.entries().size());
  for (const auto& [key, part] : value.entries()) entries.emplace_back(key, json_of(part));
  return entries;
}

/// The emitter knows no types, so it would leave bare the text that YAML takes for another kind.
void emit_text(const std::string& text, YAML::Emitter& out) {
  const std::string word = lower_case(text);
  const auto reserved = {"null", "true", "false", "yes", "no", "on", "off"};
  const bool is_plain =
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789 _-./+()") == std::string::npos &&
      word.find_first_of(" -.+") != 0 && std::ranges::find(reserved, word) == reserved.end() &&
      (word.find_first_of("0123456789") != 0 ||
       word.find_first_not_of("0123456789abcdefox_-.+") != std::string::npos);
  out << (is_plain ? YAML::Auto : YAML::DoubleQuoted) << valid_utf8(text);
}

bool is_scalar(const Value& value) { return !value.is_list() && !value.is_map(); }

/// Any list of scalars, and a map of a few short ones, stand on one line.
bool is_one_line(const Value& value, bool is_root) {
  constexpr std::size_t longest_map = 80;
  if (value.is_list()) return std::ranges::all_of(value.items(), is_scalar);
  std::size_t length = 0;
  for (const auto& [key, part] : value.entries()) {
    if (is_root || !is_scalar(part)) return false;
    length += key.size() + (part.is_null() ? 0 : part.as_text().size()) + sizeof ": ,";
  }
  return length <= longest_map;
}

void emit(const Value& value, bool is_root, YAML::Emitter& out) {
  if (value.is_text()) return emit_text(value.as_text(), out);
  if (!is_scalar(value) && is_one_line(value, is_root)) out << YAML::Flow;
  if (value.is_list()) {
    out << YAML::BeginSeq;
    for (const Value& item : value.items()) emit(item, false, out);
    out << YAML::EndSeq;
  } else if (value.is_map()) {
    out << YAML::BeginMap;
    for (const auto& [key, part] : value.entries()) {
      emit_text(key, out);
      emit(part, false, out);
    }
    out << YAML::EndMap;
  } else if (value.is_finite_number()) {
    out << number_text(value.as_number(-HUGE_VAL, HUGE_VAL), written_digits);
  } else if (value.kind() == Value::Kind::boolean) {
    out << value.as_bool();
  } else {
    out << YAML::LowerNull << YAML::Null;
  }
}

}  // namespace

// Both libraries leave in the marks that reorder or break a line, which `printable` escapes.
std::string to_yaml(const Value& value) {
  YAML::Emitter out;
  emit(value, true, out);
  return printable({out.c_str(), out.size()}, "\n") + "\n";
}

std::string to_json(const Value& value, bool indent) {
  return printable(json_of(value).dump(indent ? 2 : -1, ' ', false, Json::error_handler_t::replace),
                   "\n") +
         "\n";
}

}  // namespace rackcast
