// What fitting one kind of measurement gives.
#pragma once

#include <vector>

#include "base/value.hpp"

namespace rackcast {

template <typename Errors>
struct FittedSection {
  Value section;               ///< Of the profile's file.
  std::vector<Errors> errors;  ///< The section's `summary` describes them.
};

}  // namespace rackcast
