// A user's profile as a plan uses it, and where each of its parts applies.
#pragma once

#include <memory>
#include <string>

#include "base/value.hpp"

namespace rackcast {

class CommCalibration;
struct System;

struct Profile {
  /// `content` has any of the sections `kernels`, `comm`, `engines` and `cluster`.
  explicit Profile(Value content);

  Value document;
  std::shared_ptr<const CommCalibration> comm;  ///< Null without that section.
};

/// Why no part of the system's profile applies to it. Empty where one does, or it has none.
std::string profile_misfit(const System& system);

}  // namespace rackcast
