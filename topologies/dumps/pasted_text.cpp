#include "topologies/dumps/pasted_text.hpp"

#include <re2/re2.h>

#include "base/text.hpp"

namespace rackcast {

std::string unpasted(std::string_view text) {
  static const RE2 terminal_code(R"(\x1b|\[[0-9;]*m)");
  std::string plain = replace_all(text, "\u00A0", " ");
  RE2::GlobalReplace(&plain, terminal_code, "");
  return plain;
}

}  // namespace rackcast
