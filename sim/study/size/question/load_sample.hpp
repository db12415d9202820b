// What a workload's requests are like, for those who cannot be given its files.
#pragma once

#include "base/math/histogram.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

struct LoadSample {
  struct Class {
    Histogram input_tokens;
    Histogram output_tokens;
  };

  std::vector<Class> classes;  ///< One where the workload names none.
  std::int64_t requests = 0;
  /// Of prompt tokens, those that an earlier prompt or reply had too.
  double repeated_share = 0;
  /// The busiest minute's requests over the mean, where a trace sets the times.
  std::optional<double> peak_ratio;
};

/// All of a trace, or else enough requests for a 99th percentile.
LoadSample sample_load(const Workload& workload);

}  // namespace rackcast
