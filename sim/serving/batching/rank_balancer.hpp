// A prefill on one data-parallel rank stalls all of them, so `dp_balancing` holds prompts back
// until each rank has some.
#pragma once

#include <algorithm>
#include <span>

#include "sim/serving/batching/scheduler.hpp"

namespace rackcast {

class RankBalancer {
 public:
  /// Asked once a step.
  bool admits(std::span<const Scheduler> ranks) {
    const EngineSettings& engine = ranks.front().pool.engine;
    if (engine.dp_balancing_fill > 0) return admits_when_filled(ranks, engine);
    if (!std::ranges::all_of(ranks, &Scheduler::has_decodes)) {
      held_steps_ = 0;
      return true;
    }
    if (std::ranges::all_of(ranks, &Scheduler::wants_prefill)) {
      held_steps_ = 0;
      waited_steps_ = waited_steps_ < engine.dp_balancing_wait_steps ? waited_steps_ + 1 : 0;
      return waited_steps_ == 0;
    }
    if (++held_steps_ < engine.dp_balancing_timeout_steps) return false;
    held_steps_ = 0;
    return true;
  }

 private:
  /// As ATOM's PrefillDelayer: once every rank has a prompt, it waits for as long as more come.
  bool admits_when_filled(std::span<const Scheduler> ranks, const EngineSettings& engine) {
    bool admits = std::ranges::none_of(ranks, &Scheduler::wants_prefill) ||
                  std::ranges::none_of(ranks, &Scheduler::has_decodes) ||
                  held_steps_++ >= engine.dp_balancing_timeout_steps;
    if (!admits && std::ranges::all_of(ranks, &Scheduler::wants_prefill)) {
      double tokens = 0;
      for (const Scheduler& rank : ranks) tokens += rank.waiting_tokens();
      const double fill = tokens / static_cast<double>(ranks.size()) / engine.max_batch_tokens;
      waited_steps_ = fill > fill_ ? 0 : waited_steps_ + 1;
      fill_ = fill;
      admits = fill >= engine.dp_balancing_fill || waited_steps_ >= engine.dp_balancing_wait_steps;
    }
    if (admits) *this = {};
    return admits;
  }

  int held_steps_ = 0;
  int waited_steps_ = 0;
  double fill_ = 0;
};

}  // namespace rackcast
