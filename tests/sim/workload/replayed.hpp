// A log written in a test, loaded as a workload.
#pragma once

#include "sim/workload/trace.hpp"
#include "tests/sim/workload/play.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

using Times = std::vector<double>;

struct Totals {
  std::int64_t requests = 0;
  double input = 0;
  double output = 0;
  double cached = 0;

  bool operator==(const Totals&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Totals& totals) {
    return out << totals.requests << " requests, " << totals.input << " in, " << totals.output
               << " out, " << totals.cached << " cached";
  }
};

inline Workload replayed(std::string_view content, std::string_view keys = "{}") {
  const Scratch scratch;
  return load_workload(yaml(keys).set("trace", scratch.write("trace", content)));
}

inline std::string trace_error(std::string_view content, std::string_view keys = "{}") {
  return error_of([&] { replayed(content, keys); });
}

inline Times arrival_times(const Workload& workload) {
  Times times;
  for (const Request& request : play(workload)) times.push_back(request.arrival.ns / 1e9);
  return times;
}

inline Totals totals_of(const Workload& workload) {
  Totals totals;
  for (const Request& request : play(workload)) {
    ++totals.requests;
    totals.input += request.input_tokens;
    totals.output += request.output_tokens;
    totals.cached += request.cached_tokens;
  }
  return totals;
}

inline Totals totals_of(std::string_view content, std::string_view keys = "{}") {
  return totals_of(replayed(content, keys));
}

}  // namespace rackcast::testing
