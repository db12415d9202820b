// Plays a workload against a server with no queue, where every request takes the same time.
#pragma once

#include <tuple>

#include "sim/workload/workload.hpp"

namespace rackcast::testing {

inline std::vector<Request> play(const Workload& workload, Duration service = seconds(1),
                                 std::uint64_t seed = 1) {
  RequestSource source(with_requests(workload, workload.requests), seed);
  std::vector<Request> requests;
  for (std::size_t done = 0; done < requests.size() || source.next_arrival() != never;) {
    const Instant finish = done < requests.size() ? requests[done].arrival + service : never;
    if (finish < source.next_arrival()) {
      source.finished(requests[done++], finish);
    } else {
      requests.push_back(source.take());
    }
  }
  return requests;
}

inline double arrival_s(const Request& request) { return (request.arrival - Instant{}).value; }

/// Arrival in nanoseconds, input tokens and output tokens of each request.
using Outline = std::vector<std::tuple<std::int64_t, int, int>>;

inline Outline outline_of(const std::vector<Request>& requests) {
  Outline outline;
  for (const Request& r : requests)
    outline.emplace_back(r.arrival.ns, r.input_tokens, r.output_tokens);
  return outline;
}

}  // namespace rackcast::testing
