#include "sim/serving/metrics/series.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {

TimeStep::TimeStep() {
  constexpr std::size_t exact_samples = 64;
  constexpr int bucket_bits = 5;
  latencies.fill(Histogram(exact_samples, bucket_bits));
}

void TimeStep::merge(const TimeStep& other) {
  arrivals += other.arrivals;
  output_tokens += other.output_tokens;
  waiting += other.waiting;
  occupancy.add(other.occupancy);
  for (std::size_t metric = 0; metric < metric_count; ++metric)
    latencies[metric].merge(other.latencies[metric]);
}

TimeStep& TimeSeries::step_at(Instant at) {
  for (; index_of(at) >= most_steps_; step_ *= 2) {
    std::vector<TimeStep> halved((steps_.size() + 1) / 2);
    for (std::size_t index = 0; index < steps_.size(); ++index)
      halved[index / 2].merge(steps_[index]);
    steps_ = std::move(halved);
  }
  const std::size_t index = index_of(at);
  if (index >= steps_.size()) steps_.resize(index + 1);
  return steps_[index];
}

void TimeSeries::spread(Instant from, Instant to, const auto& add) {
  step_at(to);
  for (std::size_t index = index_of(from), last = index_of(to); index <= last; ++index) {
    const Duration start = step_ * static_cast<double>(index);
    add(steps_[index], std::min(to - Instant{}, start + step_) - std::max(from - Instant{}, start));
  }
}

void TimeSeries::add_completion(const ServedRequest& request, Instant now) {
  step_at(now).output_tokens += request.output_tokens;
  spread(request.arrival, request.arrival + request.ttft,
         [](TimeStep& step, Duration time) { step.waiting += time; });
  auto& latencies = step_at(request.arrival).latencies;
  latencies[static_cast<std::size_t>(Metric::ttft)].add(request.ttft.value);
  latencies[static_cast<std::size_t>(Metric::e2e)].add(request.e2e.value);
  if (const auto tpot = time_per_output_token(request.ttft, request.e2e, request.output_tokens))
    latencies[static_cast<std::size_t>(Metric::tpot)].add(tpot->value);
}

void TimeSeries::add_look(const Occupancy& occupancy, Instant until) {
  constexpr double looks_per_step = 4;
  const Duration interval = step_ / looks_per_step;
  const Instant from = next_look_;
  next_look_ = from + interval * (std::floor((until - from) / interval) + 1);
  spread(from, next_look_,
         [&](TimeStep& step, Duration time) { step.occupancy.add(occupancy, time.value); });
}

TimeStep TimeSeries::sum_of(Duration from, Duration to) const {
  const auto first = std::max<std::int64_t>(0, std::llround(from / step_));
  const auto last = std::min<std::int64_t>(std::llround(to / step_), std::ssize(steps_));
  TimeStep sum;
  for (auto index = first; index < last; ++index) sum.merge(steps_[index]);
  sum.length = step_ * static_cast<double>(std::max<std::int64_t>(0, last - first));
  return sum;
}

}  // namespace rackcast
