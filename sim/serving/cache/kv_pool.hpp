// One scheduler's paged KV cache.
#pragma once

#include <memory>

#include "sim/plan/plan.hpp"
#include "sim/serving/cache/prefix_cache.hpp"

namespace rackcast {

/// Only whole blocks are reused, and the last token is always computed, for its logits.
inline std::int32_t reusable_tokens(const Sequence& sequence, const PrefixMatch& match,
                                    const KvLayout& layout) {
  const std::int32_t tokens = std::min(match.usable, sequence.prefill_end() - 1);
  return tokens / layout.reuse_tokens * layout.reuse_tokens;
}

class KvPool {
 public:
  explicit KvPool(const PoolShape& pool);

  const KvLayout& layout() const { return layout_; }
  /// Null where prefixes are not cached.
  PrefixCache* cache() const { return cache_.get(); }
  std::int64_t used() const { return footprint_ - shared_ + (cache_ ? cache_->in_use_units() : 0); }
  double used_share() const {
    return static_cast<double>(used()) /
           static_cast<double>(std::max<std::int64_t>(1, layout_.capacity_units));
  }
  double used_tokens() const {
    return static_cast<double>(used()) / KvLayout::block_units * layout_.block_tokens;
  }
  std::int64_t free() const { return layout_.capacity_units - used(); }
  /// Room that running requests will still need before they end.
  std::int64_t owed() const { return std::max<std::int64_t>(0, promised_ - footprint_); }
  std::int64_t peak() const { return peak_; }

  PrefixMatch match(const Request& request) const {
    return cache_ ? cache_->match(request.prefix) : PrefixMatch{};
  }
  /// Running requests share the blocks of layers that keep every token. Each has its own windows
  /// and states.
  std::int64_t shared_units(std::int32_t tokens) const {
    return cache_ ? cache_->room().up_to(tokens) : 0;
  }
  /// The units that the hold must gain to have room for `tokens`.
  std::int64_t growth(const KvHold& hold, std::int32_t tokens) const {
    return layout_.units_for(tokens) - layout_.units_for(hold.allocated);
  }
  void promise(KvHold& hold, std::int32_t tokens);
  /// Gives the hold room for `tokens` in all, and shares the `computed` ones.
  void extend(const Request& request, KvHold& hold, std::int32_t tokens, std::int32_t computed);
  /// Room for a whole batch of decodes, whose holds are brought up to date later.
  void take(std::int64_t units) {
    footprint_ += units;
    if (units > 0) settle();
  }
  /// Puts the first `tokens` of the request's prefix into the prefix cache.
  void share(const Request& request, KvHold& hold, std::int32_t tokens);
  void release(KvHold& hold);
  /// For when every hold has been released, some of them without being up to date.
  void clear() { footprint_ = shared_ = promised_ = 0; }
  /// Leaves a request's prefix in the cache, as if it had been served here.
  void preload(const Request& request, std::int32_t tokens);

 private:
  /// Records the peak, and evicts idle prefixes from the room that requests have taken.
  void settle();

  const KvLayout& layout_;
  std::unique_ptr<PrefixCache> cache_;
  std::int64_t footprint_ = 0;  ///< Of all holds, as if they shared nothing.
  std::int64_t shared_ = 0;
  std::int64_t promised_ = 0;
  std::int64_t peak_ = 0;
};

}  // namespace rackcast
