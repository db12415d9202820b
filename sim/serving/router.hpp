// Picks a scheduler in a pool for each request.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sim/serving/replica.hpp"

namespace rackcast {

class PoolRouter {
 public:
  PoolRouter(RouterKind kind, const std::deque<Replica>& replicas, int ranks);

  RankAddress assign(const Request& request);
  void release(RankAddress seat) { change_load(index_of(seat), -1); }

 private:
  /// Neighbouring indices are different replicas, so ties spread over replicas before ranks.
  RankAddress seat_of(int index) const { return {index % replica_count_, index / replica_count_}; }
  int index_of(RankAddress seat) const { return seat.rank * replica_count_ + seat.replica; }
  int load_of(int index) const { return static_cast<int>(tree_[count_ + index] >> 32); }
  int least_loaded() const { return static_cast<int>(tree_[1] & 0xffffffff); }
  int best_cached(const Request& request) const;
  void change_load(int index, int change);

  RouterKind kind_;
  const std::deque<Replica>& replicas_;
  int replica_count_;
  int count_;
  int next_ = 0;
  /// A tournament over (open requests, index), so the least loaded is found in O(log n).
  std::vector<std::int64_t> tree_;
};

}  // namespace rackcast
