// The fitted tables of the profiles that are built into the program.
#pragma once

#include <span>
#include <string>

#include "kernels/fitted_table.hpp"

namespace rackcast {

EmbeddedFolder kernel_profiles();

namespace kernels {

struct ShippedTable {
  std::string record;
  FittedTable head;  ///< Only its key and architecture are read.
};

/// `profile` is an element of `kernel_profiles()`. It is parsed when it is first needed.
std::span<const ShippedTable> shipped_tables(const EmbeddedFile& profile);

}  // namespace kernels
}  // namespace rackcast
