// What clients see, as `vllm bench serve` defines it, summed over some requests. They may come from
// a simulation or from a real server.
#pragma once

#include <array>
#include <vector>

#include "sim/serving/metrics/cache_use.hpp"
#include "sim/serving/metrics/windows.hpp"

namespace rackcast {

enum class Rejection : std::uint8_t { context, kv_capacity, token_budget };
using RejectionCounts = std::array<std::int64_t, 3>;  ///< By Rejection.

/// Nothing for a reply of one token.
std::optional<Duration> time_per_output_token(Duration ttft, Duration e2e, int output_tokens);

struct ServedRequest {
  Instant arrival;
  Duration ttft;
  Duration e2e;
  std::int32_t input_tokens = 0;
  std::int32_t output_tokens = 0;
  std::int32_t reused_tokens = 0;
  std::int32_t request_class = 0;
};

/// Requests that have left the servers. The tokens are those of the completed ones.
struct RequestCounts {
  std::int64_t completed = 0;
  RejectionCounts rejections{};
  std::int64_t within_limits = 0;
  std::int64_t input_tokens = 0;
  std::int64_t reused_tokens = 0;
  std::int64_t output_tokens = 0;

  std::int64_t rejected() const { return rejections[0] + rejections[1] + rejections[2]; }
  void count(const ServedRequest& request, bool is_within_limits);
  void add_counts(const RequestCounts& other, int sign = 1);
};

/// What requests are held to.
struct ServiceLevel {
  ServiceLevel(Slo the_slo, const Workload& workload)
      : slo(std::move(the_slo)), windows(slo, workload) {}

  Slo slo;
  Windows windows;
};

class Tally : public RequestCounts {
 public:
  struct ClassTally {
    std::array<Histogram, metric_count> latencies;  ///< Gaps are not told apart by class.
    std::int64_t rejected = 0;

    const Histogram& latency(Metric metric) const {
      return latencies[static_cast<std::size_t>(metric)];
    }
  };

  Tally(const ServiceLevel& level, std::size_t class_count,
        std::size_t exact_samples = Histogram::default_exact_limit);

  /// Says whether the request is within all limits.
  bool add(const ServedRequest& request, const ServiceLevel& level);
  void add_rejection(Instant arrival, int request_class, Rejection reason,
                     const ServiceLevel& level);
  /// `streams` each waited `gap` for the chunk that they got at `now`.
  void add_gap(Duration gap, std::int64_t streams, Instant now, const ServiceLevel& level) {
    latencies_[static_cast<std::size_t>(Metric::itl)].add(gap.value, streams);
    if (gaps_have_windows_) add_to_window(Metric::itl, gap, streams, now, 0, level);
  }
  void merge(const Tally& other);

  /// In seconds, over the completed requests.
  const Histogram& latency(Metric metric) const {
    return latencies_[static_cast<std::size_t>(metric)];
  }
  /// The limit's statistic over the requests that it covers; see `statistic_of`. Rejected ones
  /// count as infinitely slow where they are `unserved`.
  std::optional<double> statistic(const Limit& limit, bool unserved) const;
  std::int64_t requests() const { return completed + rejected(); }
  /// The share of the requests that are within all limits.
  double attainment() const {
    return static_cast<double>(within_limits) /
           static_cast<double>(std::max<std::int64_t>(1, requests()));
  }
  /// The squared coefficient of variation of prompt or reply lengths, whichever is larger.
  double length_dispersion() const;

  /// Completed requests over each limit. For a limit on ITL a request's mean gap counts.
  std::vector<std::int64_t> late;
  std::vector<ClassTally> classes;
  WindowSlots slots;
  CacheUse cache;

 private:
  WindowSlot& slot_at(Instant at, const ServiceLevel& level);
  void add_to_window(Metric metric, Duration time, std::int64_t weight, Instant at,
                     int request_class, const ServiceLevel& level);

  std::array<Histogram, metric_count> latencies_;
  double input_squares_ = 0;
  double output_squares_ = 0;
  bool gaps_have_windows_;
};

}  // namespace rackcast
