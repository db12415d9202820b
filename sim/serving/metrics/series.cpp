#include "sim/serving/metrics/series.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {

TimeStep::TimeStep() {
  constexpr int bucket_bits = 4;
  latencies.fill(Histogram(/*exact_limit=*/0, bucket_bits));
}

void TimeStep::merge(const TimeStep& other) {
  arrivals += other.arrivals;
  output_tokens += other.output_tokens;

  occupancy.add(other.occupancy);
  for (std::size_t metric = 0; metric < metric_count; ++metric)
    latencies[metric].merge(other.latencies[metric]);
}

TimeSeries::TimeSeries(std::size_t most_steps, Duration least_length) : most_steps_(most_steps) {
  constexpr double shortest_s = 1.0 / 256;
  const double even = least_length.value / static_cast<double>(most_steps + 1);
  step_ = seconds(std::exp2(std::floor(std::log2(std::max(shortest_s, even)))));
  steps_per_ns_ = 1e-9 / step_.value;
}

void TimeSeries::reach(Instant at) {
  for (; index_of(at) >= most_steps_; step_ *= 2, steps_per_ns_ /= 2) {
    std::vector<TimeStep> halved((steps_.size() + 1) / 2);
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      if (index % 2 == 0) {
        halved[index / 2] = std::move(steps_[index]);
      } else {
        halved[index / 2].merge(steps_[index]);
      }
    }
    steps_ = std::move(halved);
  }
  steps_.resize(std::max(steps_.size(), index_of(at) + 1));
}

void TimeSeries::add_completion(const ServedRequest& request, Instant now) {
  step_at(now).output_tokens += request.output_tokens;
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
  step_at(next_look_);
  for (std::size_t index = index_of(from); index <= index_of(next_look_); ++index) {
    const Duration start = step_ * static_cast<double>(index);
    const Duration held =
        std::min(next_look_ - Instant{}, start + step_) - std::max(from - Instant{}, start);
    steps_[index].occupancy.add(occupancy, held.value);
  }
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
