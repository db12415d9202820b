// The parts of many requests' latencies, summed by how slow the requests were, in bounded memory.
#pragma once

#include <vector>

#include "sim/serving/delays/account.hpp"
#include "sim/serving/metrics/tally.hpp"

namespace rackcast {

/// Its means are nothing where no request has the metric. Gaps belong to no one request, so `itl`
/// has none.
class DelayTally {
 public:
  void add(const ServedRequest& request, const TimeAccount& account, const Slo& slo);
  void merge(const DelayTally& other);

  /// The mean over this share of the requests, the slowest. Those whose latencies are within about
  /// 4% of each other count as equally slow.
  std::optional<Delays> slowest(Metric metric, double share) const;
  /// The mean over the requests that are over the SLO's `index`th limit.
  std::optional<Delays> late(std::size_t index) const;

 private:
  struct Sum {
    double requests = 0;
    Delays time;

    void add(const Sum& other, double times = 1) {
      requests += other.requests * times;
      time.add(other.time, times);
    }
    std::optional<Delays> mean() const {
      return requests > 0 ? std::optional(Delays().add(time, 1 / requests)) : std::nullopt;
    }
  };

  /// Sums by latency, with 16 buckets to an octave. Only those in use take room.
  struct Buckets {
    static constexpr int count = 16 * 48;
    Sum& at(int bucket);

    std::vector<std::uint16_t> places;  ///< By bucket, in `sums` from 1; 0 for none.
    std::vector<Sum> sums;
  };

  static int bucket_of(Duration latency);

  std::array<Buckets, metric_count> by_latency_;
  std::vector<Sum> late_;
};

}  // namespace rackcast
