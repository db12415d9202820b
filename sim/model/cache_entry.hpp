// What a block keeps on one GPU for a sequence. Memory, prefix hits, the KV hand-over and the
// decode step all read lists of these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/units.hpp"

namespace rackcast {

struct CacheEntry {
  /// An entry for each n tokens is kept for all of them, at an n-th of its size. A `buffer` has a
  /// fixed size like a `state`, but engines allocate it as it is, outside their pages and pools.
  enum class Keeps : std::uint8_t { all_tokens, window, state, buffer };

  Keeps keeps = Keeps::all_tokens;
  Bytes bytes;     ///< For each token that is kept, or of the whole state.
  int window = 0;  ///< The latest tokens that a `window` entry keeps.

  bool is_fixed() const { return keeps == Keeps::state || keeps == Keeps::buffer; }
  Bytes bytes_for(std::int64_t tokens) const {
    if (is_fixed()) return bytes;
    if (keeps == Keeps::window) tokens = std::min<std::int64_t>(tokens, window);
    return bytes * static_cast<double>(tokens);
  }
};

/// For a sequence of `tokens`.
inline Bytes cache_bytes(std::span<const CacheEntry> entries, std::int64_t tokens) {
  Bytes total;
  for (const CacheEntry& entry : entries) total += entry.bytes_for(tokens);
  return total;
}

/// What a sequence holds before its first token.
inline Bytes state_bytes(std::span<const CacheEntry> entries) { return cache_bytes(entries, 0); }

/// What a token adds while no window is full.
inline Bytes token_bytes(std::span<const CacheEntry> entries) {
  Bytes total;
  for (const CacheEntry& entry : entries) {
    if (!entry.is_fixed()) total += entry.bytes;
  }
  return total;
}

}  // namespace rackcast
