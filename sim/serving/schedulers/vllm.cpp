// vLLM V1: decodes and prompt chunks share one token budget, and a step that preempts admits no
// one.
#include "sim/serving/schedulers/scheduler.hpp"

namespace rackcast {
namespace {

class VllmScheduler final : public Scheduler {
 public:
  using Scheduler::Scheduler;

 private:
  void fill(MicroBatch& batch, bool may_admit, RankWork& work) override {
    bool preempted = add_decodes(batch, work);
    if (!prefilling_.empty()) preempted = continue_prefills(batch, work) || preempted;
    if (may_admit && !preempted && !waiting_.empty()) admit_waiting(batch, work);
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_vllm_scheduler(const SchedulerContext& context) {
  return std::make_unique<VllmScheduler>(context);
}

}  // namespace rackcast
