// Engine timing fitted to the runs of one deployment.
#pragma once

#include "sim/study/measure/timing/timing_lines.hpp"

namespace rackcast {

/// Predicted over measured, for one latency of one run.
struct FitRatio {
  bool is_ttft = false;
  double before = 1;
  double after = 1;
  double held_out = 1;  ///< By the lines of a fit that did not see its run.
};

struct DeploymentFit {
  EngineTiming start;
  EngineTiming timing;
  std::vector<FitRatio> ratios;
};

/// Starts from the timing that the first run was planned with.
DeploymentFit fit_deployment(std::span<const ServingRun* const> runs);

}  // namespace rackcast
