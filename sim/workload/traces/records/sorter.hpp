// Puts any number of requests in order of arrival, in bounded memory.
#pragma once

#include "sim/workload/traces/time/ticks.hpp"

namespace rackcast::traces {

class Sorter {
 public:
  explicit Sorter(std::size_t held_bytes) : held_bytes_(held_bytes), runs_(held_bytes) {}

  void add(const Trace::StoredRow& row);
  std::size_t size() const { return runs_.size() + run_.size(); }
  /// Rows of one time keep their order.
  Rows finish();

 private:
  void end_run();

  std::size_t held_bytes_;
  std::vector<Trace::StoredRow> run_;
  Rows runs_;
  std::vector<std::size_t> run_starts_;
  std::int64_t last_ns_ = 0;  ///< Of `runs_`.
};

}  // namespace rackcast::traces
