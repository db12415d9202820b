#include "sim/serving/cache/kv_pool.hpp"

#include <stdexcept>

namespace rackcast {

KvPool::KvPool(const PoolShape& pool) : layout_(pool.memory.kv_layout) {
  if (!pool.engine.prefix_caching || pool.memory.kv_per_token == Bytes()) return;
  PieceRoom room{static_cast<double>(layout_.full_block_units) / layout_.block_tokens};
  if (pool.memory.needs_checkpoints()) {
    room.checkpoint = [&layout = pool.memory.kv_layout](std::int32_t position) {
      return layout.units_for(position) -
             layout.full_block_units * ceil_div(position, layout.block_tokens);
    };
  }
  if (layout_.state_slots > 0)
    room.least_with_checkpoint = layout_.capacity_units / layout_.state_slots;
  cache_ = std::make_unique<PrefixCache>(std::move(room), Eviction::lru);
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
  shared_ -= shared_units(hold.piece_end);
  cache_->hold_pieces(request, tokens, tokens >= request.input_tokens, hold);
  shared_ += shared_units(hold.piece_end);
}

void KvPool::release(KvHold& hold) {
  footprint_ -= layout_.units_for(hold.allocated);
  promised_ -= hold.promised_units;
  shared_ -= shared_units(hold.piece_end);
  if (cache_) cache_->release(hold);
  hold.allocated = 0;
  hold.promised_units = 0;
}

void KvPool::preload(const Request& request, std::int32_t tokens) {
  if (!cache_) return;
  KvHold hold;
  cache_->hold_pieces(request, tokens, true, hold);
  cache_->release(hold);
  cache_->shrink_to(free());
}

void KvPool::settle() {
  peak_ = std::max(peak_, used());
  if (peak_ > layout_.capacity_units) throw std::logic_error("the KV cache was overfilled");
  if (cache_) cache_->shrink_to(free());
}

}  // namespace rackcast
