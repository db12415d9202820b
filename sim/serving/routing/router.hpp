// Picks a scheduler in a pool for each request.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sim/serving/replica.hpp"

namespace rackcast {

class PoolRouter {
 public:
  PoolRouter(const Plan& plan, int pool, const std::deque<Replica>& replicas, std::uint64_t seed);

  /// For the caches of this scheduler to list their pieces under.
  DirectoryEntry listing_of(int replica, int rank) {
    return {follows_caches() ? &directory_ : nullptr, rank * replica_count_ + replica};
  }
  bool follows_caches() const { return follows_caches_; }
  /// Every scheduler in turn, as `index` counts up. Neighbours are of different replicas, so ties
  /// spread over replicas before ranks.
  RankAddress address_of(std::int64_t index) const {
    const auto within = static_cast<int>(index % count_);
    return {pool_, within % replica_count_, within / replica_count_};
  }

  /// The request counts towards that rank's load until `release`.
  RankAddress assign(Sequence& sequence);
  void release(RankAddress at) { change_load(at.rank * replica_count_ + at.replica, -1); }
  /// A replica that is out gets no request. Call only to change its state.
  void set_out(int replica, bool is_out);
  bool has_server() const { return !is_out(least_loaded()); }

 private:
  /// Positions up to which a scheduler has the prompt: on its GPUs, with its first tier, and in
  /// all.
  using Overlap = std::array<std::int32_t, 3>;

  const Scheduler& scheduler_at(int index) const {
    return replicas_[index % replica_count_].schedulers[index / replica_count_];
  }
  int load_of(int index) const { return static_cast<int>(tree_[count_ + index] >> 32); }
  /// Such a scheduler counts as having this load on top of its own.
  static constexpr int out_load = 1 << 30;
  bool is_out(int index) const { return load_of(index) >= out_load; }
  int least_loaded() const { return static_cast<int>(tree_[1] & 0xffffffff); }
  void change_load(int index, int change);
  void find_overlaps(const Request& request);
  void find_candidates();
  int cheapest(const auto& cost_of) const;
  int by_gateway_rule(const Request& request);
  int by_dynamo_rule(const Request& request);
  int by_llm_d_rule(const Request& request);

  RouterKind kind_;
  bool follows_caches_;
  const std::deque<Replica>& replicas_;
  int pool_;
  int replica_count_;
  int count_;
  int most_seen_;
  int next_ = 0;
  int out_ = 0;
  std::int64_t open_ = 0;
  /// A tournament tree over (open requests, index), so the least loaded is found in O(log n).
  std::vector<std::int64_t> tree_;
  CacheDirectory directory_;
  std::vector<Overlap> overlaps_;  ///< Of the request that is being routed.
  std::vector<int> holders_;       ///< The schedulers that have any.
  std::vector<int> candidates_;
  Random ties_;
};

}  // namespace rackcast
