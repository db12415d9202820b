// GPUs that run the vision tower alone, and send each request's embeddings to its replica.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "sim/serving/run_context.hpp"
#include "sim/serving/sequence.hpp"

namespace rackcast {

class EncodePool {
 public:
  explicit EncodePool(RunContext& context);

  /// Takes a request that has been routed. An `embedded` event follows.
  void enter(Sequence& sequence, Instant now);
  void finish(int replica, Instant now);

 private:
  /// A free GPU takes the requests that have waited longest, as many as one step holds.
  void start(Instant now);

  RunContext& context_;
  const Pool& pool_;
  const ImageWork& work_;
  std::deque<Sequence*> waiting_;
  std::vector<int> free_;
  std::vector<std::vector<Sequence*>> batches_;  ///< By replica.
  std::map<int, Duration> times_;                ///< By the count of requests.
};

}  // namespace rackcast
