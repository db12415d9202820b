// The number formats in device buffers: random patterns of each, and decoding on the host.
#pragma once

#include <cstdint>

#include "kernels/bench/pattern.hpp"

namespace rackcast::bench {

enum class Number : std::uint8_t { fp32, bf16, e4m3, int8, int32, e2m1 };

int bits_of(Number number);
std::int64_t bytes_of(Number number, std::int64_t count);
/// The value whose code is in the low bits of `code`.
double decode(Number number, std::uint32_t code);

/// Both signs and full mantissas: zeros or constants would draw less power and so run faster.
Pattern random_values(Number number, std::uint64_t seed);
/// Positive and spread over a factor of 8 or more, so that a misplaced scale shows.
Pattern random_scales(Number number, std::uint64_t seed);
/// NaN in every floating format; marks outputs that nothing has written.
inline constexpr Pattern poison{.set = 0xFFFFFFFF};

/// Element `index` of a buffer filled with `pattern`.
double value_at(const Pattern& pattern, Number number, std::int64_t index);

/// What a result should be. Its rounding errors grow with the root of `squared_terms`.
struct ExactSum {
  double value = 0;
  double squared_terms = 0;

  void add(double term) {
    value += term;
    squared_terms += term * term;
  }
};

}  // namespace rackcast::bench
