// The search for the deployment with the fewest GPUs: bounds prune, and simulations decide.
#pragma once

#include "sim/study/size/search/counts.hpp"

namespace rackcast {

struct SearchOutcome {
  std::optional<Deployment> best;
  std::string reason;    ///< Where there is none.
  int smallest_fit = 0;  ///< The fewest GPUs that hold the model.
  /// Of the layouts with fewer GPUs than `best` has in all, the one with the highest bound.
  std::optional<Deployment> next_smaller;
  int layouts = 0;
  int settings = 0;
  int ruled_out_by_bounds = 0;
};

/// With enough replicas added to each pool to replace those on any `nodes_down` nodes.
Deployment with_spares(Deployment deployment, const ClusterSpec& cluster, int nodes_down);
/// The GPUs that a deployment takes up, with the gaps that keep replicas inside scale-up domains.
int footprint(const Deployment& deployment, const ClusterSpec& cluster);
int nodes_of(const Deployment& deployment, const ClusterSpec& cluster);

/// The deployment behind the trials' router that passes on every seed and has the smallest
/// footprint with its spares. The answer and the counts are the same on any number of threads.
SearchOutcome find_cheapest(const Trials& trials, const SearchSpace& space, int nodes_down = 0,
                            Rigour rigour = Rigour::all_seeds);

}  // namespace rackcast
