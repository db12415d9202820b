// Prompt pieces whose KV is kept for reuse, on the GPU and in host memory, evicted least recently
// used first. It works on whole pieces, so its cost does not depend on the block size.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <unordered_map>

#include "sim/serving/sequence.hpp"

namespace rackcast {

struct CachedPiece {
  std::uint64_t key = 0;  ///< Hashes its id and those of all pieces before it.
  std::int32_t tokens = 0;
  std::int32_t users = 0;
  bool on_host = false;
  CachedPiece* older = nullptr;
  CachedPiece* newer = nullptr;
};

struct PrefixMatch {
  std::int32_t tokens = 0;
  std::int32_t host_tokens = 0;   ///< Of those, the ones that must first be copied back.
  std::int64_t in_use_units = 0;  ///< Of those, the room that running requests already hold.
};

class PrefixCache {
 public:
  PrefixCache(double units_per_token, std::int64_t host_capacity_units)
      : units_per_token_(units_per_token), host_capacity_units_(host_capacity_units) {}

  PrefixMatch match(const Request& request) const;
  /// Makes `hold` a user of the request's pieces that end within `tokens`, adding the missing ones.
  void hold_pieces(const Request& request, std::int32_t tokens, KvHold& hold);
  void release(KvHold& hold);
  /// Evicts unused pieces until they take at most `room`.
  void shrink_to(std::int64_t room) {
    while (idle_.units > room && idle_.oldest != nullptr) evict();
  }

  std::int64_t in_use_units() const { return in_use_units_; }

 private:
  struct Queue {
    CachedPiece* oldest = nullptr;
    CachedPiece* newest = nullptr;
    std::int64_t units = 0;
  };

  std::int64_t units_of(const CachedPiece& piece) const {
    return static_cast<std::int64_t>(piece.tokens * units_per_token_);
  }
  void enqueue(Queue& queue, CachedPiece& piece);
  void unlink(CachedPiece& piece);
  void evict();

  double units_per_token_;
  std::int64_t host_capacity_units_;
  std::pmr::unsynchronized_pool_resource storage_;
  std::pmr::unordered_map<std::uint64_t, CachedPiece> pieces_{&storage_};
  Queue idle_;
  Queue host_;
  std::int64_t in_use_units_ = 0;
};

}  // namespace rackcast
