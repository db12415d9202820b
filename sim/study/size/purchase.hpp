// One candidate sized: its deployment, the evidence for the count, and what has to be bought.
#pragma once

#include "sim/study/size/search/search.hpp"

namespace rackcast {

/// A run in which a smaller deployment misses the SLO.
struct Shortfall {
  Phase pool = Phase::both;
  Deployment deployment;
  std::uint64_t seed = 1;
  std::int64_t requests = 0;
  std::string limit;
  std::optional<Duration> allowed;
  std::optional<Duration> observed;
  std::string reason;
};

struct Purchase {
  Deployment deployment;  ///< With its spares.
  Order order;            ///< In whole nodes or racks.
  Equipment equipment;    ///< Of the order, what the candidate's prices ask for.
};

struct CurvePoint {
  double load = 1;
  RunResult result;
};

struct Sizing {
  SearchOutcome search;
  int simulations = 0;

  /// The rest is set only where the search found a deployment.
  ScenarioSpec minimum;  ///< For the stated load, on the seed on which one replica fewer fails.
  std::optional<RunResult> run;
  std::vector<Shortfall> shortfalls;
  Deployment planned;  ///< For growth and headroom.
  Purchase purchase;
  std::optional<RunResult> degraded;  ///< The purchase at the planned load with nodes down.

  bool found() const { return run.has_value(); }
};

Sizing size_candidate(const Candidate& candidate, const SizingOptions& options);

Equipment equipment_of(const ClusterSpec& cluster, int nodes);
/// The purchase's deployment with as many replicas as its GPUs hold.
Deployment filled(const Purchase& purchase, const ClusterSpec& cluster);

struct WhatIf {
  double load = 1;    ///< Times the planned load.
  double slower = 1;  ///< Times every duration.
};
/// Nothing where no layout then meets the SLO.
std::optional<Purchase> purchase_if(const Candidate& candidate, const SizingOptions& options,
                                    const Sizing& sizing, const WhatIf& change);

/// The highest load of the purchase with every node up and in use.
std::optional<double> highest_load(const Candidate& candidate, const SizingOptions& options,
                                   const Sizing& sizing);

/// The minimum deployment from a light load to an overload.
std::vector<CurvePoint> load_curve(const Sizing& sizing);

}  // namespace rackcast
