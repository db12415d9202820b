#include "sim/serving/kv_pool.hpp"

#include <limits>
#include <stdexcept>

namespace rackcast {

KvPool::KvPool(const PoolShape& pool) : layout_(pool.memory.kv_layout) {
  if (!pool.engine.prefix_caching || pool.memory.kv_per_token == Bytes()) return;
  const double units_per_token = 1.0 * KvLayout::block_units / layout_.block_tokens;
  const double host_tokens = std::min(pool.engine.kv_offload / pool.memory.kv_per_token, 1e12);
  cache_ = std::make_unique<PrefixCache>(units_per_token,
                                         static_cast<std::int64_t>(host_tokens * units_per_token));
}

void KvPool::promise(KvHold& hold, std::int32_t tokens) {
  hold.promised_units = layout_.units_for(tokens);
  promised_ += hold.promised_units;
}

void KvPool::extend(const Request& request, KvHold& hold, std::int32_t tokens,
                    std::int32_t computed) {
  if (tokens > hold.allocated) {
    footprint_ += growth(hold, tokens);
    hold.allocated = tokens;
  }
  share(request, hold, computed);
  settle();
}

void KvPool::share(const Request& request, KvHold& hold, std::int32_t tokens) {
  if (!cache_ || request.prefix.empty()) return;
  shared_ -= hold.shared_units;
  cache_->hold_pieces(request, tokens, hold);
  shared_ += hold.shared_units;
}

void KvPool::release(KvHold& hold) {
  footprint_ -= layout_.units_for(hold.allocated);
  promised_ -= hold.promised_units;
  shared_ -= hold.shared_units;
  if (cache_) cache_->release(hold);
  hold.allocated = 0;
  hold.promised_units = 0;
}

void KvPool::preload(const Request& request) {
  if (!cache_) return;
  KvHold hold;
  cache_->hold_pieces(request, std::numeric_limits<std::int32_t>::max(), hold);
  cache_->release(hold);
  cache_->shrink_to(free());
}

void KvPool::settle() {
  peak_ = std::max(peak_, used());
  if (peak_ > layout_.capacity_units) throw std::logic_error("the KV cache was overfilled");
  if (cache_) cache_->shrink_to(free());
}

}  // namespace rackcast
