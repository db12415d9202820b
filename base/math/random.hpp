// Seeded random streams whose draws do not depend on the standard library's distributions.
#pragma once

#include <cstdint>
#include <string_view>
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

/// The increment of SplitMix64 (Steele, Lea and Flood, 2014): 2^64 over the golden ratio.
inline constexpr std::uint64_t golden_increment = 0x9e3779b97f4a7c15;

/// Scrambles a word; also serves as a hash.
constexpr std::uint64_t mix_bits(std::uint64_t word) {
  // Stafford's "Mix13" constants. The increment keeps 0 from mapping to itself.
  word += golden_increment;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

void hash_text(std::string_view text, std::uint64_t& hash);

}  // namespace rackcast
