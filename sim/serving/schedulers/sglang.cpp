// SGLang: a step is all prefill or all decode, and prefill goes first. Admission keeps back a
// decaying share of the room that running requests will need.
#include "sim/serving/schedulers/scheduler.hpp"

namespace rackcast {
namespace {

class SglangScheduler final : public Scheduler {
 public:
  using Scheduler::Scheduler;

 private:
  void fill(MicroBatch& batch, bool may_admit, RankWork& work) override {
    if (!prefilling_.empty()) continue_prefills(batch, work);
    if (may_admit && !waiting_.empty()) admit_waiting(batch, work);
    if (!work.empty()) return;
    const bool retracted = add_decodes(batch, work);
    if (engine_.admission != Admission::estimate) return;
    if (retracted) {
      reserve_ratio_ = ratio_after_retraction(*batch.decodes);
    } else {
      const double floor = engine_.reserve_ratio * engine_.reserve_ratio_floor;
      reserve_ratio_ = std::max(
          floor, reserve_ratio_ - (engine_.reserve_ratio - floor) / engine_.reserve_decay_steps);
    }
  }

  bool yields_to(const Sequence& a, const Sequence& b) const override {
    return std::tuple(a.generated, b.request.input_tokens, b.admission_order) <
           std::tuple(b.generated, a.request.input_tokens, a.admission_order);
  }

  static double ratio_after_retraction(const Decodes& survivors) {
    constexpr int steps_ahead = 20;
    double generated = 0;
    double limits = 1;
    for (const Sequence* sequence : survivors.members()) {
      generated += sequence->generated + steps_ahead;
      limits += sequence->request.output_tokens;
    }
    return std::min(1.0, generated / limits);
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_sglang_scheduler(const SchedulerContext& context) {
  return std::make_unique<SglangScheduler>(context);
}

}  // namespace rackcast
