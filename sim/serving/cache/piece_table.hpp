// A cache's pieces by their keys. Caches take in and evict a piece for every few hundred tokens, so
// this allocates nothing once it has reached its size.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>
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
  CachedPiece* chained = nullptr;  ///< Belongs to PieceTable.
  std::size_t listed_at = 0;       ///< Belongs to CacheDirectory.
};

/// Hashes a piece's id with the key of the piece before it, which is 0 for the first.
inline std::uint64_t piece_key(std::uint64_t before, const PrefixPiece& piece) {
  return mix_bits(before + mix_bits(piece.id + 1));
}

/// A piece keeps its address until it is erased.
class PieceTable {
 public:
  CachedPiece* find(std::uint64_t key) const {
    CachedPiece* piece = chains_[chain_of(key)];
    while (piece != nullptr && piece->key != key) piece = piece->chained;
    return piece;
  }

  /// Its key must be new.
  CachedPiece& add(const CachedPiece& piece) {
    if (spare_.empty()) {
      if (2 * pieces_.size() >= chains_.size()) {
        chains_.assign(2 * chains_.size(), nullptr);
        for (CachedPiece& known : pieces_) chain(known);
      }
      return chain(pieces_.emplace_back(piece));
    }
    CachedPiece& reused = *spare_.back();
    spare_.pop_back();
    return chain(reused = piece);
  }

  void erase(CachedPiece& piece) {
    CachedPiece** link = &chains_[chain_of(piece.key)];
    while (*link != &piece) link = &(*link)->chained;
    *link = piece.chained;
    spare_.push_back(&piece);
  }

 private:
  /// Keys are hashes already.
  std::size_t chain_of(std::uint64_t key) const { return key & (chains_.size() - 1); }
  CachedPiece& chain(CachedPiece& piece) {
    piece.chained = std::exchange(chains_[chain_of(piece.key)], &piece);
    return piece;
  }

  std::vector<CachedPiece*> chains_{nullptr};
  std::deque<CachedPiece> pieces_;
  std::vector<CachedPiece*> spare_;
};

}  // namespace rackcast
