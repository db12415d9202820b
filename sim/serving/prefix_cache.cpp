#include "sim/serving/prefix_cache.hpp"

#include <algorithm>

#include "base/math/random.hpp"

namespace rackcast {
namespace {

std::uint64_t chain_key(std::uint64_t parent, const PrefixPiece& piece) {
  return mix_bits(parent + mix_bits(piece.id + 1));
}

}  // namespace

PrefixMatch PrefixCache::match(const Request& request) const {
  PrefixMatch match;
  std::uint64_t key = 0;
  for (const PrefixPiece& wanted : request.prefix) {
    key = chain_key(key, wanted);
    const auto found = pieces_.find(key);
    if (found == pieces_.end() || match.tokens >= request.input_tokens) break;
    const CachedPiece& piece = found->second;
    const std::int32_t tokens =
        std::min({piece.tokens, wanted.tokens, request.input_tokens - match.tokens});
    match.tokens += tokens;
    if (piece.on_host) match.host_tokens += tokens;
    if (piece.tokens != wanted.tokens || tokens < piece.tokens) break;
    if (piece.users > 0) match.in_use_units += units_of(piece);
  }
  return match;
}

void PrefixCache::hold_pieces(const Request& request, std::int32_t tokens, KvHold& hold) {
  while (hold.pieces.size() < request.prefix.size()) {
    const PrefixPiece& wanted = request.prefix[hold.pieces.size()];
    if (hold.piece_tokens + wanted.tokens > tokens) return;
    const std::uint64_t key = chain_key(hold.pieces.empty() ? 0 : hold.pieces.back()->key, wanted);
    const auto [found, is_new] = pieces_.try_emplace(key, CachedPiece{key, wanted.tokens});
    CachedPiece& piece = found->second;
    // A shorter form of the piece gives way to this one, unless it is in use.
    if (piece.tokens > wanted.tokens || (piece.tokens < wanted.tokens && piece.users > 0)) return;
    if (piece.users++ == 0) {
      if (!is_new) unlink(piece);
      piece.on_host = false;
      piece.tokens = wanted.tokens;
      in_use_units_ += units_of(piece);
    }
    hold.pieces.push_back(&piece);
    hold.piece_tokens += piece.tokens;
    hold.shared_units += units_of(piece);
  }
}

/// Later pieces are freed first, so a prefix is evicted from its end.
void PrefixCache::release(KvHold& hold) {
  for (; !hold.pieces.empty(); hold.pieces.pop_back()) {
    CachedPiece& piece = *hold.pieces.back();
    if (--piece.users > 0) continue;
    in_use_units_ -= units_of(piece);
    enqueue(idle_, piece);
  }
  hold.piece_tokens = 0;
  hold.shared_units = 0;
}

void PrefixCache::enqueue(Queue& queue, CachedPiece& piece) {
  piece.older = queue.newest;
  piece.newer = nullptr;
  (queue.newest != nullptr ? queue.newest->newer : queue.oldest) = &piece;
  queue.newest = &piece;
  queue.units += units_of(piece);
}

void PrefixCache::unlink(CachedPiece& piece) {
  Queue& queue = piece.on_host ? host_ : idle_;
  (piece.older != nullptr ? piece.older->newer : queue.oldest) = piece.newer;
  (piece.newer != nullptr ? piece.newer->older : queue.newest) = piece.older;
  queue.units -= units_of(piece);
}

void PrefixCache::evict() {
  CachedPiece& piece = *idle_.oldest;
  unlink(piece);
  piece.on_host = true;
  enqueue(host_, piece);
  while (host_.units > host_capacity_units_) {
    const std::uint64_t key = host_.oldest->key;
    unlink(*host_.oldest);
    pieces_.erase(key);
  }
}

}  // namespace rackcast
