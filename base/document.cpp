#include "base/document.hpp"

#include <algorithm>

#include "base/io/files.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_document_bytes = 32'000'000;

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

}  // namespace rackcast
