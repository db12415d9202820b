// How few replicas, or how much load, still pass.
#pragma once

#include "sim/study/size/search/least_passing.hpp"
#include "sim/study/size/search/trials.hpp"

namespace rackcast {

int gpus_of(const Deployment& deployment);
/// "4 replicas of tp 2", or both pools.
std::string to_text(const Deployment& deployment);
Deployment with_replicas(Deployment deployment, std::size_t pool, int replicas);
/// The largest pool gets `replicas`, and the other keeps its proportion, rounded up.
Deployment scaled_to(Deployment deployment, int replicas);
int most_replicas(const Deployment& deployment);

/// With one step fewer in the pool, which must have several replicas.
Deployment step_below(const Trials& trials, const Deployment& deployment, std::size_t pool);
/// With more replicas, after its trial has missed so many `times` before. The first four go to the
/// pool that sets the limit that was missed, where one does, and later ones to both, in strides
/// that double.
Deployment grown(const Trials& trials, Deployment deployment, const Finding& miss, int times);
/// Takes replicas from a deployment that passes until a step fewer in either pool fails.
Deployment trimmed(const Trials& trials, Deployment deployment, Rigour rigour);
/// Scaled to the least count that passes, to within the trials' step. That is expected at `scale`
/// times the present.
std::optional<Deployment> least_scaled(const Trials& trials, const Deployment& deployment,
                                       double scale, const std::function<bool(int)>& passes);
/// The same layouts with the fewest replicas that pass, expected at `scale` times the present.
std::optional<Deployment> resized(const Trials& trials, const Deployment& deployment, double scale,
                                  Rigour rigour);

/// Loads are tried in steps of this factor.
inline constexpr double load_step = 1.02;
/// The highest multiple of the scenario's load that the deployment sustains, expected at `guess`.
/// Nothing where it sustains none, or the workload has no rate or clients to scale.
std::optional<double> highest_load(const ScenarioSpec& scenario, const TrialPolicy& policy,
                                   const Deployment& deployment, double guess, Rigour rigour);

}  // namespace rackcast
