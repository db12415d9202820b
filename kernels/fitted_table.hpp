// What is fitted from one op's rows on one GPU, engine and type, and its one-line form in a
// profile.
#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "kernels/ops.hpp"

namespace rackcast::kernels {

/// The version of a profile's `kernels` section. It also fixes what each op's axes mean.
inline constexpr int kernel_format = 1;

struct TableKey {
  Op op = Op::gemm;
  std::string gpu;  ///< As `key_name` gives it, like the engine.
  std::string engine;
  Precision dtype = Precision::bf16;
  Precision kv = Precision::bf16;
  int variant = 0;

  auto operator<=>(const TableKey&) const = default;
};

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
/// These throw std::invalid_argument on a damaged record. The second reads only the key and the
/// architecture.
Op op_of_record(std::string_view record);
FittedTable read_record_head(std::string_view record);
FittedTable read_record(std::string_view record);

}  // namespace rackcast::kernels
