// One pool at run time: replicas of one role behind their router, and the costs of their steps.
#pragma once

#include <deque>
#include <map>

#include "sim/serving/routing/router.hpp"

namespace rackcast {

class ServingPool {
 public:
  ServingPool(RunContext& context, int index);
  ServingPool(const ServingPool&) = delete;

  Phase role() const { return plan_.phase; }
  /// A reply of one token comes out of the prefill, and leaves a decode pool nothing to do.
  bool has_work_for(const Request& request) const {
    return role() != Phase::decode || request.output_tokens > 1;
  }

  /// Leaves the conversations that are under way at the start in the caches, the oldest first.
  void preload(std::span<const Request> history);
  /// Routes a new request, and queues the event for when it has passed the front end.
  void enter(Sequence& sequence, Instant now);
  /// Gives a routed request to its scheduler, to prefill or, if its KV is here, to decode.
  void deliver(Sequence& sequence, Instant now);
  /// Queues a routed request whose prompt is computed elsewhere, until there is room for its KV.
  void expect(Sequence& sequence);
  void end_load(Sequence& sequence, Instant now);
  void free_kv(RankAddress address, KvHold& hold, Instant now);
  /// Takes back a request whose replica, here or in the other pool, has failed.
  void withdraw(RankAddress address, Sequence& sequence, KvHold& hold);
  /// Changes whether the replica may serve. One that starts again has cold caches.
  void set_state(int replica, int nodes_down, bool is_off_shift);
  bool is_down(RankAddress address) const { return replicas[address.replica].nodes_down > 0; }
  /// Of a sample of its schedulers, if it has many.
  Occupancy occupancy() const;
  /// Completes the pool's outcome, and adds its collectives' bytes to those `carried` by each link.
  void close(Instant now, std::map<int, Bytes>& carried);
  /// Throws if any KV is still held.
  void check_drained() const;

  std::deque<Replica> replicas;
  PoolRouter router;

 private:
  /// As it stands now, to be changed.
  Scheduler& scheduler(RankAddress at) {
    replicas[at.replica].stop_coasting(context_.clock);
    return replicas[at.replica].schedulers[at.rank];
  }
  void add_caches(int pool, int replica);
  void warm_caches(const Request& request, std::int32_t tokens, RankAddress home);

  RunContext& context_;
  const Pool& plan_;
  PoolOutcome& outcome_;
  std::map<int, PipelineCosts> costs_;                    ///< By ReplicaPlan::representative.
  std::vector<std::shared_ptr<TierStore>> shared_tiers_;  ///< Null for the other tiers.
  Random earlier_turns_;
};

}  // namespace rackcast
