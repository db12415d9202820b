// Simulates every point of a sweep, on this machine's cores and on other ranks.
#pragma once

#include "base/parallel.hpp"
#include "sim/study/sweep/ranks.hpp"
#include "sim/study/sweep/table.hpp"

namespace rackcast {

struct SweepOptions {
  int threads = 0;  ///< 0: every core that this process may use.
  Progress progress;
  /// Told each row as it is finished, by one thread at a time.
  std::function<void(const SweepRow&)> keep;
  /// Once this is true, the running points finish and no more start.
  std::function<bool()> stop;
  /// Rank 0's end of a job whose other ranks are in `serve_sweep`.
  Ranks* ranks = nullptr;
};

/// Simulates the points that the table lacks.
void fill(PointTable& table, const SweepOptions& options = {});

/// Simulates what rank 0 hands out, until it has no more. `load` is called once rank 0 has
/// accepted the scenario, so that a mistake in it is reported once.
void serve_sweep(Ranks& ranks, const std::function<Value()>& load, int threads = 0);

/// The document that `sweep --format json` prints.
Value sweep(const Value& document, const SweepOptions& options = {});

}  // namespace rackcast
