// One scheduler's paged KV cache.
#pragma once

#include <memory>

#include "sim/plan/plan.hpp"
#include "sim/serving/prefix_cache.hpp"

namespace rackcast {

class KvPool {
 public:
  explicit KvPool(const PoolShape& pool);

  const KvLayout& layout() const { return layout_; }
  std::int64_t used() const {
    return footprint_ - (shares_room() ? shared_ - cache_->in_use_units() : 0);
  }
  std::int64_t free() const { return layout_.capacity_units - used(); }
  /// Room that running requests will still need before they end.
  std::int64_t owed() const { return std::max<std::int64_t>(0, promised_ - footprint_); }
  std::int64_t peak() const { return peak_; }

  PrefixMatch match(const Request& request) const {
    PrefixMatch match = cache_ && !request.prefix.empty() ? cache_->match(request) : PrefixMatch{};
    if (!shares_room()) match.in_use_units = 0;
    return match;
  }
  /// The units that the hold must gain to have room for `tokens`.
  std::int64_t growth(const KvHold& hold, std::int32_t tokens) const {
    return layout_.units_for(tokens) - layout_.units_for(hold.allocated);
  }
  void promise(KvHold& hold, std::int32_t tokens);
  /// Gives the hold room for `tokens` in all, and shares its pieces that end within `computed`.
  void extend(const Request& request, KvHold& hold, std::int32_t tokens, std::int32_t computed);
  /// Room for a whole batch of decodes, whose holds are brought up to date later.
  void take(std::int64_t units) {
    footprint_ += units;
    if (units > 0) settle();
  }
  /// Puts the request's prefix pieces that end within `tokens` into the prefix cache.
  void share(const Request& request, KvHold& hold, std::int32_t tokens);
  void release(KvHold& hold);
  /// Leaves a request's prefix in the cache, as if it had been served here.
  void preload(const Request& request);

 private:
  /// Running requests share the blocks of layers that keep every token. Where all layers have
  /// windows, each request's window moves on from the prefix, so a hit saves work but no room.
  bool shares_room() const { return cache_ && layout_.full_block_units > 0; }
  /// Records the peak, and evicts idle prefixes from the room that requests have taken.
  void settle();

  KvLayout layout_;
  std::unique_ptr<PrefixCache> cache_;
  std::int64_t footprint_ = 0;  ///< Of all holds, as if they shared nothing.
  std::int64_t shared_ = 0;
  std::int64_t promised_ = 0;
  std::int64_t peak_ = 0;
};

}  // namespace rackcast
