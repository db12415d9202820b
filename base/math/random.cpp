#include "base/math/random.hpp"

#include <cmath>
#include <numbers>

namespace rackcast {
namespace {

/// The increment of SplitMix64 (Steele, Lea and Flood, 2014): 2^64 over the golden ratio.
constexpr std::uint64_t golden_increment = 0x9e3779b97f4a7c15;

}  // namespace

std::uint64_t mix_bits(std::uint64_t word) {
  // Stafford's "Mix13" constants. The increment keeps 0 from mapping to itself.
  word += golden_increment;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

Random::Random(std::uint64_t seed, std::uint64_t stream)
    : state_(mix_bits(mix_bits(seed) ^ (stream * golden_increment))) {}

std::uint64_t Random::bits() {
  state_ += golden_increment;
  return mix_bits(state_);
}

double Random::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

std::int64_t Random::integer(std::int64_t low, std::int64_t high) {
  // The remainder's bias is span / 2^64, far below anything a simulation can see.
  const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) + 1;
  const std::uint64_t offset = span == 0 ? bits() : bits() % span;
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) + offset);
}

double Random::normal() {
  // Box-Muller: always two draws, so streams stay in step across scenarios.
  const double radius = std::sqrt(2 * exponential());
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double Random::exponential() { return -std::log1p(-uniform()); }

double Random::gamma(double shape) {
  // Marsaglia and Tsang (2000); a shape below 1 is drawn at shape + 1 and scaled down.
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = normal();
    const double v = std::pow(1 + c * x, 3);
    if (v <= 0 || -exponential() >= x * x / 2 + d * (1 - v + std::log(v))) continue;
    const double shrink = shape < 1 ? std::exp(-exponential() / shape) : 1;
    return d * v * shrink / shape;
  }
}

}  // namespace rackcast
