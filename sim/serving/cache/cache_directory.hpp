// Which of a pool's schedulers have each piece of a prompt, so that a router need not ask them all.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "sim/serving/cache/piece_table.hpp"

namespace rackcast {

/// Visits up to `most` of the numbers below `count`, in turn from a random one on.
void for_some(int count, int most, Random& random, const auto& visit) {
  auto index = count > 1 ? static_cast<int>(random.integer(0, count - 1)) : 0;
  for (int left = std::min(count, most); left > 0; --left) {
    visit(index);
    if (++index == count) index = 0;
  }
}

struct CacheHolder {
  int scheduler = 0;
  int tier = 0;  ///< 0 for the GPU.
  CachedPiece* piece = nullptr;
};

class CacheDirectory {
 public:
  void add(const CacheHolder& holder) {
    std::pmr::vector<CacheHolder>& holders = holders_[holder.piece->key];
    holder.piece->listed_at = holders.size();
    holders.push_back(holder);
  }
  void remove(const CachedPiece& piece) {
    const auto found = holders_.find(piece.key);
    std::pmr::vector<CacheHolder>& holders = found->second;
    holders.back().piece->listed_at = piece.listed_at;
    holders[piece.listed_at] = holders.back();
    holders.pop_back();
    if (holders.empty()) holders_.erase(found);
  }

  /// Calls `visit` with each holder of a part of the prompt, and the position at which that ends.
  /// Of a part with more than `most` holders, it takes so many from a random one on.
  template <typename Visit>
  void for_each_holder(const Request& request, int most, Random& random, const Visit& visit) const {
    std::uint64_t key = 0;
    std::int32_t end = 0;
    for (const PrefixPiece& piece : request.prefix) {
      const auto found = holders_.find(key = piece_key(key, piece));
      if (found == holders_.end()) return;
      end = std::min(end + piece.tokens, request.input_tokens);
      const std::pmr::vector<CacheHolder>& holders = found->second;
      for_some(static_cast<int>(holders.size()), most, random, [&](int index) {
        visit(holders[index], std::min(end, holders[index].piece->last));
      });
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
