// Replicas that leave a run and come back: those on nodes that fail, and those that work in shifts.
#pragma once

#include <map>
#include <memory_resource>

#include "sim/serving/pool.hpp"

namespace rackcast {

class Outages {
 public:
  Outages(RunContext& context, std::deque<ServingPool>& pools);

  Instant next() const { return changes_.empty() ? never : changes_.begin()->first; }
  /// Makes the next change. Returns those of the `sequences` that it loses, the oldest first. No
  /// pool has them any more.
  std::vector<Sequence*> change(std::pmr::deque<Sequence>& sequences, Instant now);

 private:
  struct Change {
    enum class Kind : std::uint8_t { failure, restart, shift };
    Kind kind = Kind::shift;
    int pool = 0;
    int index = 0;  ///< Of the failure, of the replica that restarts, or of the shift.
  };

  std::vector<Sequence*> fail(int index, std::pmr::deque<Sequence>& sequences, Instant now);
  bool is_lost(const Sequence& sequence) const;
  void withdraw(Sequence& sequence);
  void start_shift(int pool, int index, Instant now);

  RunContext& context_;
  std::deque<ServingPool>& pools_;
  const Cluster& cluster_;
  std::vector<Shifts> serving_;  ///< By pool.
  std::multimap<Instant, Change> changes_;
};

/// Whether the replica has a GPU on the node.
bool is_on_node(const ReplicaPlan& replica, const Cluster& cluster, int node);

}  // namespace rackcast
