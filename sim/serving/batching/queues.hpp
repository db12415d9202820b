// Where one scheduler's requests stand: waiting, running or preempted.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "sim/serving/batching/decodes.hpp"
#include "sim/serving/schedulers/policy.hpp"

namespace rackcast {

/// A scheduler's part of one batch in flight. There is one for each pipeline stage.
struct MicroBatch {
  std::unique_ptr<Decodes> decodes;
  bool decoding = false;
  std::vector<Sequence*> prefilled;  ///< Their last chunk is in this batch.
};

/// Puts the request behind those of its priority, or `ahead` of them.
inline void join_by_priority(std::deque<Sequence*>& queue, Sequence& sequence, bool ahead = false) {
  if (queue.empty() || (!ahead && queue.back()->priority <= sequence.priority))
    return queue.push_back(&sequence);
  const auto place =
      std::ranges::lower_bound(queue, sequence.priority + (ahead ? 0 : 1), {}, &Sequence::priority);
  queue.insert(place, &sequence);
}

struct Queues {
  std::deque<Sequence*> inbox;        ///< Delivered, but not yet seen by the scheduler.
  std::deque<Sequence*> expected;     ///< Prefilled in another pool, and waiting for room here.
  std::deque<Sequence*> waiting;      ///< Not yet admitted. The preempted lead their priority.
  std::vector<Sequence*> prefilling;  ///< Admitted, with part of the prompt still to compute.
  std::deque<Sequence*> ready;        ///< Ready to decode, and in no micro-batch yet.
  std::vector<MicroBatch> batches;
  int max_running = 0;
  int running = 0;   ///< All that are admitted.
  int decoders = 0;  ///< Those that are ready or in a micro-batch's decodes.

  bool has_place() const { return running < max_running; }

  void add_ready(Sequence& sequence) {
    ready.push_back(&sequence);
    ++decoders;
  }

  /// Takes in what had been delivered by `cutoff`. A request that already has its KV can decode.
  void receive(Instant cutoff) {
    for (; !inbox.empty() && inbox.front()->delivered <= cutoff; inbox.pop_front()) {
      if (inbox.front()->hold.allocated > 0) {
        add_ready(*inbox.front());
      } else {
        join_by_priority(waiting, *inbox.front());
      }
    }
  }

  /// Micro-batches are kept level, so that every pipeline stage has one to work on.
  void join(MicroBatch& batch) {
    const int share = ceil_div(decoders, static_cast<int>(batches.size()));
    for (; !ready.empty() && batch.decodes->size() < share; ready.pop_front())
      batch.decodes->add(*ready.front());
  }

  Sequence& take_last_prefill() {
    Sequence& last = *prefilling.back();
    prefilling.pop_back();
    return last;
  }

  /// Takes out the request that the policy preempts first: one of `decodes`, or the last prefill.
  Sequence& take_victim(Decodes& decodes, const Policy& policy) {
    Sequence* victim = nullptr;
    for (Sequence* member : decodes.members()) {
      decodes.update(*member);
      if (victim == nullptr || policy.preempts_first(*member, *victim)) victim = member;
    }
    if (!prefilling.empty() && policy.preempts_first(*prefilling.back(), *victim))
      return take_last_prefill();
    decodes.remove(*victim);
    --decoders;
    return *victim;
  }
};

}  // namespace rackcast
