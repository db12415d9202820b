// Fitting every parameter of the libraries' models to one cluster, as the shipped profiles are.
#pragma once

#include "comm/fit/profile.hpp"
#include "comm/fit/rows.hpp"

namespace rackcast {

/// `sweeps` have measured times, and are all of one cluster.
ClusterFit fit_from_priors(const std::vector<Sweep>& sweeps);

}  // namespace rackcast
