#include "sim/serving/encode_pool.hpp"

#include <numeric>

#include "sim/plan/cost/parts.hpp"

namespace rackcast {

EncodePool::EncodePool(RunContext& context)
    : context_(context),
      pool_(context.plan.encode.value()),
      work_(pool_.images.value()),
      free_(pool_.replicas.size()),
      batches_(free_.size()) {
  std::iota(free_.rbegin(), free_.rend(), 0);
}

void EncodePool::enter(Sequence& sequence, Instant now) {
  waiting_.push_back(&sequence);
  start(now);
}

void EncodePool::start(Instant now) {
  if (free_.empty() || waiting_.empty()) return;
  const int replica = free_.back();
  free_.pop_back();
  const int count = static_cast<int>(std::min<std::ptrdiff_t>(
      std::ssize(waiting_), std::max(1, work_.per_step / work_.load.count)));
  batches_[replica].assign(waiting_.begin(), waiting_.begin() + count);
  waiting_.erase(waiting_.begin(), waiting_.begin() + count);
  const auto [known, is_new] = times_.try_emplace(count);
  if (is_new) {
    known->second = image_cost({pool_, work_.layers, {}}, count * work_.load.count).cost.total() *
                        pool_.engine.gpu_time_factor +
                    seconds(pool_.engine.timing.step_time);
  }
  context_.outcome.tower_time += known->second;
  context_.events.push({.at = now + known->second, .kind = Event::Kind::encoded, .slot = replica});
}

void EncodePool::finish(int replica, Instant now) {
  const Pool& served = context_.plan.pools.front();
  const int from = pool_.replicas[replica].gpus.front().front();
  const int width = served.layout.tp * served.layout.cp;
  std::vector<Transfer> transfers;
  for (Sequence* sequence : batches_[replica]) {
    // Every GPU of the scheduler's first stage needs them whole.
    const Group& gpus = served.replicas[sequence->address.replica].gpus.front();
    transfers.clear();
    for (int rank = 0; rank < width; ++rank)
      transfers.push_back(
          {from, gpus[sequence->address.rank * width + rank], work_.embedding * work_.load.count});
    context_.transfer(now, transfers, {.kind = Event::Kind::embedded, .subject = sequence});
  }
  free_.push_back(replica);
  start(now);
}

}  // namespace rackcast
