// Number formats of weights, activations and the KV cache.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

/// `mxfp4`, `int4` and those that end in `_a16` are weight-only: they compute on bf16 activations.
/// `mxfp4_a8` computes on fp8 ones, and `mxfp4_a4` on MXFP4 ones.
enum class Precision : std::uint8_t {
  bf16,
  fp16,
  fp8,
  fp8_block,
  int8,
  nvfp4,
  mxfp4,
  mxfp4_a8,
  int4,
  fp8_a16,
  fp8_block_a16,
  int8_a16,
  nvfp4_a16,
  mxfp4_a4
};

inline constexpr std::size_t precision_count = 14;

std::string_view name_of(Precision precision);
std::optional<Precision> find_precision(std::string_view name);
Precision read_precision(const Value& value);

/// The same stored weights, unpacked to 16 bits inside the kernel.
constexpr Precision weight_only(Precision weights) {
  if (weights == Precision::fp8) return Precision::fp8_a16;
  if (weights == Precision::fp8_block) return Precision::fp8_block_a16;
  if (weights == Precision::int8) return Precision::int8_a16;
  if (weights == Precision::nvfp4) return Precision::nvfp4_a16;
  return weights == Precision::mxfp4_a8 || weights == Precision::mxfp4_a4 ? Precision::mxfp4
                                                                          : weights;
}

constexpr bool is_wide(Precision precision) {
  return precision == Precision::bf16 || precision == Precision::fp16;
}

constexpr bool is_weight_only(Precision weights) {
  return !is_wide(weights) && weight_only(weights) == weights;
}

/// The format in which activations meet weights of this precision.
constexpr Precision activations_of(Precision weights) {
  if (is_weight_only(weights)) return Precision::bf16;
  return weights == Precision::mxfp4_a8 ? Precision::fp8 : weights;
}

/// Stored size of one value with its share of the scale factors (NVFP4: 0.5625).
constexpr Bytes bytes_per_value(Precision precision) {
  switch (precision) {
    case Precision::bf16:
    case Precision::fp16:
      return Bytes(2);
    case Precision::fp8:
    case Precision::fp8_a16:
    case Precision::int8:
    case Precision::int8_a16:
      return Bytes(1);
    case Precision::fp8_block:  // A 32-bit scale for each 128 x 128 block.
      return Bytes(1 + 4.0 / (128 * 128));
    case Precision::fp8_block_a16:  // Marlin gives each of a block's rows its own 16-bit copy.
      return Bytes(1 + 2.0 / 128);
    case Precision::nvfp4:  // An 8-bit scale for 16 values.
    case Precision::nvfp4_a16:
    case Precision::int4:  // A 16-bit scale for 32 values.
      return Bytes(0.5625);
    case Precision::mxfp4:  // An 8-bit scale for 32 values.
    case Precision::mxfp4_a8:
    case Precision::mxfp4_a4:
      return Bytes(0.53125);
  }
  return Bytes(2);
}

}  // namespace rackcast
