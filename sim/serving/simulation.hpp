// The discrete-event simulation: requests through front ends, routers, replicas and links.
#pragma once

#include "sim/serving/outcome.hpp"

namespace rackcast {

/// Why the deployment cannot serve the request, if it cannot.
std::optional<Rejection> rejection_of(const Request& request, const Plan& plan);

/// With so many requests waiting for a first token, later ones wait in front of the router. They
/// keep their arrival times but are not made until there is room, so a backlog takes no memory.
std::int64_t most_waiting(const Plan& plan, const Workload& workload);

/// Does no I/O beyond reading a streamed trace, and shares nothing, so any number run side by side.
RunOutcome simulate(const Plan& plan, const Workload& workload,
                    const SimulationOptions& options = {});

}  // namespace rackcast
