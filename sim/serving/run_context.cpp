#include "sim/serving/run_context.hpp"

namespace rackcast {
namespace {

constexpr std::size_t replicas_in_cache = 300;

}  // namespace

RunContext::RunContext(const Plan& the_plan, const Workload& workload,
                       const SimulationOptions& the_options)
    : plan(the_plan),
      options(the_options),
      outcome{Metrics(options.slo, workload, options.keep_requests, options.block_requests,
                      options.series_steps),
              std::vector<PoolOutcome>(plan.pools.size())},
      traffic(*plan.network),
      acceptance(options.seed, acceptance_stream),
      prefetches(plan.pools.front().replicas.size() > replicas_in_cache),
      cold_clients(workload.cold_start ? workload.concurrency.value_or(1) : 0) {}

void RunContext::transfer(Instant now, std::span<const Transfer> transfers, const Event& event) {
  if (free_tags_.empty()) {
    free_tags_.push_back(live_.size());
    live_.emplace_back();
  }
  const std::uint64_t tag = free_tags_.back();
  free_tags_.pop_back();
  LiveTransfer& live = live_[tag];
  live = {event,
          {event.kind != Event::Kind::batch_sent && event.kind != Event::Kind::embedded,
           transfers.front().from,
           transfers.front().to,
           now,
           now,
           {}}};
  for (const Transfer& one : transfers) live.span.size += one.size;
  traffic.start(now, transfers, tag);
}

void RunContext::forget(const std::unordered_set<const void*>& subjects) {
  const auto is_void = [&](const Event& event) {
    return std::visit([&](const void* subject) { return subjects.contains(subject); },
                      event.subject);
  };
  events.erase_if(is_void);
  for (LiveTransfer& live : live_) live.is_void = live.is_void || is_void(live.event);
}

void RunContext::finish_transfers(Instant now) {
  const std::size_t known = free_tags_.size();
  traffic.advance(now, free_tags_);
  for (const std::uint64_t tag : std::span(free_tags_).subspan(known)) {
    LiveTransfer& live = live_[tag];
    if (live.is_void) continue;
    live.event.at = live.span.end = now;
    events.push(live.event);
    if (live.event.kind == Event::Kind::tier_done) continue;
    if (live.span.is_kv) {
      ++outcome.kv_transfers;
      outcome.kv_transfer_time += now - live.span.start;
      outcome.kv_transfer_bytes += live.span.size;
    }
    if (records_span()) outcome.timeline.transfers.push_back(live.span);
  }
}

}  // namespace rackcast
