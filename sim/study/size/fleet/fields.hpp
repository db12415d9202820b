// A fleet's part of the document that `size --format json` prints.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// A map with `launch` and `router`.
Value describe(const Launch& launch);
void add_fleet_fields(const SizedCandidate& sized, Value& fields);

}  // namespace rackcast
