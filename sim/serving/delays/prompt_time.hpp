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
    const int most = price_decodes(ranks, costs);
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
  /// Prices them again only once the batch has changed by an eighth. Returns the most prompt tokens
  /// of any rank.
  int price_decodes(std::span<const RankWork> ranks, StepCosts& costs) {
    constexpr int tolerance = 8;
    std::int64_t decodes = 0;
    std::int64_t context = 0;
    int most = 0;
    for (const RankWork& work : ranks) {
      decodes += work.decodes;
      context += work.context;
      most = std::max(most, work.fresh);
    }
    if (std::abs(decodes - decodes_) * tolerance <= decodes &&
        std::abs(context - context_) * tolerance <= context)
      return most;
    decodes_ = decodes;
    context_ = context;
    scratch_.clear();
    for (const RankWork& work : ranks)
      scratch_.push_back(
          {work.decodes, work.context, work.windowed_contexts, work.longest_context});
    const Cost cost = decodes > 0 ? costs.step(scratch_, 0).cost : Cost();
    alone_ = cost.total();
    attention_ = cost[Part::attention];
    return most;
  }

  std::int64_t decodes_ = 0;
  std::int64_t context_ = 0;
  Duration alone_;
  Duration attention_;
  std::vector<RankWork> scratch_;
};

}  // namespace rackcast
