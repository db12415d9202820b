// What sets one engine's scheduler apart from another's. Each policy is one file in this folder.
#pragma once

#include <memory>

#include "sim/plan/plan.hpp"
#include "sim/serving/sequence.hpp"

namespace rackcast {

class Scheduler;
struct NextStep;

class Policy {
 public:
  virtual ~Policy() = default;

  /// Chooses the decodes and prompt chunks of the next step.
  virtual void fill(Scheduler& scheduler, NextStep& step) = 0;
  /// Whether `a` is preempted before `b`. The usual victim is the one admitted last.
  virtual bool preempts_first(const Sequence& a, const Sequence& b) const {
    return a.admission_order > b.admission_order;
  }

  bool chunks_whole_blocks = false;  ///< A prompt is cut only at the end of a KV block.
  bool readmits_whole = false;       ///< A preempted request waits until all of its prompt fits.
};

/// `name` is one of `engine_names()`.
std::unique_ptr<Policy> make_policy(std::string_view name);

}  // namespace rackcast
