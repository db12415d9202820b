// What one replica could serve at the very best. It spares simulations: it can rule out, and never
// pass.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "sim/plan/cost/step_cost.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

/// A workload in means, from a sample of its requests.
struct Demand {
  double rate = 0;  ///< The least that must be served each second; 0 where that is not known.
  double input = 0;
  double fresh = 0;  ///< The part of `input` that an endless prefix cache would not hold.
  double own = 0;    ///< The part that no other running request can have too.
  double output = 0;
  double context = 0;        ///< Of a decoding sequence, over all output tokens.
  double longest_reply = 0;  ///< Of its class, likewise.
  std::vector<int> fresh_sorted;
};

/// From its first requests. Those that are not `served` cost nothing. `rate` is left at 0.
Demand sample_demand(const Workload& workload, std::uint64_t seed, std::size_t requests,
                     const std::function<bool(const Request&)>& served);
Demand demand_of(const ScenarioSpec& scenario);

struct BatchLimits {
  int tokens = 0;
  int size = 0;
};

struct ReplicaBound {
  double rate = 0;  ///< Requests a second; 0 where even a lone request misses a limit.
  int batch = 0;    ///< The most decodes in a step that the SLO, the KV cache and the limits allow.
  std::string reason;    ///< Where the rate is 0.
  double shortfall = 0;  ///< The factor by which that limit is missed.
};

/// Takes traffic as perfectly even, and prices a few steps instead of simulating it.
class ReplicaBounds {
 public:
  /// Of the pool's first replica. The first two must outlive this.
  ReplicaBounds(const Pool& pool, const Demand& demand, std::vector<Limit> limits = {});

  ReplicaBound at(Phase phase, const BatchLimits& limits);
  /// Requests a second in the pool's own phase, at the best of its batch sizes.
  double highest_rate();

 private:
  Duration pass_time(const RankWork& work, bool on_every_rank = true);
  RankWork with_prompts(RankWork work, int tokens) const;
  Duration lone_prompt_time(int tokens, int budget);
  std::int32_t held_tokens() const;
  Duration token_time(int batch, Phase phase, int budget);
  std::optional<ReplicaBound> missed_alone(Phase phase, int budget);

  const Pool& pool_;
  const Demand& demand_;
  std::vector<Limit> limits_;
  std::deque<StepCosts> stages_;
};

}  // namespace rackcast
