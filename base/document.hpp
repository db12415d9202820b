// Strict reading and deterministic writing of YAML and JSON.
#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

/// Refuses duplicate keys and documents past the limits on depth and size. `file` names the text
/// in errors and in each value's place.
Value parse_yaml(std::string_view text, const std::string& file);
/// Also takes the bare NaN and Infinity that Python writes; they read as null.
Value parse_json(std::string_view text, const std::string& file, int first_line = 1);
/// For the built-in profiles, which every run reads. It is quicker, and its values have no places.
Value parse_built_in_json(std::string_view text);
/// Without comments and trailing commas, with null for NaN and Infinity, and with whole numbers
/// too long for 64 bits as strings. Lines keep their numbers.
std::string as_strict_json(std::string_view text);
/// Reads a YAML or JSON file.
Value load_document(const std::string& path);

/// Both end with a newline. Whole numbers have no fraction and non-finite ones are null.
std::string to_yaml(const Value& value);
std::string to_json(const Value& value, bool indent = true);

}  // namespace rackcast
