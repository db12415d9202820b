// A scenario's top-level keys, and the JSON Schema that is assembled from each module's settings.
#pragma once

#include <span>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

std::span<const std::string_view> scenario_keys();
Value scenario_schema();

}  // namespace rackcast
