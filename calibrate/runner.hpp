// Runs one rank's part of a stage and posts the outcomes.
#pragma once

#include "calibrate/plan/plan.hpp"
#include "calibrate/watchdog.hpp"

namespace rackcast::bench {

/// What a rank measures with.
struct Bench {
  const Team& world;
  const Layout& layout;
  const Backend& backend;
  Watch& watch;

  std::string name() const { return layout.name_of_rank(world.rank()); }
};

/// Collective. `pending` has a '1' for each of the stage's jobs that is to run.
void run_stage(const Bench& bench, const Plan& plan, int stage, const std::string& pending);

/// The types that this device can multiply. Adds a note for each that it cannot.
std::vector<GemmType> supported_types(Device& device, std::vector<std::string>& notes);

/// Collective. Checks each kind of kernel and collective against its reference, prints a line for
/// each, and returns whether all were right on all ranks.
bool check_everything(const Bench& bench, const std::vector<GemmType>& types);

}  // namespace rackcast::bench
