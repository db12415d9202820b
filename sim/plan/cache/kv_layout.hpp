// How an engine divides its KV room between layers that keep every token, windows and states.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/units.hpp"
#include "sim/model/cache_entry.hpp"
#include "sim/plan/deployment.hpp"
#include "sim/plan/engines/settings.hpp"

namespace rackcast {

/// The cache entries in whole units of room, so that room is conserved exactly. A KV block of
/// `Memory::kv_per_token` is `block_units`.
struct KvLayout {
  static constexpr std::int64_t block_units = 4096;

  struct Window {
    std::int32_t tokens = 0;
    std::int64_t block_units = 0;  ///< 0 where these layers keep every token, or are elsewhere.
  };

  std::int32_t block_tokens = 1;      ///< The engine's, or wider so that a page holds a state.
  std::int32_t reuse_tokens = 1;      ///< A prefix is reused in multiples of this.
  std::int64_t full_block_units = 0;  ///< Layers that keep every token.
  std::vector<Window> windows;        ///< Each length that any stage has, shortest first.
  std::int64_t state_units = 0;       ///< Buffers, and states that have no pool of their own.
  std::int64_t capacity_units = 0;
  /// The most sequences that the room for states lets run at once. Unset without states.
  std::optional<int> most_sequences;
  int state_slots = 0;  ///< Of a pool of their own, in which states are cached too.
  /// With a sequence limit above this the engine stops at start-up.
  std::optional<int> largest_limit;

  std::int64_t units_for(std::int32_t tokens) const {
    if (tokens == 0) return 0;
    std::int64_t units = state_units + full_block_units * ceil_div(tokens, block_tokens);
    for (const Window& window : windows)
      units += window.block_units * ceil_div(std::min(tokens, window.tokens), block_tokens);
    return units;
  }
  /// How many sequences of this length the cache holds.
  double sequences_of(std::int32_t tokens) const {
    const double fitting = static_cast<double>(capacity_units) /
                           static_cast<double>(std::max<std::int64_t>(1, units_for(tokens)));
    return most_sequences ? std::min<double>(fitting, *most_sequences) : fitting;
  }
  /// The room, in tokens of layers that keep them all: what engines print.
  std::int64_t block_capacity_tokens() const { return capacity_units / block_units * block_tokens; }
};

/// The layers of a stage that keep their cache alike.
struct CacheKind {
  CacheEntry entry;  ///< Summed over them.
  int layers = 0;
};

/// One GPU's KV room and what is to be kept in it.
struct KvRoom {
  Bytes size;
  Bytes per_token;  ///< What a `block_units` block has for each token.
  std::span<const CacheKind> kinds;
  std::span<const int> windows;  ///< Of all stages, shortest first.
};

KvLayout lay_out_kv(const KvRoom& room, const EngineSettings& engine, Phase phase);

}  // namespace rackcast
