#include "kernels/bench/numbers.hpp"

#include <array>
#include <bit>

#include "base/units.hpp"

namespace rackcast::bench {
namespace {

struct Encoding {
  int bits = 0;
  std::uint32_t keep = 0;
  std::uint32_t set = 0;
  std::uint32_t signs = 0;
};

/// In the order of `Number`. The wider floats keep two random exponent bits: [1/8, 2).
constexpr std::array<Encoding, 6> encodings{{{32, 0x81FFFFFF, 0x3E000000, 0x80000000},
                                             {16, 0x81FF81FF, 0x3E003E00, 0x80008000},
                                             {8, 0x9F9F9F9F, 0x20202020, 0x80808080},
                                             {8, 0xFFFFFFFF, 0, 0x80808080},
                                             {32, 0xFFFFFFFF, 0, 0x80000000},
                                             {4, 0xFFFFFFFF, 0, 0x88888888}}};

const Encoding& encoding_of(Number number) { return encodings.at(static_cast<int>(number)); }

/// A sign, an exponent and a mantissa, with subnormals and the usual bias.
double small_float(std::uint32_t code, int exponent_bits, int mantissa_bits) {
  const std::uint32_t one = 1U << mantissa_bits;
  const std::uint32_t mantissa = code & (one - 1);
  const std::uint32_t exponent = (code >> mantissa_bits) & ((1U << exponent_bits) - 1);
  const std::uint32_t steps = exponent == 0 ? mantissa : (one + mantissa) << (exponent - 1);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double size = static_cast<double>(steps) / (one << (bias - 1));
  return (code >> (exponent_bits + mantissa_bits) & 1) != 0 ? -size : size;
}

}  // namespace

int bits_of(Number number) { return encoding_of(number).bits; }

std::int64_t bytes_of(Number number, std::int64_t count) {
  return ceil_div<std::int64_t>(count * bits_of(number), 8);
}

double decode(Number number, std::uint32_t code) {
  if (number == Number::fp32) return std::bit_cast<float>(code);
  if (number == Number::bf16) return std::bit_cast<float>(code << 16);
  if (number == Number::e4m3) return small_float(code, 4, 3);
  if (number == Number::e2m1) return small_float(code, 2, 1);
  if (number == Number::int8) return static_cast<std::int8_t>(code);
  return static_cast<std::int32_t>(code);
}

Pattern random_values(Number number, std::uint64_t seed) {
  return {.seed = seed, .keep = encoding_of(number).keep, .set = encoding_of(number).set};
}

Pattern random_scales(Number number, std::uint64_t seed) {
  Pattern pattern = random_values(number, seed);
  pattern.keep &= ~encoding_of(number).signs;
  return pattern;
}

double value_at(const Pattern& pattern, Number number, std::int64_t index) {
  const auto bit = static_cast<std::uint64_t>(index) * bits_of(number);
  return decode(number, pattern_word(pattern, bit / 32) >> (bit % 32));
}

}  // namespace rackcast::bench
