// The fitted tables of the profiles that are built into the program.
#pragma once

#include <span>
#include <string_view>

#include "kernels/fitted_table.hpp"

namespace rackcast {

EmbeddedFolder kernel_profiles();

namespace kernels {

/// The records of `op` in `profile`, an element of `kernel_profiles()` that is parsed when it is
/// first needed.
std::span<const std::string_view> shipped_records(const EmbeddedFile& profile, Op op);

}  // namespace kernels
}  // namespace rackcast
