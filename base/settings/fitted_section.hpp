// What fitting one kind of measurement gives.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/value.hpp"

namespace rackcast {

/// What a profile does to one part of the model.
struct ProfileEffect {
  enum class Basis : std::uint8_t { measured, rescaled, shipped };
  std::string part;
  Basis basis = Basis::shipped;
  double change = 0;  ///< Of the part's time, where it moves most: 0.2 is 20% slower.
  std::string where;  ///< That place, or what else there is to know.
};

/// A row that no fit has seen.
struct LeftOutRow {
  Place place;
  std::string reason;
};

template <typename Errors>
struct FittedSection {
  Value section;               ///< Of the profile's file.
  std::vector<Errors> errors;  ///< The section's `summary` describes them.
  std::vector<ProfileEffect> effects;
  std::vector<LeftOutRow> left_out;
};

/// Where a fit starts. The shipped profiles are made from the priors.
enum class FitStart : std::uint8_t { shipped, priors };

}  // namespace rackcast
