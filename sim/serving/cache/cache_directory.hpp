// Which of a pool's schedulers have each piece of a prompt, so that a router need not ask them all.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "base/math/random.hpp"
#include "sim/workload/request.hpp"

namespace rackcast {

/// The cached tokens of a PrefixPiece, by their positions in the prompt.
struct CachedPiece {
  std::uint64_t key = 0;
  std::int32_t first = 0;
  std::int32_t last = 0;
  std::int32_t checkpoint = 0;  ///< See PieceRoom; 0 for none.
  std::int32_t users = 0;
  CachedPiece* older = nullptr;
  CachedPiece* newer = nullptr;
};

/// Hashes a piece's id with the key of the piece before it, which is 0 for the first.
inline std::uint64_t piece_key(std::uint64_t before, const PrefixPiece& piece) {
  return mix_bits(before + mix_bits(piece.id + 1));
}

struct CacheHolder {
  int scheduler = 0;
  int tier = 0;  ///< 0 for the GPU.
  const CachedPiece* piece = nullptr;
};

class CacheDirectory {
 public:
  void add(const CacheHolder& holder) { holders_[holder.piece->key].push_back(holder); }
  void remove(const CachedPiece& piece) {
    const auto found = holders_.find(piece.key);
    std::pmr::vector<CacheHolder>& holders = found->second;
    *std::ranges::find(holders, &piece, &CacheHolder::piece) = holders.back();
    holders.pop_back();
    if (holders.empty()) holders_.erase(found);
  }

  /// Calls `visit` with each holder of a part of the prompt, and the position at which that ends.
  template <typename Visit>
  void for_each_holder(const Request& request, const Visit& visit) const {
    std::uint64_t key = 0;
    std::int32_t end = 0;
    for (const PrefixPiece& piece : request.prefix) {
      const auto found = holders_.find(key = piece_key(key, piece));
      if (found == holders_.end()) return;
      end = std::min(end + piece.tokens, request.input_tokens);
      for (const CacheHolder& holder : found->second)
        visit(holder, std::min(end, holder.piece->last));
    }
  }

 private:
  std::pmr::unsynchronized_pool_resource storage_;
  std::pmr::unordered_map<std::uint64_t, std::pmr::vector<CacheHolder>> holders_{&storage_};
};

/// Under which a cache lists its pieces.
struct DirectoryEntry {
  CacheDirectory* directory = nullptr;  ///< Null where the router does not follow the caches.
  int scheduler = 0;
  int tier = 0;
};

}  // namespace rackcast
