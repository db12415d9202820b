#include "sim/serving/world.hpp"

namespace rackcast {
namespace {

/// Far from the workload's streams.
constexpr std::uint64_t acceptance_stream = 1 << 20;

}  // namespace

World::World(const Plan& the_plan, const Workload& workload, const SimulationOptions& the_options)
    : plan(the_plan),
      options(the_options),
      outcome{Metrics(options.slo, workload, options.keep_requests, options.block_requests),
              std::vector<PoolOutcome>(plan.pools.size())},
      traffic(*plan.network),
      acceptance(options.seed, acceptance_stream) {}

void World::transfer(Instant now, std::span<const Transfer> transfers, const Event& event) {
  if (free_flights_.empty()) {
    free_flights_.push_back(flights_.size());
    flights_.emplace_back();
  }
  const std::uint64_t tag = free_flights_.back();
  free_flights_.pop_back();
  Flight& flight = flights_[tag];
  flight = {
      event,
      {event.sequence != nullptr, transfers.front().from, transfers.front().to, now, now, {}}};
  for (const Transfer& one : transfers) flight.span.size += one.size;
  traffic.start(now, transfers, tag);
}

void World::land_transfers(Instant now) {
  const std::size_t known = free_flights_.size();
  traffic.advance(now, free_flights_);
  for (const std::uint64_t tag : std::span(free_flights_).subspan(known)) {
    Flight& flight = flights_[tag];
    flight.event.at = flight.span.end = now;
    events.push(flight.event);
    if (flight.span.is_kv) {
      ++outcome.kv_transfers;
      outcome.kv_transfer_time += now - flight.span.start;
      outcome.kv_transfer_bytes += flight.span.size;
    }
    if (records_span()) outcome.timeline.transfers.push_back(flight.span);
  }
}

bool World::records_span() {
  if (options.timeline_spans == 0) return false;
  Timeline& timeline = outcome.timeline;
  timeline.truncated = timeline.steps.size() + timeline.transfers.size() >= options.timeline_spans;
  return !timeline.truncated;
}

}  // namespace rackcast
