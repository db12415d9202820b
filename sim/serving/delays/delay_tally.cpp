#include "sim/serving/delays/delay_tally.hpp"

#include <bit>

namespace rackcast {

void DelayTally::add(const ServedRequest& request, const TimeAccount& account, const Slo& slo) {
  late_.resize(slo.limits.size());
  const auto record = [&](Metric metric, Duration latency, const Sum& parts) {
    constexpr int dropped_bits = 48;  // That leaves 16 buckets to an octave.
    by_latency_[static_cast<std::size_t>(metric)]
               [std::bit_cast<std::uint64_t>(latency.value) >> dropped_bits]
                   .add(parts);
    for (std::size_t index = 0; index < late_.size(); ++index) {
      const Limit& limit = slo.limits[index];
      if (limit.metric == metric && latency > limit.limit && limit.covers(request.request_class))
        late_[index].add(parts);
    }
  };
  Sum whole{1, account.to_first_token()};
  record(Metric::ttft, request.ttft, whole);
  const Delays reply = account.of_reply(request.e2e - request.ttft);
  whole.time.add(reply);
  record(Metric::e2e, request.e2e, whole);
  if (const auto tpot = time_per_output_token(request.ttft, request.e2e, request.output_tokens))
    record(Metric::tpot, *tpot, {1, Delays().add(reply, 1.0 / (request.output_tokens - 1))});
}

void DelayTally::merge(const DelayTally& other) {
  for (std::size_t metric = 0; metric < metric_count; ++metric) {
    for (const auto& [bucket, sum] : other.by_latency_[metric])
      by_latency_[metric][bucket].add(sum);
  }
  late_.resize(std::max(late_.size(), other.late_.size()));
  for (std::size_t index = 0; index < other.late_.size(); ++index)
    late_[index].add(other.late_[index]);
}

std::optional<Delays> DelayTally::slowest(Metric metric, double share) const {
  const auto& buckets = by_latency_[static_cast<std::size_t>(metric)];
  double all = 0;
  for (const auto& [bucket, sum] : buckets) all += sum.requests;
  const double wanted = std::max(1.0, all * share);
  Sum taken;
  for (auto next = buckets.rbegin(); next != buckets.rend() && taken.requests < wanted; ++next)
    taken.add(next->second, std::min(1.0, (wanted - taken.requests) / next->second.requests));
  return taken.mean();
}

std::optional<Delays> DelayTally::late(std::size_t index) const {
  return index < late_.size() ? late_[index].mean() : std::nullopt;
}

}  // namespace rackcast
