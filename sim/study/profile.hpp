// Profiles: the fitted parameters that `fit` writes and a scenario's `profile` names.
#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

inline constexpr int profile_format = 2;

/// Has any of the sections `kernels`, `comm`, `engines` and `cluster`.
Value load_profile(const std::string& path);

std::string_view rackcast_version();

}  // namespace rackcast
