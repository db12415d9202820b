// Memory on one GPU of a stage, and the room that it leaves for the KV cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/plan/stage.hpp"

namespace rackcast {

/// The cache entries in whole units of room, so that room is conserved exactly. A KV block of
/// `Memory::kv_per_token` is `block_units`.
struct KvLayout {
  static constexpr std::int64_t block_units = 4096;

  struct Window {
    std::int32_t tokens = 0;
    std::int64_t block_units = 0;  ///< 0 where these layers keep every token, or are elsewhere.
  };

  std::int32_t block_tokens = 1;
  std::int64_t full_block_units = 0;  ///< Layers that keep every token.
  std::vector<Window> windows;        ///< Each length that any stage has, shortest first.
  std::int64_t state_units = 0;       ///< Recurrent state, whatever the length.
  std::int64_t capacity_units = 0;

  std::int64_t units_for(std::int32_t tokens) const {
    if (tokens == 0) return 0;
    std::int64_t units = state_units + full_block_units * ceil_div(tokens, block_tokens);
    for (const Window& window : windows)
      units += window.block_units * ceil_div(std::min(tokens, window.tokens), block_tokens);
    return units;
  }
  /// How many sequences of this length the cache holds.
  double sequences_of(std::int32_t tokens) const {
    return static_cast<double>(capacity_units) / static_cast<double>(units_for(tokens));
  }
};

/// Of the stage with the least KV room.
struct Memory {
  int stage = 0;
  Bytes total;
  Bytes weights;
  Bytes routed_experts;  ///< Part of `weights`.
  Bytes activations;
  Bytes runtime;
  Bytes kv;                       ///< Negative where the rest does not fit.
  std::vector<CacheEntry> cache;  ///< Summed over the layers: one entry of each kind and window.
  /// Of the layers that keep every token; of the window layers where there are no others.
  Bytes kv_per_token;
  std::int64_t kv_capacity_tokens = 0;
  KvLayout kv_layout;

  /// The sum of the entries of this kind.
  Bytes kept(CacheEntry::Keeps keeps) const;
  Bytes sequence_bytes(std::int32_t tokens) const { return cache_bytes(cache, tokens); }
  bool holds(std::int64_t tokens) const;
};

Bytes weight_bytes(const Stage& stage);
/// What one GPU of the stage holds for a sequence, and so what a hand-over moves.
Bytes cache_bytes(const Stage& stage, std::int64_t tokens);

Memory account_memory(const std::vector<Stage>& stages, const std::optional<Stage>& draft,
                      const Layout& layout, const EngineSettings& engine, const Accelerator& gpu);

}  // namespace rackcast
