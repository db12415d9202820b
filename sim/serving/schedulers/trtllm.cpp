// TensorRT-LLM: generation is charged first, and prompts may be held back to fill a batch.
#include "sim/serving/schedulers/scheduler.hpp"

namespace rackcast {
namespace {

class TrtllmScheduler final : public Scheduler {
 public:
  explicit TrtllmScheduler(const SchedulerContext& context)
      : Scheduler(context),
        wait_steps_(context.pool.layout.dp == 1 ? engine_.batch_wait_steps : 0) {}

 private:
  void fill(MicroBatch& batch, bool may_admit, RankWork& work) override {
    add_decodes(batch, work);
    if (!prefilling_.empty()) continue_prefills(batch, work);
    if (may_admit && !waiting_.empty() && !waits_for_more(work)) admit_waiting(batch, work);
  }

  bool waits_for_more(const RankWork& work) {
    if (wait_steps_ == 0 || work.decodes == 0) return false;
    int room = budget_left(work);
    for (const Sequence* sequence : waiting_) {
      if (sequence->prefill_end() > room && !engine_.chunked_prefill) break;
      room -= sequence->prefill_end();
      if (room <= 0) break;
    }
    const bool thin =
        engine_.max_batch_tokens - room < engine_.batch_wait_fill * engine_.max_batch_tokens;
    waited_ = thin && waited_ < wait_steps_ ? waited_ + 1 : 0;
    return waited_ > 0;
  }

  int wait_steps_;  ///< With attention DP the ranks are balanced instead.
  int waited_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_trtllm_scheduler(const SchedulerContext& context) {
  return std::make_unique<TrtllmScheduler>(context);
}

}  // namespace rackcast
