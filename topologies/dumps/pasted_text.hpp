// Undoes what copying a tool's output from a terminal or a web page does to it.
#pragma once

#include <string>
#include <string_view>

namespace rackcast {

/// Drops colour and underline codes, with or without their escape byte, and turns no-break spaces
/// into spaces.
std::string unpasted(std::string_view text);

}  // namespace rackcast
