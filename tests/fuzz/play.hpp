// Plays a workload against a server that answers at once, and checks what every source promises.
#pragma once

#include "sim/workload/workload.hpp"
#include "tests/fuzz/harness.hpp"

namespace rackcast::fuzz {

inline void play(const Workload& workload) {
  RequestSource source(workload, 1);
  Instant now;
  for (std::int64_t count = 0; count < workload.requests && !source.is_spent(); ++count) {
    check(source.next_arrival() != never && source.next_arrival() >= now, "arrivals are in order");
    const Request request = source.take();
    now = request.arrival;
    check(request.output_tokens > 0 && request.cached_tokens < request.input_tokens,
          "a request has work to do");
    check(request.input_tokens + request.output_tokens <= workload.longest_request(),
          "no request passes the bound");
    source.finished(request, now);
  }
  check(workload.until_steady || workload.duration || source.next_arrival() == never,
        "the source ends");
}

}  // namespace rackcast::fuzz
