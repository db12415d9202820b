#include "topologies/dumps/pasted_text.hpp"

namespace rackcast {

std::string unpasted(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\x1b') continue;
    if (text[at] == '[') {
      const std::size_t end = text.find_first_not_of("0123456789;", at + 1);
      if (end != std::string::npos && text[end] == 'm') {
        at = end;
        continue;
      }
    }
    const bool hard_space = text.compare(at, 2, "\xc2\xa0") == 0;
    plain += hard_space ? ' ' : text[at];
    if (hard_space) ++at;
  }
  return plain;
}

}  // namespace rackcast
