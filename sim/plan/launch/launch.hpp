// How a plan is started on real servers: a command for each pool, and one for their router.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/plan/launch/router.hpp"

namespace rackcast {

struct PoolLaunch {
  Phase pool = Phase::both;
  int replicas = 0;
  int nodes = 1;  ///< This and the next are those of one replica.
  int gpus_per_node = 1;
  /// Each of a replica's nodes runs it, or each of its GPUs where `under_mpi`. Empty where no
  /// server would start, and the notes then say why.
  LaunchLine line;
  std::string job_step;  ///< The same command for a step of a Slurm job.
  bool under_mpi = false;
  std::string release;
  std::string image;  ///< Empty where none is known.
  std::string architecture;

  int gpus() const { return nodes * gpus_per_node; }
};

struct Launch {
  std::vector<PoolLaunch> pools;
  std::optional<RouterLaunch> router;  ///< One replica needs none.

  /// Why there are no commands; empty where there are.
  std::string obstacle;
  /// Why there is none for a router that is needed.
  std::string without_router;
};

/// `deployment` is the plan's with as many replicas as are to run.
Launch launch_of(const Plan& plan, const System& system, const Deployment& deployment);

}  // namespace rackcast
