// Seeded random streams whose draws do not depend on the standard library's distributions.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace rackcast {

/// Streams of one seed are independent, so a draw added to one never shifts another.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0);

  std::uint64_t bits();
  /// In [0, 1).
  double uniform();
  /// In [low, high].
  std::int64_t integer(std::int64_t low, std::int64_t high);
  double normal();
  /// Both have mean 1.
  double exponential();
  double gamma(double shape);

  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    for (auto i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[integer(0, i)]);
  }

 private:
  std::uint64_t state_;
};

/// Scrambles a word; also serves as a hash.
std::uint64_t mix_bits(std::uint64_t word);

}  // namespace rackcast
