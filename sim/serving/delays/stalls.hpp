// Keeps one scheduler's StallClock, and the accounts of the requests that wait or prefill there.
#pragma once

#include <ranges>

#include "sim/serving/batching/queues.hpp"

namespace rackcast {

class Stalls {
 public:
  /// The time by which its prompts lengthen a step, and the share of that which is attention.
  struct PromptTime {
    Duration time;
    double attention_share = 0;
  };

  /// A request for which the batch has no place waits in the queue, whatever holds up its head.
  void begin_wait(Sequence& sequence, const Queues& queues, Instant now) {
    if (std::ssize(queues.inbox) + std::ssize(queues.waiting) >= free_places(queues))
      return sequence.account.turn(now, Delay::queue);
    sequence.account.turn(now, Delay::queue, &clock);
    newcomers_.push_back(&sequence);
  }

  /// A request has left the queue, so those that stay wait in line behind it.
  void admit(Sequence& sequence, Instant now) {
    for (Sequence* newcomer : newcomers_) {
      if (newcomer != &sequence) join_line(*newcomer, now);
    }
    newcomers_.clear();
    if (sequence.preemptions == 0) sequence.account.turn(now, Delay::prefill, &clock);
  }

  /// Call after planning a step. `lacks_room` says that the first request did not fit.
  void note_queue(const Queues& queues, bool lacks_room, Instant now) {
    const Delay cause = queues.waiting.empty()                    ? Delay::queue
                        : queues.waiting.front()->preemptions > 0 ? Delay::preemption
                        : lacks_room                              ? Delay::kv_room
                                                                  : Delay::queue;
    if (cause != clock.hold()) clock.hold_queue(now, cause);
    if (cause == Delay::queue) return;
    // Those that have gained a place are the last with one, or have come first by their priority.
    const auto placed = queues.waiting | std::views::take(free_places(queues));
    const auto join_until_known = [&](auto requests) {
      for (Sequence* sequence : requests) {
        if (sequence->account.has_clock() || sequence->preemptions > 0) break;
        join_line(*sequence, now);
      }
    };
    join_until_known(placed);
    join_until_known(placed | std::views::reverse);
  }

  void add_chunk(Sequence& sequence, int tokens) {
    chunks_.push_back({&sequence, 1.0 * tokens, tokens * (sequence.computed + tokens / 2.0)});
  }

  /// Shares the time among the planned step's chunks. Returns that of the preempted requests.
  Duration credit_chunks(const PromptTime& prompts) {
    Chunk all;
    for (const Chunk& chunk : chunks_)
      all = {nullptr, all.tokens + chunk.tokens, all.pairs + chunk.pairs};
    Duration recomputing;
    for (const Chunk& chunk : chunks_) {
      const Duration own =
          prompts.time * (chunk.pairs / all.pairs * prompts.attention_share +
                          chunk.tokens / all.tokens * (1 - prompts.attention_share));
      if (chunk.sequence->preemptions > 0) {
        recomputing += own;
      } else {
        chunk.sequence->account.credit_prompt(own);
      }
    }
    chunks_.clear();
    return recomputing;
  }

  void forget_requests() { newcomers_.clear(); }

  StallClock clock;

 private:
  struct Chunk {
    Sequence* sequence = nullptr;
    double tokens = 0;
    double pairs = 0;  ///< As in RankWork.
  };

  static int free_places(const Queues& queues) {
    return std::max(0, queues.max_running - queues.running);
  }
  void join_line(Sequence& sequence, Instant now) {
    sequence.account.turn(now, Delay::queue, &clock, /*is_in_line=*/true);
  }

  std::vector<Sequence*> newcomers_;  ///< They came after the last admission.
  std::vector<Chunk> chunks_;
};

}  // namespace rackcast
