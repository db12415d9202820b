// ATOM: a step is all prefill or all decode, and prefill goes first. The newest request is
// preempted.
#pragma once

#include "sim/serving/batching/scheduler.hpp"

namespace rackcast {

class AtomPolicy final : public Policy {
 public:
  /// Prompts go before decodes, so one that kept restarting would never let room come free.
  AtomPolicy() { readmits_whole = true; }

 private:
  void fill(Scheduler& scheduler, NextStep& step) override {
    if (scheduler.has_prefills()) scheduler.continue_prefills(step);
    if (scheduler.can_admit(step)) scheduler.admit_waiting(step);
    if (step.work.empty()) scheduler.add_decodes(step);
  }
};

}  // namespace rackcast
