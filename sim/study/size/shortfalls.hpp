// The evidence for a count: its own run, and the smaller deployments that miss the SLO.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// Sets the candidate's minimum and its run, and finds what keeps it from being smaller.
void gather_evidence(const Trials& trials, const Deployment& deployment, SizedCandidate& sized);

}  // namespace rackcast
