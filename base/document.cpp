#include "base/document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_document_bytes = 32'000'000;
constexpr std::size_t yaml_line_width = 100;
/// Enough to keep any figure, and few enough to hide the last bits' noise (0.1 + 0.2).
constexpr int written_digits = 15;

/// Text copied from a page brings no-break spaces and code fences. Lines keep their numbers.
std::string without_paste_marks(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    clean += is_code_fence(text) ? "\n" : replace_all(text.substr(0, length), "\u00A0", " ");
    text.remove_prefix(length);
  }
  return clean;
}

std::string json_string(std::string_view text) {
  // Arguments and file names may hold any bytes.
  if (!is_utf8(text)) return json_string(from_windows_1252(text));
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + printable(escaped) + '"';
}

std::string json_scalar(const Value& value) {
  if (value.is_null()) return "null";
  if (value.is_text()) return json_string(value.as_text());
  if (!value.is_number()) return value.as_bool() ? "true" : "false";
  const auto number = parse_number(value.as_text());
  return number ? number_text(*number, written_digits) : "null";
}

bool is_container(const Value& value) { return value.is_list() || value.is_map(); }

bool holds_only_scalars(const Value& value) {
  if (value.is_list()) return std::ranges::none_of(value.items(), is_container);
  return std::ranges::none_of(value.entries(), is_container, &Value::Entry::value);
}

void write_json(const Value& value, bool indent, std::size_t depth, std::string& out) {
  if (!is_container(value)) {
    out += json_scalar(value);
    return;
  }
  const std::size_t size = value.is_map() ? value.entries().size() : value.items().size();
  const bool broken = indent && size > 0 && (value.is_map() || !holds_only_scalars(value));
  out += value.is_map() ? '{' : '[';
  for (std::size_t index = 0; index < size; ++index) {
    if (index > 0) out += indent && !broken ? ", " : ",";
    if (broken) out.append("\n").append(2 * depth + 2, ' ');
    if (value.is_map()) out += json_string(value.entries()[index].key) + (indent ? ": " : ":");
    const Value& part = value.is_map() ? value.entries()[index].value : value.items()[index];
    write_json(part, indent, depth + 1, out);
  }
  if (broken) out.append("\n").append(2 * depth, ' ');
  out += value.is_map() ? '}' : ']';
}

/// Unquoted only where every YAML reader takes it for this same text.
std::string yaml_string(const std::string& text) {
  const auto is_safe = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view(" _-./+()").find(c) != std::string_view::npos;
  };
  const auto is_other_kind = [&] {
    const std::string word = lower_case(text);
    const auto reserved = {"null", "true", "false", "yes", "no", "on", "off"};
    const bool number_like = std::isdigit(static_cast<unsigned char>(word[0])) != 0 &&
                             word.find_first_not_of("0123456789abcdefox_-.+") == std::string::npos;
    return number_like || std::ranges::find(reserved, word) != reserved.end();
  };
  const bool plain = !text.empty() && std::ranges::all_of(text, is_safe) && text.back() != ' ' &&
                     std::string_view(" -.+").find(text[0]) == std::string_view::npos &&
                     !is_other_kind();
  return plain ? text : json_string(text);
}

std::string yaml_scalar(const Value& value) {
  return value.is_text() ? yaml_string(value.as_text()) : json_scalar(value);
}

/// A scalar, a list of scalars or a short map of them, on one line.
std::optional<std::string> yaml_inline(const Value& value, std::size_t column) {
  if (!is_container(value)) return yaml_scalar(value);
  if (!holds_only_scalars(value)) return std::nullopt;
  std::vector<std::string> parts;
  if (value.is_list()) {
    for (const Value& item : value.items()) parts.push_back(yaml_scalar(item));
    return "[" + join(parts, ", ") + "]";
  }
  for (const auto& [key, part] : value.entries()) {
    parts.push_back(yaml_string(key) + ": " + yaml_scalar(part));
  }
  const std::string line = "{" + join(parts, ", ") + "}";
  const bool fits = column > 0 && column + line.size() <= yaml_line_width;
  return fits || parts.empty() ? std::optional(line) : std::nullopt;
}

/// Continues the current line, which has reached column `indent`.
void write_yaml(const Value& value, std::size_t indent, std::string& out) {
  if (const auto line = yaml_inline(value, indent)) {
    out += *line + "\n";
  } else if (value.is_list()) {
    for (const Value& item : value.items()) {
      if (&item != value.items().data()) out.append(indent, ' ');
      out += "- ";
      write_yaml(item, indent + 2, out);
    }
  } else {
    for (const auto& entry : value.entries()) {
      if (&entry != value.entries().data()) out.append(indent, ' ');
      const std::string key = yaml_string(entry.key);
      if (const auto part = yaml_inline(entry.value, indent + key.size() + 2)) {
        out += key + ": " + *part + "\n";
      } else {
        out.append(key).append(":\n").append(indent + 2, ' ');
        write_yaml(entry.value, indent + 2, out);
      }
    }
  }
}

}  // namespace

Value load_document(const std::string& path) {
  const std::string text = without_paste_marks(read_text(path, most_document_bytes));
  if (trim(text).empty()) throw InputError({path, 0, ""}, "the file is empty");
  const bool named_json = lower_case(path).ends_with(".json");
  if (named_json || trim(text).starts_with('{')) {
    try {
      return parse_json(text, path);
    } catch (const InputError&) {
      if (named_json) throw;  // Any other file may be YAML in flow style.
    }
  }
  return parse_yaml(text, path);
}

std::string to_yaml(const Value& value) {
  std::string out;
  write_yaml(value, 0, out);
  return out;
}

std::string to_json(const Value& value, bool indent) {
  std::string out;
  write_json(value, indent, 0, out);
  return out + "\n";
}

}  // namespace rackcast
