// What the replicas of one simulation share.
#pragma once

#include <vector>

#include "base/math/random.hpp"
#include "sim/serving/event_queue.hpp"
#include "sim/serving/outcome.hpp"

namespace rackcast {

struct World {
  World(const Plan& the_plan, const Workload& workload, const SimulationOptions& the_options);

  /// Starts live flows; `event` fires when the last of them has arrived.
  void transfer(Instant now, std::span<const Transfer> transfers, const Event& event);
  /// Queues the events of the transfers that have arrived by `now`.
  void land_transfers(Instant now);
  bool has_transfers() const { return flights_.size() > free_flights_.size(); }
  /// Whether the timeline wants another span.
  bool records_span();

  const Plan& plan;
  const SimulationOptions& options;
  RunOutcome outcome;
  EventQueue events;
  Traffic traffic;
  Random acceptance;

  /// Filled by replicas during an event, and emptied by the simulation after it.
  std::vector<Sequence*> ended;
  std::vector<Sequence*> prefilled;
  std::vector<Sequence*>
      streaming_kv;                 ///< Their last chunk has begun, and KV leaves layer by layer.
  std::vector<Sequence*> admitted;  ///< A decode pool has made room for them.

 private:
  struct Flight {
    Event event;
    TransferSpan span;
  };
  std::vector<Flight> flights_;
  std::vector<std::uint64_t> free_flights_;
};

}  // namespace rackcast
