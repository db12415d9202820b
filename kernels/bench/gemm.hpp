// A benchmarked matrix product: its types, how its operands lie in memory, and its right answer.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/bench/numbers.hpp"

namespace rackcast::bench {

enum class GemmType : std::uint8_t { bf16, fp8, fp8_block, int8, nvfp4, fp32 };

inline constexpr std::array gpu_gemm_types{GemmType::bf16, GemmType::fp8, GemmType::fp8_block,
                                           GemmType::int8, GemmType::nvfp4};

struct GemmTraits {
  std::string_view name;
  Number input = Number::bf16;
  Number output = Number::bf16;
  std::int64_t m_unit = 1;  ///< The library takes only multiples of these.
  std::int64_t n_unit = 1;
  std::int64_t k_unit = 1;
  bool batches = true;  ///< cuBLASLt documents no batch stride for block scales.
};

const GemmTraits& traits_of(GemmType type);

/// `batch` products of [m, k] activations and [n, k] weights into [m, n], all row-major.
struct GemmShape {
  GemmType type = GemmType::bf16;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::int64_t batch = 1;

  auto operator<=>(const GemmShape&) const = default;
};

/// The next shape up that the library takes, as an engine would pad it.
GemmShape padded(GemmShape shape);
double flops_of(const GemmShape& shape);

/// One buffer: its size, rounded up to the alignment, and what it is filled with.
struct Operand {
  std::int64_t bytes = 0;
  Pattern pattern;
};

struct GemmOperands {
  Operand weights;
  Operand weight_scales;  ///< Scales have no bytes where the type has none.
  Operand input;
  Operand input_scales;
  Operand output;
};

/// cuBLASLt's heuristics assume that every matrix starts on such a boundary.
inline constexpr std::int64_t buffer_alignment = 256;

GemmOperands operands_of(const GemmShape& shape);

struct GemmPointers {
  const std::byte* weights = nullptr;
  const std::byte* weight_scales = nullptr;
  const std::byte* input = nullptr;
  const std::byte* input_scales = nullptr;
  std::byte* output = nullptr;
};

/// Output element `index` in double precision, where the weights and their scales are the
/// `copy`-th of those laid end to end under one pattern.
ExactSum reference_output(const GemmShape& shape, std::int64_t copy, std::int64_t index);
/// The largest relative error that rounding explains. A wrong layout gives about 1.
double tolerance_of(const GemmShape& shape);

}  // namespace rackcast::bench
