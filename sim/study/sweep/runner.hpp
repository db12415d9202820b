// Shares a sweep's points among this machine's cores and among other ranks.
#pragma once

#include <functional>

#include "base/ranks.hpp"
#include "sim/study/sweep.hpp"
#include "sim/study/sweep/table.hpp"

namespace rackcast {

/// Told each row as it is finished, by one thread at a time.
using RowSink = std::function<void(const SweepRow&)>;

/// Simulates the points that the table lacks. `ranks` is rank 0's end of a job whose other ranks
/// are in `serve_sweep`.
void fill(PointTable& table, const SweepOptions& options = {}, const RowSink& keep = {},
          Ranks* ranks = nullptr);

/// Simulates what rank 0 hands out, until it has no more. `load` is called once rank 0 has
/// accepted the scenario, so that a mistake in it is reported once.
void serve_sweep(Ranks& ranks, const std::function<Value()>& load, int threads = 0);

}  // namespace rackcast
