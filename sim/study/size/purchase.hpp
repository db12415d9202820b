// One candidate sized: its deployment, the evidence for the count, and what has to be bought.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// Finds the minimum, the purchase and its cost, or the reason why there is none. `on_best` is told
/// of the best deployment so far, without its spares.
SizedCandidate size_candidate(const Candidate& candidate, SizingOptions options,
                              const std::function<void(SizingStage, const Deployment&)>& on_best);

/// The search, or for a candidate that fixes its layout, the count alone.
SearchOutcome search_candidate(const Candidate& candidate, const Trials& trials,
                               const SizingOptions& options);
Equipment equipment_of(const ClusterSpec& cluster, int nodes);
/// So many more nodes, in whole racks where they come so, joined to the network of those present.
Order order_of(int nodes, int present_nodes, const Candidate& candidate,
               const SizingOptions& options);
/// Adds a `share` of the KV tiers of a deployment that fills so many GPUs.
void add_tiers(const System& system, const Deployment& deployment, int gpus, double share,
               Equipment& equipment);
/// `deployment` has its spares.
Purchase purchase_of(const Deployment& deployment, const Candidate& candidate,
                     const SizingOptions& options);

/// A scenario whose verdicts are those that steps `slower` times as long would get.
ScenarioSpec on_slower_hardware(ScenarioSpec scenario, double slower);

// The rest need a candidate for which a deployment was found.

/// The purchase's deployment with as many replicas as its GPUs hold.
Deployment filled(const SizedCandidate& sized);
/// With steps that take `slower` times as long, at `load` times the planned load. Nothing where no
/// layout then meets the SLO.
std::optional<Purchase> purchase_if(const SizedCandidate& sized, const SizingOptions& options,
                                    double slower, double load);
std::optional<double> highest_load(const SizedCandidate& sized, const SizingOptions& options);
/// From a light load to an overload.
std::vector<CurvePoint> load_curve(const SizedCandidate& sized, const SizingOptions& options);
/// Sets what follows from the simulations: the range, the unit costs, the racks and the launches.
void derive_figures(SizedCandidate& sized, const SizingOptions& options);

}  // namespace rackcast
