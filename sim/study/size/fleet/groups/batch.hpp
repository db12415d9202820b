// Work with a deadline, done on the GPUs that other services leave free.
#pragma once

#include "sim/study/run_result.hpp"
#include "sim/study/size/question.hpp"

namespace rackcast {

/// The layout in which the fewest GPUs would do the work in time.
struct BatchLayout {
  ScenarioSpec scenario;  ///< With one replica.
  RunResult run;          ///< Of a sample of the requests.
  double rate = 0;        ///< Requests a second of one replica.

  int replica_gpus() const { return run.plan.gpus; }
};

/// Throws Infeasible.
BatchLayout find_batch_layout(const Candidate& candidate, const SizingOptions& options,
                              Duration deadline);

/// The part of some work that is done on one kind of GPU.
struct BatchShare {
  Shifts replicas;  ///< For each of the day's slots.
  std::int64_t requests = 0;
  Duration worst_start;
};

/// The fewest replicas that do so many requests by the deadline, at whatever time of day they are
/// given; or all that there is room for, with the requests that those do. `free` has the GPUs of
/// each slot, and loses those that are taken.
BatchShare take_room(const BatchLayout& layout, std::int64_t requests, Duration deadline,
                     Shifts& free);

/// It starts at the worst time of day.
ScenarioSpec batch_scenario(const BatchLayout& layout, const BatchShare& share);

}  // namespace rackcast
