// Bytes as UTF-8, through ICU.
#pragma once

#include <string>
#include <string_view>

namespace rackcast {

/// With U+FFFD in place of whatever is not UTF-8, as in an argument or a file's name.
std::string valid_utf8(std::string_view text);

}  // namespace rackcast
