#include "sim/serving/metrics/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

Throughput each_second(const RequestCounts& counts, Duration time) {
  if (time <= Duration()) return {};
  const auto rate = [&](std::int64_t count) { return static_cast<double>(count) / time.value; };
  return {rate(counts.completed), rate(counts.input_tokens), rate(counts.output_tokens),
          rate(counts.within_limits)};
}

/// A schedule may bring a stated count of requests much sooner than its mean rate does.
Duration least_length(const Workload& workload) {
  const std::optional<double> rate = workload.offered_rate();
  if (!rate || workload.until_steady || !workload.arrivals.schedule.empty()) return {};
  return seconds(static_cast<double>(workload.requests) / *rate);
}

}  // namespace

Metrics::Metrics(const Slo& slo, const Workload& workload, bool keep_records, double block_requests,
                 std::size_t series_steps)
    : measured(ServiceLevel(slo, workload), workload.class_names.size()),
      series(series_steps, series_steps > 0 ? least_length(workload) : Duration()),
      class_names(workload.class_names),
      level_(slo, workload),
      keep_records_(keep_records),
      explains_(series_steps > 0),
      warmup_requests_(workload.warmup_requests) {
  constexpr double stated_run_units = 16;
  const std::optional<Cycle> cycle = workload.cycle();
  if (!workload.until_steady) {
    unit_ = cycle ? HUGE_VAL : static_cast<double>(workload.requests) / stated_run_units;
  } else {
    rate_ = workload.offered_rate().value_or(0);
    unit_ = block_requests;
    if (workload.replay && cycle)
      lap_requests_ = std::max<std::int64_t>(1, std::llround(cycle->requests));
    if (cycle) {
      // A long cycle is measured from an eighth of the way in, so that it is played little more
      // than once.
      period_ = cycle->requests;
      unit_ = period_ * std::ceil(block_requests / period_);
      next_sample_ = offset_ = std::min(unit_, std::max(4 * block_requests, unit_ / 8));
    }
  }
  begin_block(0, {});
}

/// Where a block starts: at 0 to 8 units, then at 10, 12, 14, 16, 20 and so on.
double Metrics::edge(std::size_t block) const {
  if (offset_ > 0 && block-- == 0) return 0;
  if (block == 0) return offset_;
  const auto units = static_cast<double>(block < 8 ? block : (4 + block % 4) << (block / 4 - 1));
  return offset_ + unit_ * units;
}

void Metrics::begin_block(double position, Instant now) {
  constexpr std::size_t few_samples = 1024;
  const bool exact = counters_.arrived < std::int64_t{Histogram::default_exact_limit};
  blocks_.push_back(ArrivalBlock{
      position, now, counters_,
      Tally(level_, class_names.size(), exact ? Histogram::default_exact_limit : few_samples)});
  next_edge_ = edge(blocks_.size());
  progressed_ = true;
}

void Metrics::add_arrival(Sequence& sequence, Instant now) {
  const Request& request = sequence.request;
  // A lap's first request belongs to it, whatever the rounding.
  constexpr double rounding = 1 + 1e-9;
  const double position = rate_ > 0 ? (request.arrival - Instant{}).value * rate_ * rounding
                                    : static_cast<double>(request.id);
  // A block starts on time even where it then waits for its first request.
  while (position >= next_edge_) {
    const bool on_time = rate_ > 0 && now == request.arrival;
    begin_block(next_edge_, on_time ? Instant{} + seconds(next_edge_ / rate_) : now);
  }
  ArrivalBlock& block = blocks_.back();
  const std::int64_t waiting = counters_.waiting();
  block.least_waiting = std::min(block.least_waiting, waiting);
  if (position >= next_sample_) {
    block.open.add(static_cast<double>(counters_.open()));
    block.waiting.add(static_cast<double>(waiting));
    if (period_ > 0) next_sample_ += period_ * std::floor((position - next_sample_) / period_ + 1);
  }
  ++counters_.arrived;
  ++block.unfinished;
  sequence.block = static_cast<std::int32_t>(blocks_.size() - 1);
  sequence.measured =
      (lap_requests_ > 0 ? request.id % lap_requests_ : request.id) >= warmup_requests_;
  if (sequence.measured) first_arrival_ = std::min(first_arrival_, request.arrival);
  last_arrival_ = request.arrival;
  if (explains_) series.add_arrival(request.arrival);
}

void Metrics::finish(const Sequence& sequence, bool was_rejected, Instant now) {
  constexpr std::int64_t progress_interval = 256;
  ArrivalBlock& block = blocks_[sequence.block];
  const bool ends_block = --block.unfinished == 0 && &block != &blocks_.back();
  progressed_ = progressed_ || ends_block || sequence.request.id % progress_interval == 0;
  if (!keep_records_) return;
  const Request& request = sequence.request;
  RequestRecord entry{request.id,
                      request.arrival,
                      request.input_tokens,
                      request.output_tokens,
                      sequence.reused_tokens,
                      sequence.preemptions,
                      sequence.address.replica,
                      was_rejected,
                      request.request_class,
                      request.row};
  if (!was_rejected) {
    entry.queued = sequence.first_scheduled - sequence.request.arrival;
    entry.ttft = sequence.first_token - request.arrival;
    entry.e2e = now - request.arrival;
  }
  records.add(entry);
}

void Metrics::add_rejection(const Sequence& sequence, Rejection reason) {
  ++counters_.rejections.at(static_cast<std::size_t>(reason));
  if (sequence.measured)
    blocks_[sequence.block].tally.add_rejection(sequence.request.arrival,
                                                sequence.request.request_class, reason, level_);
  finish(sequence, true, {});
}

void Metrics::add_completion(const Sequence& sequence, Instant now) {
  const Request& request = sequence.request;
  const ServedRequest served{request.arrival,       sequence.first_token - request.arrival,
                             now - request.arrival, request.input_tokens,
                             sequence.generated,    sequence.reused_tokens,
                             request.request_class};
  if (sequence.measured) {
    last_completion_ = std::max(last_completion_, now);
    blocks_[sequence.block].tally.cache.add(sequence, served.e2e);
  }
  if (explains_) {
    sequence.turn_to(Delay::decode, now);
    if (sequence.measured)
      blocks_[sequence.block].delays.add(served, *sequence.account, level_.slo);
    series.add_completion(served, now);
  }
  counters_.count(served, sequence.measured && blocks_[sequence.block].tally.add(served, level_));
  finish(sequence, false, now);
}

Tally Metrics::tally_of(Stretch stretch) const {
  Tally tally(level_, class_names.size());
  for (std::size_t block = stretch.first; block < stretch.last; ++block)
    tally.merge(blocks_[block].tally);
  return tally;
}

Counters Metrics::added_in(Stretch stretch) const {
  const Counters& start = blocks_[stretch.first].before;
  Counters added = blocks_[stretch.last].before;
  added.add_counts(start, -1);
  added.arrived -= start.arrived;
  added.first_tokens -= start.first_tokens;
  added.preemptions -= start.preemptions;
  added.steps -= start.steps;
  return added;
}

Throughput Metrics::completions_in(Stretch stretch) const {
  return each_second(added_in(stretch), length_of(stretch));
}

void Metrics::take_tallies(Stretch stretch) {
  measured = tally_of(stretch);
  delays = {};
  for (std::size_t block = stretch.first; block < stretch.last; ++block)
    delays.merge(blocks_[block].delays);
}

void Metrics::measure_all() {
  take_tallies({0, blocks_.size()});
  arrivals_from = std::min(first_arrival_, last_arrival_) - Instant{};
  arrivals_to = last_arrival_ - Instant{};
  shown_until = std::max(last_arrival_, last_completion_) - Instant{};
  requests = counters_;
  span = measured.completed > 0 ? last_completion_ - first_arrival_ : Duration();
  throughput = each_second(measured, span);
}

void Metrics::measure(Stretch stretch) {
  take_tallies(stretch);
  arrivals_from = blocks_[stretch.first].start - Instant{};
  shown_until = arrivals_to = blocks_[stretch.last].start - Instant{};
  stretch_end = blocks_[stretch.last].position;
  const Counters added = added_in(stretch);
  requests = {{measured.completed, measured.rejections}, measured.requests()};
  requests.preemptions = added.preemptions;
  const auto arrived = static_cast<double>(std::max<std::int64_t>(1, added.arrived));
  span = length_of(stretch) * (static_cast<double>(requests.arrived) / arrived);
  throughput = each_second(measured, span);
  records.keep(blocks_[stretch.first].before.arrived, blocks_[stretch.last].before.arrived);
}

}  // namespace rackcast
