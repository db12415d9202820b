// Static batching: a batch is padded to its longest prompt, and no one joins or frees a place
// until its longest reply has ended.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "sim/serving/batching/scheduler.hpp"

namespace rackcast {

class StaticBatchPolicy final : public Policy {
  void fill(Scheduler& scheduler, NextStep& step) override {
    scheduler.add_decodes(step);
    if (step.work.decodes > 0) {
      pad_decodes(scheduler, step.work);
    } else if (scheduler.can_admit(step) && scheduler.kv.used() == 0) {
      start_batch(scheduler, step);
    }
  }

  /// In a pipeline the batch is split over micro-batches, of which only the lengths are padded.
  void pad_decodes(Scheduler& scheduler, RankWork& work) {
    const bool pipelined = scheduler.pool.layout.pp > 1;
    const int places = pipelined ? work.decodes : std::max(places_, work.decodes);
    scheduler.padding_tokens += places - work.decodes;
    if (!pipelined) ++length_;
    work.context = std::max(work.context * places / work.decodes, std::int64_t{places} * length_);
    work.windowed_contexts = {};  // Padding makes all alike.
    work.decodes = places;
  }

  void start_batch(Scheduler& scheduler, NextStep& step) {
    std::deque<Sequence*>& waiting = scheduler.queues.waiting;
    if (scheduler.pool.engine.length_grouping) {
      // The oldest request goes, with those nearest to it in length.
      constexpr std::ptrdiff_t batches_ahead = 16;
      const int oldest = waiting.front()->prefill_end();
      const auto seen = std::min(std::ssize(waiting), batches_ahead * scheduler.queues.max_running);
      std::ranges::stable_sort(
          waiting.begin(), waiting.begin() + seen, {},
          [&](const Sequence* sequence) { return std::abs(sequence->prefill_end() - oldest); });
      take_batch(scheduler, step);
      std::ranges::sort(waiting.begin(), waiting.begin() + (seen - places_), {}, &Sequence::id);
    } else {
      take_batch(scheduler, step);
    }
    for (const Sequence* sequence : step.batch.prefilled) {
      step.work.add_chunk(length_, 0, true);
      scheduler.count_images(sequence->request, 0, sequence->prefill_end(), step.work);
      scheduler.padding_tokens += length_ - sequence->prefill_end();
    }
  }

  void take_batch(Scheduler& scheduler, NextStep& step) {
    const Queues& queues = scheduler.queues;
    const KvLayout& layout = scheduler.kv.layout();
    int reply = 0;
    length_ = 0;
    for (places_ = 0; !queues.waiting.empty() && places_ < queues.max_running; ++places_) {
      Sequence& next = *queues.waiting.front();
      const int prompt = std::max(length_, next.prefill_end());
      reply = std::max(reply, next.request.output_tokens);
      const std::int64_t size = places_ + 1;
      const bool fits = size * prompt <= scheduler.pool.engine.max_batch_tokens &&
                        size * layout.units_for(prompt + reply) <= layout.capacity_units;
      if (places_ > 0 && !fits) break;
      length_ = prompt;
      scheduler.admit(scheduler.queues.waiting);
      scheduler.run_chunk(next, next.prefill_end(), step);
    }
    step.work = {};  // The prompts are priced at their padded length instead.
  }

  int places_ = 0;
  int length_ = 0;  ///< Of every padded sequence.
};

}  // namespace rackcast
