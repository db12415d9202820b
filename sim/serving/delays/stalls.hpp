// Keeps one scheduler's StallClock, and the accounts of the requests that wait or prefill there.
// It is used only where they have accounts.
#pragma once

#include <tuple>

#include "sim/serving/batching/queues.hpp"

namespace rackcast {

class Stalls {
 public:
  /// The time by which its prompts lengthen a step, and the part of that which is attention.
  struct PromptTime {
    Duration time;
    Duration attention;
  };

  /// A request for which the batch has no place waits in the queue, whatever holds up its head.
  void begin_wait(Sequence& sequence, const Queues& queues, Instant now) {
    if (std::ssize(queues.inbox) + std::ssize(queues.waiting) >= free_places(queues))
      return sequence.account->turn(now, Delay::queue);
    sequence.account->turn(now, Delay::queue, &clock);
    newcomers_.push_back(&sequence);
  }

  /// A request has left the queue, so those that stay wait in line behind it.
  void admit(Sequence& sequence, Instant now) {
    for (Sequence* newcomer : newcomers_) {
      if (newcomer != &sequence) join_line(*newcomer, now);
    }
    newcomers_.clear();
    if (sequence.preemptions == 0) sequence.account->turn(now, Delay::prefill, &clock);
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
    const int places = std::min(free_places(queues), static_cast<int>(queues.waiting.size()));
    const std::tuple now_seen(places, queues.running, queues.waiting.front());
    if (std::exchange(last_seen_, now_seen) == now_seen) return;
    // In a long queue, the next to gain a place were last touched long ago.
    if (places + 1 < std::ssize(queues.waiting)) {
      prefetch(queues.waiting[places]->account, sizeof(TimeAccount));
      prefetch(queues.waiting[places + 1], sizeof(Sequence));
    }
    const auto joins = [&](Sequence* sequence) {
      if (sequence->account->has_clock() || sequence->preemptions > 0) return false;
      join_line(*sequence, now);
      return true;
    };
    int first = 0;
    while (first < places && joins(queues.waiting[first])) ++first;
    int last = places - 1;
    while (last > first && joins(queues.waiting[last])) --last;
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
      const Duration own = chunks_.size() == 1 ? prompts.time
                                               : prompts.attention * (chunk.pairs / all.pairs) +
                                                     (prompts.time - prompts.attention) *
                                                         (chunk.tokens / all.tokens);
      if (chunk.sequence->preemptions > 0) {
        recomputing += own;
      } else {
        chunk.sequence->account->credit_prompt(own);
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
    sequence.account->turn(now, Delay::queue, &clock, /*is_in_line=*/true);
  }

  std::vector<Sequence*> newcomers_;  ///< They came after the last admission.
  std::vector<Chunk> chunks_;
  std::tuple<int, int, const Sequence*> last_seen_;
};

}  // namespace rackcast
