// vLLM V1: decodes and prompt chunks share one token budget. A step that preempts admits no one.
#pragma once

#include "sim/serving/batching/scheduler.hpp"

namespace rackcast {

class VllmPolicy final : public Policy {
  void fill(Scheduler& scheduler, NextStep& step) override {
    bool preempted = scheduler.add_decodes(step);
    if (scheduler.has_prefills()) preempted = scheduler.continue_prefills(step) || preempted;
    if (!preempted && scheduler.can_admit(step)) scheduler.admit_waiting(step);
  }

  /// The least important goes first, and among equals the one admitted last.
  bool preempts_first(const Sequence& a, const Sequence& b) const override {
    return std::pair(a.priority, a.admission_order) > std::pair(b.priority, b.admission_order);
  }
};

}  // namespace rackcast
