// A large fleet is many copies of a cell: a few of its replicas, with their share of the load.
#pragma once

#include "sim/study/scenario_spec.hpp"

namespace rackcast {

struct CellSize {
  double share = 1;
  int least_schedulers = 1;  ///< In each pool.
  double rounding = 0;       ///< How far the proportion of two pools may be off, as a share.
};

/// That of the smallest cell that suits `size`. It is 1 where that would be over half of the fleet.
double cell_share(const Deployment& deployment, const CellSize& size);

struct Cell {
  ScenarioSpec scenario;
  double share = 1;
};

/// A cell has its share of the replicas that are alive and of the shared KV tiers, and no faults.
/// It evens out bursts a little less than its fleet, and its flows meet fewer others on the fabric.
Cell cell_of(ScenarioSpec fleet, const CellSize& size);

}  // namespace rackcast
