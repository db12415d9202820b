// The prompt pieces that one tier keeps for reuse. A piece grows and is evicted token by token from
// its end, so the cost depends neither on the block size nor on a conversation's length.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "sim/plan/cache/kv_tiers.hpp"
#include "sim/serving/cache/cache_directory.hpp"
#include "sim/serving/sequence.hpp"

namespace rackcast {

/// What cached tokens take, in any unit.
struct PieceRoom {
  double per_token = 0;
  /// Layers with a window or a state can go on only from a position at which those were saved. This
  /// gives what they take there, and is empty for a model without such layers.
  std::function<std::int64_t(std::int32_t position)> checkpoint;
  std::int64_t least_with_checkpoint = 0;  ///< Where checkpoints have a pool of their own.

  std::int64_t up_to(std::int32_t position) const {
    return static_cast<std::int64_t>(position * per_token);
  }
};

/// Positions in a prompt.
struct PrefixMatch {
  std::int32_t present = 0;  ///< Up to which its tokens are cached.
  std::int32_t usable = 0;   ///< From which the prompt can go on.
  std::int32_t in_use = 0;   ///< Up to which running requests hold them.
};

class PrefixCache {
 public:
  PrefixCache(PieceRoom room, Eviction eviction) : room_(std::move(room)), eviction_(eviction) {}
  PrefixCache(const PrefixCache&) = delete;

  /// What this cache adds to what the tiers `above` have.
  PrefixMatch match(std::span<const PrefixPiece> prefix, PrefixMatch above = {}) const;

  /// What it has between two positions, whether or not it has all that comes before.
  std::int64_t units_within(std::span<const PrefixPiece> prefix, std::int32_t first,
                            std::int32_t last) const;

  /// Makes `hold` a user of the prompt's first `tokens`, adding those that are missing. Pieces that
  /// have users are not evicted.
  void hold_pieces(const Request& request, std::int32_t tokens, bool ends_prompt, KvHold& hold);
  void release(KvHold& hold);

  /// For a tier that requests do not run from. Adds the first `tokens`, and with `is_end` a
  /// checkpoint there. What the tier already has of the prefix counts as used now.
  void store(std::span<const PrefixPiece> prefix, std::int32_t tokens, bool is_end);
  /// Takes in what the tier above has evicted.
  void take(const CachedPiece& part);
  /// Drops the first `tokens`, which have moved to the tier above.
  void remove(std::span<const PrefixPiece> prefix, std::int32_t tokens);
  /// Evicts unused tokens until they take at most `room`.
  void shrink_to(std::int64_t room) {
    while (idle_units_ > room && oldest_ != nullptr) evict(idle_units_ - room);
  }

  /// Loses every unused piece. No tier below takes them.
  void drop_idle() {
    while (oldest_ != nullptr) erase(*oldest_);
  }

  const PieceRoom& room() const { return room_; }
  std::int64_t in_use_units() const { return in_use_units_; }
  std::int64_t idle_units() const { return idle_units_; }

  std::int64_t dropped = 0;  ///< Units of room since the start, in a tier that `store` fills.
  std::function<void(const CachedPiece& part)> on_eviction;
  DirectoryEntry listing;

 private:
  std::int64_t units_between(std::int32_t first, std::int32_t last) const {
    return room_.up_to(last) - room_.up_to(first);
  }
  std::int64_t idle_units_of(const CachedPiece& piece) const;
  /// Takes it out of the queue, or makes it.
  CachedPiece& claim(std::uint64_t key, std::int32_t position);
  void enqueue(CachedPiece& piece);
  void unlink(CachedPiece& piece);
  void erase(CachedPiece& piece);
  void extend(const CachedPiece& part);
  void evict(std::int64_t excess);

  PieceRoom room_;
  Eviction eviction_;
  PieceTable pieces_;
  CachedPiece* oldest_ = nullptr;  ///< Of those without users.
  CachedPiece* newest_ = nullptr;
  std::int64_t idle_units_ = 0;
  std::int64_t in_use_units_ = 0;
  std::vector<CachedPiece> parts_;  ///< Scratch.
};

}  // namespace rackcast
