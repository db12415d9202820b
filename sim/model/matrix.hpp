// A weight matrix as one GPU holds it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "sim/model/precisions.hpp"

namespace rackcast {

/// [k, n], fused as engines fuse it (qkv, gate_up).
struct Matrix {
  /// A block's `output` is the matrix whose partial sums the tensor-parallel ranks add up. A
  /// `batched` one stands for a product for each group of heads, each with its own input.
  enum class Role : std::uint8_t { input, batched, output, router, head };

  std::string_view name;  ///< For reports: "qkv", "out", "gate_up", "down", ...
  std::int64_t n = 0;
  std::int64_t k = 0;
  Precision precision = Precision::bf16;
  Role role = Role::input;
  /// Outputs whose weights the engine copies from others, so that they are no parameters.
  std::int64_t copied_outputs = 0;
  Bytes value_bytes = bytes_per_value(precision);
  int group = 0;  ///< Inputs that share a scale; 0 for all. Blocks of fp8 span as many outputs.

  Bytes bytes() const { return value_bytes * static_cast<double>(n * k); }
};

/// The largest share of a size that is split `ways` ways, and so 1 where it is smaller than that.
constexpr std::int64_t share_of(std::int64_t total, int ways) {
  return ceil_div<std::int64_t>(total, ways);
}

/// With the scales that the checkpoint's quantiser stores beside the weights.
inline std::vector<Matrix> as_stored(std::vector<Matrix> matrices, const Precisions& precisions) {
  for (Matrix& matrix : matrices) {
    matrix.value_bytes = precisions.value_bytes(matrix.precision);
    matrix.group = precisions.group_of(matrix.precision);
  }
  return matrices;
}

inline Bytes bytes_of(std::span<const Matrix> matrices) {
  Bytes total;
  for (const Matrix& matrix : matrices) total += matrix.bytes();
  return total;
}

}  // namespace rackcast
