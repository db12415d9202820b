// TensorRT-LLM: decodes take the token budget first, and prompts may be held back to fill a batch.
#pragma once

#include "sim/serving/batching/scheduler.hpp"

namespace rackcast {

class TrtllmPolicy final : public Policy {
 public:
  TrtllmPolicy() { chunks_whole_blocks = true; }

 private:
  void fill(Scheduler& scheduler, NextStep& step) override {
    scheduler.add_decodes(step);
    if (scheduler.has_prefills()) scheduler.continue_prefills(step);
    if (scheduler.can_admit(step) && !waits_for_more(scheduler, step.work))
      scheduler.admit_waiting(step);
  }

  bool waits_for_more(const Scheduler& scheduler, const RankWork& work) {
    const EngineSettings& engine = scheduler.pool.engine;
    // With attention DP the ranks are balanced instead.
    if (engine.batch_wait_steps == 0 || scheduler.pool.layout.dp > 1 || work.decodes == 0)
      return false;
    int room = scheduler.budget_left(work);
    for (const Sequence* sequence : scheduler.queues.waiting) {
      if (sequence->prefill_end() > room && !engine.chunked_prefill) break;
      room -= sequence->prefill_end();
      if (room <= 0) break;
    }
    const bool underfilled =
        engine.max_batch_tokens - room < engine.batch_wait_fill * engine.max_batch_tokens;
    waited_steps_ = underfilled && waited_steps_ < engine.batch_wait_steps ? waited_steps_ + 1 : 0;
    return waited_steps_ > 0;
  }

  int waited_steps_ = 0;
};

}  // namespace rackcast
