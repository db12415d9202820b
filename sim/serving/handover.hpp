// Moves a request and its KV from the pool that computed its prompt to the next one.
#pragma once

#include "sim/serving/pool.hpp"

namespace rackcast {

/// The calls come in this order, except that the prefill may end at any time after `offer`.
class KvHandover {
 public:
  KvHandover(RunContext& context, std::deque<ServingPool>& pools)
      : context_(context), pools_(pools) {}

  /// Queues the request at the next pool that has work for it, and says whether there is one. Its
  /// KV stays where it is until that pool has room.
  bool offer(Sequence& sequence);
  void end_prefill(Sequence& sequence, Instant now);
  void start_transfer(Sequence& sequence, Instant now);
  void end_transfer(Sequence& sequence, Instant now);

 private:
  void finish_part(Sequence& sequence, Instant now);

  RunContext& context_;
  std::deque<ServingPool>& pools_;
  std::vector<Transfer> transfers_;  ///< Reused, to save an allocation for each request.
};

}  // namespace rackcast
