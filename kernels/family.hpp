// What the header of every kernel family needs. Its sizes are those that one GPU sees.
#pragma once

#include "base/estimate.hpp"
#include "topologies/precision.hpp"

namespace rackcast {

class KernelModel;

namespace kernels {
struct Op;
}

/// `batch` sequences, each with `fresh` causal query tokens after `cached` earlier ones.
struct PrefillLoad {
  double batch = 1;
  double fresh = 1;
  double cached = 0;
  bool causal = true;  ///< False: the queries see the `cached` tokens alone, as in a ring step.

  bool empty() const { return batch <= 0 || fresh <= 0 || (!causal && cached <= 0); }
};

/// `batch` sequences with `queries` new tokens each (more than one when verifying a draft).
struct DecodeLoad {
  double batch = 1;
  double mean_context = 1;
  double longest_context = 0;  ///< 0: the same as the mean.
  double queries = 1;

  bool empty() const { return batch <= 0 || queries <= 0; }
};

}  // namespace rackcast
