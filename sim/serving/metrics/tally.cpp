#include "sim/serving/metrics/tally.hpp"

#include <algorithm>

namespace rackcast {

std::optional<Duration> time_per_output_token(Duration ttft, Duration e2e, int output_tokens) {
  if (output_tokens < 2) return std::nullopt;
  return (e2e - ttft) / (output_tokens - 1);
}

void RequestCounts::count(const ServedRequest& request, bool is_within_limits) {
  ++completed;
  within_limits += is_within_limits ? 1 : 0;
  input_tokens += request.input_tokens;
  reused_tokens += request.reused_tokens;
  output_tokens += request.output_tokens;
}

void RequestCounts::add_counts(const RequestCounts& other, int sign) {
  completed += sign * other.completed;
  for (std::size_t i = 0; i < rejections.size(); ++i) rejections[i] += sign * other.rejections[i];
  within_limits += sign * other.within_limits;
  input_tokens += sign * other.input_tokens;
  reused_tokens += sign * other.reused_tokens;
  output_tokens += sign * other.output_tokens;
}

Tally::Tally(const ServiceLevel& level, std::size_t class_count, std::size_t exact_samples)
    : late(level.slo.limits.size()),
      gaps_have_windows_(!level.windows.is_whole() &&
                         std::ranges::count(level.slo.limits, Metric::itl, &Limit::metric) > 0) {
  latencies_.fill(Histogram(exact_samples));
  classes.assign(class_count, {latencies_});
  // There is a gap for every step, so they go into buckets at once.
  latencies_[static_cast<std::size_t>(Metric::itl)] = Histogram(0);
}

WindowSlot& Tally::slot_at(Instant at, const ServiceLevel& level) {
  return slots.try_emplace(level.windows.slot_of(at), late.size()).first->second;
}

void Tally::add_to_window(Metric metric, Duration time, std::int64_t weight, Instant at,
                          int request_class, const ServiceLevel& level) {
  constexpr Duration least_limit = seconds(1e-12);
  for (std::size_t index = 0; index < late.size(); ++index) {
    const Limit& limit = level.slo.limits[index];
    if (limit.metric == metric && limit.covers(request_class))
      slot_at(at, level).ratios[index].add(time / std::max(limit.limit, least_limit), weight);
  }
}

bool Tally::add(const ServedRequest& request, const ServiceLevel& level) {
  const std::optional<Duration> tpot =
      time_per_output_token(request.ttft, request.e2e, request.output_tokens);
  input_squares_ += static_cast<double>(request.input_tokens) * request.input_tokens;
  output_squares_ += static_cast<double>(request.output_tokens) * request.output_tokens;

  const auto record = [&](Metric metric, Duration time) {
    latencies_[static_cast<std::size_t>(metric)].add(time.value);
    if (!level.windows.is_whole())
      add_to_window(metric, time, 1, request.arrival, request.request_class, level);
    if (!classes.empty())
      classes[request.request_class].latencies[static_cast<std::size_t>(metric)].add(time.value);
  };
  record(Metric::ttft, request.ttft);
  record(Metric::e2e, request.e2e);
  if (tpot) record(Metric::tpot, *tpot);

  const std::array<Duration, metric_count> own{request.ttft, tpot.value_or(Duration()),
                                               tpot.value_or(Duration()), request.e2e};
  bool within = true;
  for (std::size_t index = 0; index < late.size(); ++index) {
    const Limit& limit = level.slo.limits[index];
    if (own[static_cast<std::size_t>(limit.metric)] <= limit.limit ||
        !limit.covers(request.request_class))
      continue;
    within = false;
    ++late[index];
  }
  count(request, within);
  return within;
}

void Tally::add_rejection(Instant arrival, int request_class, Rejection reason,
                          const ServiceLevel& level) {
  ++rejections.at(static_cast<std::size_t>(reason));
  if (!classes.empty()) ++classes[request_class].rejected;
  for (std::size_t index = 0; index < late.size() && !level.windows.is_whole(); ++index) {
    if (level.slo.limits[index].covers(request_class)) ++slot_at(arrival, level).rejected[index];
  }
}

std::optional<double> Tally::statistic(const Limit& limit, bool unserved) const {
  const auto of = [&](const Histogram& sample, std::int64_t served, std::int64_t turned_away) {
    if (sample.count() == 0 && served > 0) return std::optional<double>();
    if (served > 0 && !unserved) turned_away = 0;
    // A rejected request would have had as many gaps as any other.
    if (limit.metric == Metric::itl && served > 0)
      turned_away = turned_away * sample.count() / served;
    return statistic_of(sample, turned_away, limit.percentile);
  };
  if (!limit.scope) return of(latency(limit.metric), completed, rejected());
  Histogram sample;
  std::int64_t served = 0;
  std::int64_t turned_away = 0;
  for (std::size_t index = 0; index < classes.size(); ++index) {
    if (!limit.covers(index)) continue;
    sample.merge(classes[index].latency(limit.metric));
    served += classes[index].latency(Metric::ttft).count();
    turned_away += classes[index].rejected;
  }
  return of(sample, served, turned_away);
}

void Tally::merge(const Tally& other) {
  add_counts(other);
  cache.merge(other.cache);
  input_squares_ += other.input_squares_;
  output_squares_ += other.output_squares_;
  for (std::size_t i = 0; i < late.size(); ++i) late[i] += other.late[i];
  for (std::size_t i = 0; i < metric_count; ++i) latencies_[i].merge(other.latencies_[i]);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    classes[i].rejected += other.classes[i].rejected;
    for (std::size_t metric = 0; metric < metric_count; ++metric)
      classes[i].latencies[metric].merge(other.classes[i].latencies[metric]);
  }
  for (const auto& [number, added] : other.slots) {
    WindowSlot& slot = slots.try_emplace(number, late.size()).first->second;
    for (std::size_t i = 0; i < late.size(); ++i) {
      slot.rejected[i] += added.rejected[i];
      slot.ratios[i].merge(added.ratios[i]);
    }
  }
}

double Tally::length_dispersion() const {
  if (completed == 0) return 0;
  const auto dispersion = [&](double squares, std::int64_t sum) {
    const auto total = static_cast<double>(sum);
    return squares * static_cast<double>(completed) / (total * total) - 1;
  };
  return std::max(dispersion(input_squares_, input_tokens),
                  dispersion(output_squares_, output_tokens));
}

}  // namespace rackcast
