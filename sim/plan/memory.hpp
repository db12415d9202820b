// Memory on one GPU of a stage as its engine counts it, and the room that it leaves for the KV
// cache.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/plan/cache/kv_layout.hpp"
#include "sim/plan/stage.hpp"

namespace rackcast {

struct PoolShape;
struct System;

/// Of the stage with the least KV room.
struct Memory {
  int stage = 0;
  Bytes total;
  Bytes weights;
  Bytes routed_experts;  ///< Part of `weights`.
  Bytes activations;
  Bytes runtime;  ///< The driver, the CUDA context, libraries, graphs and communication buffers.
  Bytes kv;       ///< States included. Negative where the rest does not fit.
  std::vector<CacheEntry> cache;  ///< Summed over the layers: one entry of each kind and window.
  /// Of the layers that keep every token; of the window layers where there are no others.
  Bytes kv_per_token;
  /// Where there are windows or states, the tokens of as many typical requests as fit.
  std::int64_t kv_capacity_tokens = 0;
  KvLayout kv_layout;

  /// The sum of the entries of this kind.
  Bytes kept(CacheEntry::Keeps keeps) const;
  /// Whether some layers keep only a window or a state, so that a prefix is of use only where
  /// those were saved.
  bool needs_checkpoints() const {
    return kept(CacheEntry::Keeps::window) > Bytes() || state_bytes(cache) > Bytes();
  }
  Bytes sequence_bytes(std::int32_t tokens) const { return cache_bytes(cache, tokens); }
  /// Whether one request fits. An engine that checks its context length at start-up counts on a
  /// window layer holding the `chunk` tokens that a step computes too.
  bool holds(std::int64_t tokens, int chunk = 0) const;
};

Bytes weight_bytes(const Stage& stage);
/// What one GPU of the stage holds for a sequence, and so what a hand-over moves.
Bytes cache_bytes(const Stage& stage, std::int64_t tokens);

/// Fills in the memory of a pool that has its stages, and the defaults of its engine that follow
/// from memory: the fraction, and a sequence limit within the room for states.
void account_memory(PoolShape& pool, const System& system, std::int64_t typical_request);

}  // namespace rackcast
