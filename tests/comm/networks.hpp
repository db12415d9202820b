// Small networks and groups for the tests of collectives and traffic.
#pragma once

#include "comm/fit/calibration.hpp"
#include "comm/network.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

inline Network network_of(const std::string& cluster, int nodes = 1, const Value& fitted = {}) {
  const auto built = std::make_shared<const Cluster>(load_cluster(yaml(cluster)), nodes);
  if (fitted.is_null()) return Network(built);
  const CommCalibration calibration(fitted, {});
  return Network(built, &calibration);
}

/// A profile that leaves the model on its priors, whose closed forms can be worked by hand.
inline Value priors_only() { return yaml("{format: 1, standalone: true, clusters: []}"); }

inline Group gpu_run(int first, int count, int stride = 1) {
  Group group;
  for (int rank = 0; rank < count; ++rank) group.push_back(first + rank * stride);
  return group;
}

}  // namespace rackcast::testing
