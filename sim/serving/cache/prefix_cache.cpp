#include "sim/serving/cache/prefix_cache.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {

PrefixMatch PrefixCache::match(std::span<const PrefixPiece> prefix, PrefixMatch above) const {
  PrefixMatch match = above;
  std::uint64_t key = 0;
  std::int32_t end = 0;
  for (const PrefixPiece& wanted : prefix) {
    key = piece_key(key, wanted);
    end += wanted.tokens;
    CachedPiece* found = pieces_.find(key);
    if (found != nullptr && found->first <= match.present) {
      const CachedPiece& piece = *found;
      match.present = std::max(match.present, std::min(end, piece.last));
      if (piece.checkpoint <= end) match.usable = std::max(match.usable, piece.checkpoint);
      if (piece.users > 0) match.in_use = std::min(end, piece.last);
    }
    if (match.present < end) break;
  }
  if (!room_.checkpoint) match.usable = match.present;
  return match;
}

std::int64_t PrefixCache::units_within(std::span<const PrefixPiece> prefix, std::int32_t first,
                                       std::int32_t last) const {
  std::int64_t units = 0;
  std::uint64_t key = 0;
  for (const PrefixPiece& wanted : prefix) {
    CachedPiece* found = pieces_.find(key = piece_key(key, wanted));
    if (found == nullptr) continue;
    units +=
        units_between(std::clamp(found->first, first, last), std::clamp(found->last, first, last));
  }
  return units;
}

/// Engines save a checkpoint where a prompt ends and where it leaves a cached one. A prompt's last
/// piece is often not repeated, so the one before it gets one too.
void PrefixCache::hold_pieces(const Request& request, std::int32_t tokens, bool ends_prompt,
                              KvHold& hold) {
  while (hold.piece_end < tokens) {
    if (hold.piece_end == hold.wanted_end) {
      if (hold.pieces.size() == request.prefix.size()) return;
      const PrefixPiece& wanted = request.prefix[hold.pieces.size()];
      hold.wanted_end += wanted.tokens;
      CachedPiece& piece = claim(
          piece_key(hold.pieces.empty() ? 0 : hold.pieces.back()->key, wanted), hold.piece_end);
      if (piece.users++ == 0) {
        // The request has room only for what it holds.
        piece.last = std::min({piece.last, hold.wanted_end, tokens});
        if (piece.checkpoint > piece.last) piece.checkpoint = 0;
        in_use_units_ += units_between(piece.first, piece.last);
      }
      hold.pieces.push_back(&piece);
    }
    CachedPiece& piece = *hold.pieces.back();
    hold.piece_end = std::min(hold.wanted_end, tokens);
    if (hold.piece_end > piece.last)
      in_use_units_ += units_between(std::exchange(piece.last, hold.piece_end), hold.piece_end);
    const bool is_whole = hold.piece_end == hold.wanted_end;
    if (room_.checkpoint && (is_whole || ends_prompt) &&
        (hold.pieces.size() + 2 > request.prefix.size() || hold.piece_end == hold.branch))
      piece.checkpoint = hold.piece_end;
  }
}

/// Later pieces are freed first, so a prefix is evicted from its end.
void PrefixCache::release(KvHold& hold) {
  for (; !hold.pieces.empty(); hold.pieces.pop_back()) {
    CachedPiece& piece = *hold.pieces.back();
    if (--piece.users > 0) continue;
    in_use_units_ -= units_between(piece.first, piece.last);
    enqueue(piece);
  }
  hold.piece_end = hold.wanted_end = 0;
}

void PrefixCache::store(std::span<const PrefixPiece> prefix, std::int32_t tokens, bool is_end) {
  parts_.clear();
  std::uint64_t key = 0;
  std::int32_t first = 0;
  for (const PrefixPiece& wanted : prefix) {
    key = piece_key(key, wanted);
    if (first >= tokens && pieces_.find(key) == nullptr) break;
    parts_.push_back({key, first, std::clamp(tokens, first, first + wanted.tokens)});
    first += wanted.tokens;
  }
  for (std::size_t index = parts_.size(); index-- > 0;) {
    CachedPiece& part = parts_[index];
    if (is_end && room_.checkpoint && part.last > part.first && index + 2 >= parts_.size())
      part.checkpoint = part.last;
    extend(part);
  }
}

void PrefixCache::take(const CachedPiece& part) {
  // Of two parts with a gap between them, only the earlier can be of use.
  if (CachedPiece* known = pieces_.find(part.key);
      known != nullptr && (known->first > part.last || known->last < part.first)) {
    if (known->last < part.first) return;
    erase(*known);
  }
  extend(part);
}

void PrefixCache::extend(const CachedPiece& part) {
  CachedPiece* known = pieces_.find(part.key);
  const bool keeps_place = eviction_ == Eviction::fifo && known != nullptr;
  CachedPiece& piece = keeps_place ? *known : claim(part.key, part.first);
  const std::int64_t before = idle_units_of(piece);
  piece.first = std::min(piece.first, part.first);
  piece.last = std::max(piece.last, part.last);
  piece.checkpoint = std::max(piece.checkpoint, part.checkpoint);
  if (keeps_place) {
    idle_units_ += idle_units_of(piece) - before;
  } else {
    enqueue(piece);
  }
}

void PrefixCache::remove(std::span<const PrefixPiece> prefix, std::int32_t tokens) {
  std::uint64_t key = 0;
  for (const PrefixPiece& wanted : prefix) {
    CachedPiece* found = pieces_.find(key = piece_key(key, wanted));
    if (found != nullptr && found->last <= tokens) erase(*found);
  }
}

std::int64_t PrefixCache::idle_units_of(const CachedPiece& piece) const {
  const std::int64_t units = units_between(piece.first, piece.last);
  if (piece.checkpoint == 0) return units;
  return std::max(units + room_.checkpoint(piece.checkpoint), room_.least_with_checkpoint);
}

CachedPiece& PrefixCache::claim(std::uint64_t key, std::int32_t position) {
  if (CachedPiece* known = pieces_.find(key)) {
    if (known->users == 0) unlink(*known);
    return *known;
  }
  CachedPiece& piece = pieces_.add({key, position, position});
  if (listing.directory != nullptr)
    listing.directory->add({listing.scheduler, listing.tier, &piece});
  return piece;
}

void PrefixCache::enqueue(CachedPiece& piece) {
  piece.older = newest_;
  piece.newer = nullptr;
  (newest_ != nullptr ? newest_->newer : oldest_) = &piece;
  newest_ = &piece;
  idle_units_ += idle_units_of(piece);
}

void PrefixCache::unlink(CachedPiece& piece) {
  (piece.older != nullptr ? piece.older->newer : oldest_) = piece.newer;
  (piece.newer != nullptr ? piece.newer->older : newest_) = piece.older;
  idle_units_ -= idle_units_of(piece);
}

void PrefixCache::erase(CachedPiece& piece) {
  dropped += idle_units_of(piece);
  unlink(piece);
  if (listing.directory != nullptr) listing.directory->remove(piece);
  pieces_.erase(piece);
}

/// Without its checkpoint, or without its first tokens, the rest of a piece is of no use.
void PrefixCache::evict(std::int64_t excess) {
  CachedPiece& piece = *oldest_;
  CachedPiece part = piece;
  if (piece.checkpoint == 0 && eviction_ == Eviction::lru && excess < idle_units_of(piece)) {
    const double tokens = std::ceil(static_cast<double>(excess) / room_.per_token);
    part.first = std::max(piece.first, piece.last - static_cast<std::int32_t>(tokens));
  }
  if (part.first == piece.first) {
    erase(piece);
  } else {
    const std::int64_t units = units_between(part.first, part.last);
    piece.last = part.first;
    idle_units_ -= units;
    dropped += units;
  }
  if (on_eviction) on_eviction(part);
}

}  // namespace rackcast
