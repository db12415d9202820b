// What is fitted from one op's rows on one GPU, engine and type, and its one-line form in a
// profile.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/presets.hpp"
#include "kernels/op.hpp"

namespace rackcast {
EmbeddedFolder kernel_profiles();
}

namespace rackcast::kernels {

/// The version of a profile's `kernels` section. It also fixes what each op's axes mean.
inline constexpr int kernel_format = 1;

/// In lower case, with anything that could end a record's field replaced.
std::string key_name(std::string_view name);

struct FittedTable {
  TableKey key;
  std::string architecture;
  /// The rates that the fit assumed, to tell when a chip has since been overridden.
  std::string datasheet;
  Parameters parameters;
  Correction correction;
};

std::string datasheet_of(const Chip& chip, Precision dtype);

/// `name=value` fields that start with the op and end with the packed correction.
std::string write_record(const FittedTable& table);
/// These throw std::invalid_argument on a damaged record. The first reads only the key and the
/// architecture.
FittedTable read_record_head(std::string_view record);
FittedTable read_record(std::string_view record);

/// The records of `op` in `profile`, an element of `kernel_profiles()` that is parsed when it is
/// first needed.
std::span<const std::string_view> shipped_records(const EmbeddedFile& profile, const Op& op);

}  // namespace rackcast::kernels
