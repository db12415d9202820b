// Moves a request and its KV from the pool that computed its prompt to the next one.
#pragma once

#include <utility>

#include "sim/plan/cache/handover.hpp"
#include "sim/serving/pool.hpp"

namespace rackcast {

/// The calls come in this order, except that the prefill may end at any time after `offer`.
class KvHandover {
 public:
  KvHandover(RunContext& context, std::deque<ServingPool>& pools)
      : context_(context), pools_(pools) {}

  /// Queues the request at the next pool that has work for it, and says whether there is one that
  /// serves. Its KV stays where it is until that pool has room.
  bool offer(Sequence& sequence) {
    auto next = pools_.begin() + sequence.address.pool + 1;
    while (next != pools_.end() && !next->has_work_for(sequence.request)) ++next;
    if (next == pools_.end() || !next->router.has_server()) return false;
    sequence.handover = {.from = std::exchange(sequence.address, next->router.assign(sequence)),
                         .hold = std::exchange(sequence.hold, {}),
                         .pending = 2};
    next->expect(sequence);
    return true;
  }

  void end_prefill(Sequence& sequence, Instant now) {
    sequence.handover.is_prefilled = true;
    sequence.turn_to(sequence.handover.wait, now);
    pools_[sequence.handover.from.pool].router.release(sequence.handover.from);
    finish_part(sequence, now);
  }

  void start_transfer(Sequence& sequence, Instant now) {
    const auto home = [&](RankAddress at) {
      return KvHome{context_.plan.pools[at.pool], at.replica, at.rank};
    };
    handover_transfers(home(sequence.handover.from), home(sequence.address),
                       sequence.request.input_tokens, transfers_);
    sequence.handover.start = now;
    sequence.handover.wait = Delay::handover;
    if (sequence.handover.is_prefilled) sequence.turn_to(Delay::handover, now);
    context_.transfer(now, transfers_, {.kind = Event::Kind::kv_arrived, .subject = &sequence});
  }

  void end_transfer(Sequence& sequence, Instant now) {
    sequence.handover.time = now - sequence.handover.start;
    finish_part(sequence, now);
  }

 private:
  /// When both the prefill and the transfer are over, frees the old KV and queues `handed_over`.
  void finish_part(Sequence& sequence, Instant now) {
    Sequence::Handover& handover = sequence.handover;
    if (--handover.pending > 0) return;
    pools_[handover.from.pool].free_kv(handover.from, handover.hold, now);
    const Pool& pool = context_.plan.pools[sequence.address.pool];
    const Stage& last = pool.stages.back();
    // However early a transfer starts, the last layer's KV leaves only when it has been computed.
    const bool overlapped = handover.start + handover.time < now;
    const Duration tail =
        overlapped ? handover.time / (last.first_layer + last.layers) : Duration();

    // A fleet adds routers as it grows, so each has the streams of one decode replica.
    const double open_streams = static_cast<double>(context_.outcome.metrics.counters().open()) /
                                static_cast<double>(pool.replicas.size());
    context_.outcome.streams_met += open_streams;
    const EngineTiming& timing = pool.engine.timing;
    const Duration delay =
        tail + seconds(timing.handover_latency + timing.stream_time * open_streams);
    context_.events.push(
        {.at = now + delay, .kind = Event::Kind::handed_over, .subject = &sequence});
  }

  RunContext& context_;
  std::deque<ServingPool>& pools_;
  std::vector<Transfer> transfers_;  ///< Reused, to save an allocation for each request.
};

}  // namespace rackcast
