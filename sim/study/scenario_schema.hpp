// A scenario's top-level keys, and the JSON Schema that is assembled from each module's settings.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rackcast {

std::span<const std::string_view> scenario_keys();
/// As JSON, with about one line for each key.
std::string scenario_schema();

}  // namespace rackcast
