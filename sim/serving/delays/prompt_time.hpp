// The time by which its prompts make a step longer than its decodes alone would be.
#pragma once

#include <cstdlib>

#include "sim/plan/cost/step_cost.hpp"
#include "sim/serving/batching/scheduler.hpp"

namespace rackcast {

/// One for each replica.
class PromptTimer {
 public:
  /// Puts a step that starts now on its schedulers' clocks. Ranks work side by side, so all of them
  /// wait for the one with the most.
  void account(std::span<const RankWork> ranks, const Cost& cost, Duration whole, StepCosts& costs,
               std::span<Scheduler> schedulers, Instant now) {
    Batch batch;
    int most = 0;
    for (const RankWork& work : ranks) {
      batch = {batch.decodes + work.decodes, batch.context + work.context};
      most = std::max(most, work.fresh);
    }
    if (!batch.is_near(priced_)) price_decodes(ranks, batch, costs);
    const Duration time = std::max(Duration(), whole - alone_);
    const Duration attention = std::clamp(cost[Part::attention] - attention_, Duration(), time);
    Duration recomputing;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (ranks[rank].fresh == 0) continue;
      const double share = ranks[rank].fresh == most ? 1 : 1.0 * ranks[rank].fresh / most;
      recomputing = std::max(
          recomputing, schedulers[rank].stalls.credit_chunks({time * share, attention * share}));
    }
    const Instant end = now + whole;
    for (Scheduler& scheduler : schedulers)
      scheduler.stalls.clock.start_step(now, end, time - recomputing, recomputing);
  }

 private:
  struct Batch {
    std::int64_t decodes = 0;
    std::int64_t context = 0;

    /// Within an eighth.
    bool is_near(const Batch& other) const {
      constexpr int parts = 8;
      return std::abs(decodes - other.decodes) * parts <= decodes &&
             std::abs(context - other.context) * parts <= context;
    }
  };

  [[gnu::noinline]] void price_decodes(std::span<const RankWork> ranks, Batch batch,
                                       StepCosts& costs) {
    priced_ = batch;
    scratch_.clear();
    for (const RankWork& work : ranks)
      scratch_.push_back(
          {work.decodes, work.context, work.windowed_contexts, work.longest_context});
    const Cost cost = batch.decodes > 0 ? costs.step(scratch_, 0).cost : Cost();
    alone_ = cost.total();
    attention_ = cost[Part::attention];
  }

  Batch priced_;  ///< The decodes whose step alone takes these two times.
  Duration alone_;
  Duration attention_;
  std::vector<RankWork> scratch_;
};

}  // namespace rackcast
