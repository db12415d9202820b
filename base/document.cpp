#include "base/document.hpp"

#include <re2/re2.h>

#include "base/io/files.hpp"
#include "base/text.hpp"

namespace rackcast {

Value load_document(const std::string& path) {
  constexpr std::size_t most_bytes = 32'000'000;
  static const RE2 code_fence("(?m)^```.*");
  // Text copied from a page brings no-break spaces and code fences. Lines keep their numbers.
  std::string text = replace_all(read_text(path, most_bytes), "\u00A0", " ");
  RE2::GlobalReplace(&text, code_fence, "");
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
