// The flows that move one request's KV from a prefill pool's shards to a decode pool's.
#pragma once

#include <algorithm>
#include <vector>

#include "comm/traffic.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {

/// One data-parallel rank of one replica.
struct KvHome {
  const Pool& pool;
  int replica = 0;
  int rank = 0;
};

/// Every receiving GPU gets its own layers and heads, from the senders that hold them. Where
/// several senders hold the same, they share the work.
inline void handover_transfers(const KvHome& from, const KvHome& to, std::int64_t tokens,
                               std::vector<Transfer>& transfers) {
  transfers.clear();
  const int senders = from.pool.layout.tp * from.pool.layout.cp;
  const int receivers = to.pool.layout.tp * to.pool.layout.cp;
  for (std::size_t in = 0; in < to.pool.stages.size(); ++in) {
    const Stage& target = to.pool.stages[in];
    const Bytes per_layer = cache_bytes(target, tokens) / target.layers;
    for (std::size_t out = 0; out < from.pool.stages.size(); ++out) {
      const Stage& source = from.pool.stages[out];
      const int layers =
          std::min(source.first_layer + source.layers, target.first_layer + target.layers) -
          std::max(source.first_layer, target.first_layer);
      if (layers <= 0) continue;
      const Group& sending = from.pool.replicas[from.replica].gpus[out];
      const Group& receiving = to.pool.replicas[to.replica].gpus[in];
      // Both sides cut the same line into equal parts; a pair exchanges what their parts share.
      for (int receiver = 0; receiver < receivers; ++receiver) {
        for (int sender = receiver * senders / receivers;
             sender * receivers < (receiver + 1) * senders; ++sender) {
          const int shared = std::min((sender + 1) * receivers, (receiver + 1) * senders) -
                             std::max(sender * receivers, receiver * senders);
          transfers.push_back({sending[from.rank * senders + sender],
                               receiving[to.rank * receivers + receiver],
                               per_layer * layers * shared / senders});
        }
      }
    }
  }
}

}  // namespace rackcast
