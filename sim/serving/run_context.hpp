// What the pools and replicas of one simulation share: the event queue, the network and the
// results.
#pragma once

#include <unordered_set>
#include <vector>

#include "base/math/random.hpp"
#include "sim/serving/event_queue.hpp"
#include "sim/serving/outcome.hpp"

namespace rackcast {

/// Numbers of random streams, far from the workload's.
enum RandomStream : std::uint32_t {
  acceptance_stream = 1 << 20,
  earlier_turns_stream,
  routing_stream
};

struct RunContext {
  RunContext(const Plan& the_plan, const Workload& workload, const SimulationOptions& the_options);

  /// Starts live flows; `event` fires when the last of them has arrived.
  void transfer(Instant now, std::span<const Transfer> transfers, const Event& event);
  /// Queues the events of the transfers that have arrived by `now`.
  void finish_transfers(Instant now);
  /// Drops the events, queued or waiting for a transfer, that are about any of these.
  void forget(const std::unordered_set<const void*>& subjects);
  bool has_transfers() const { return live_.size() > free_tags_.size(); }
  /// Whether the timeline wants another span.
  bool records_span() {
    if (options.timeline_spans == 0) return false;
    Timeline& timeline = outcome.timeline;
    timeline.truncated =
        timeline.steps.size() + timeline.transfers.size() >= options.timeline_spans;
    return !timeline.truncated;
  }

  const Plan& plan;
  const SimulationOptions& options;
  RunOutcome outcome;
  EventQueue events;
  Traffic traffic;
  Random acceptance;  ///< Draws which draft tokens are accepted.

  Instant clock;
  bool prefetches = false;  ///< The replicas' state is too large for the processor's cache.
  int cold_clients = 0;     ///< Those who meet servers that were never warmed up.

  /// Filled by replicas during an event, and emptied by the simulation after it.
  std::vector<Sequence*> ended;
  std::vector<Sequence*> prefilled;
  std::vector<Sequence*> streaming_kv;  ///< In their last chunk, while KV leaves layer by layer.
  std::vector<Sequence*> admitted;      ///< A decode pool has made room for them.
  std::vector<Sequence*> loaded;        ///< Their KV has come from the tiers below the GPU.

  /// Scratch, for the work of a step that is still to come and its ranks' windowed contexts.
  std::vector<RankWork> work_ahead;
  std::vector<std::vector<std::int64_t>> windowed_ahead;

 private:
  struct LiveTransfer {
    Event event;
    TransferSpan span;
    bool is_void = false;
  };
  std::vector<LiveTransfer> live_;
  std::vector<std::uint64_t> free_tags_;
};

}  // namespace rackcast
