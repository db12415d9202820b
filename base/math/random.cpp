#include "base/math/random.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

namespace rackcast {

void hash_text(std::string_view text, std::uint64_t& hash) {
  for (std::size_t at = 0; at < text.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
    hash = mix_bits(hash ^ word);
  }
  hash = mix_bits(hash + text.size());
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

double Random::exponential() { return -std::log(1 - uniform()); }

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
