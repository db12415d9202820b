#include "base/io/encoding.hpp"

#include <unicode/unistr.h>

namespace rackcast {

std::string valid_utf8(std::string_view text) {
  std::string valid;
  return icu::UnicodeString::fromUTF8(text).toUTF8String(valid);
}

}  // namespace rackcast
