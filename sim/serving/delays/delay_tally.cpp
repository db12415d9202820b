#include "sim/serving/delays/delay_tally.hpp"

#include <bit>

namespace rackcast {

/// A double's exponent and its first four bits of mantissa, from a microsecond up.
int DelayTally::bucket_of(Duration latency) {
  constexpr int dropped_bits = 48;
  const auto rank = [](double time) {
    return static_cast<int>(std::bit_cast<std::uint64_t>(time) >> dropped_bits);
  };
  return std::clamp(rank(latency.value) - rank(1e-6), 0, Buckets::count - 1);
}

inline DelayTally::Sum& DelayTally::Buckets::at(int bucket) {
  if (places.empty()) places.resize(count);
  std::uint16_t& place = places[bucket];
  if (place == 0) {
    sums.emplace_back();
    place = static_cast<std::uint16_t>(sums.size());
  }
  return sums[place - 1];
}

void DelayTally::add(const ServedRequest& request, const TimeAccount& account, const Slo& slo) {
  if (late_.empty()) late_.resize(slo.limits.size());
  const auto record = [&](Metric metric, Duration latency, const auto& add_parts) {
    const auto count = [&](Sum& sum) {
      ++sum.requests;
      add_parts(sum.time);
    };
    count(by_latency_[static_cast<std::size_t>(metric)].at(bucket_of(latency)));
    for (std::size_t index = 0; index < late_.size(); ++index) {
      const Limit& limit = slo.limits[index];
      if (limit.metric == metric && latency > limit.limit && limit.covers(request.request_class))
        count(late_[index]);
    }
  };
  const Duration reply = request.e2e - request.ttft;
  record(Metric::ttft, request.ttft, [&](Delays& sum) { account.add_wait(sum); });
  record(Metric::e2e, request.e2e, [&](Delays& sum) {
    account.add_wait(sum);
    account.add_reply(reply, 1, sum);
  });
  if (request.output_tokens < 2) return;
  const double each = 1.0 / (request.output_tokens - 1);
  record(Metric::tpot, reply * each, [&](Delays& sum) { account.add_reply(reply, each, sum); });
}

void DelayTally::merge(const DelayTally& other) {
  for (std::size_t metric = 0; metric < metric_count; ++metric) {
    const auto& [places, sums] = other.by_latency_[metric];
    for (int bucket = 0; bucket < std::ssize(places); ++bucket) {
      if (places[bucket] > 0) by_latency_[metric].at(bucket).add(sums[places[bucket] - 1]);
    }
  }
  late_.resize(std::max(late_.size(), other.late_.size()));
  for (std::size_t index = 0; index < other.late_.size(); ++index)
    late_[index].add(other.late_[index]);
}

std::optional<Delays> DelayTally::slowest(Metric metric, double share) const {
  const auto& [places, sums] = by_latency_[static_cast<std::size_t>(metric)];
  double all = 0;
  for (const Sum& sum : sums) all += sum.requests;
  const double wanted = std::max(1.0, all * share);
  Sum taken;
  for (auto place = places.rbegin(); place != places.rend() && taken.requests < wanted; ++place) {
    if (*place == 0) continue;
    const Sum& sum = sums[*place - 1];
    taken.add(sum, std::min(1.0, (wanted - taken.requests) / sum.requests));
  }
  return taken.mean();
}

std::optional<Delays> DelayTally::late(std::size_t index) const {
  return index < late_.size() ? late_[index].mean() : std::nullopt;
}

}  // namespace rackcast
