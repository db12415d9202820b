// Picks a scheduler in a pool for each request.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sim/serving/replica.hpp"

namespace rackcast {

class PoolRouter {
 public:
  PoolRouter(const Plan& plan, int pool, const std::deque<Replica>& replicas);

  /// The request counts towards that rank's load until `release`.
  RankAddress assign(const Request& request);
  void release(RankAddress address) { change_load(index_of(address), -1); }

 private:
  /// Neighbouring indices are different replicas, so ties spread over replicas before ranks.
  RankAddress address_of(int index) const {
    return {pool_, index % replica_count_, index / replica_count_};
  }
  int index_of(RankAddress address) const {
    return address.rank * replica_count_ + address.replica;
  }
  int load_of(int index) const { return static_cast<int>(tree_[count_ + index] >> 32); }
  int least_loaded() const { return static_cast<int>(tree_[1] & 0xffffffff); }
  int best_cached(const Request& request) const;
  void change_load(int index, int change);

  RouterKind kind_;
  const std::deque<Replica>& replicas_;
  int pool_;
  int replica_count_;
  int count_;
  int next_ = 0;
  /// A tournament tree over (open requests, index), so the least loaded is found in O(log n).
  std::vector<std::int64_t> tree_;
};

}  // namespace rackcast
