// A request's state inside the servers.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/workload.hpp"

namespace rackcast {

struct CachedPiece;

/// Where a request is served: a dp rank of a replica of some pool.
struct RankAddress {
  int replica = 0;
  int rank = 0;
};

/// The request's share of one scheduler's KV cache.
struct KvHold {
  std::int32_t allocated = 0;  ///< Tokens that have room.
  std::int64_t promised_units = 0;
  std::int64_t shared_units = 0;  ///< Of those, what lies in the prefix cache.
  std::vector<CachedPiece*> pieces;
  std::int32_t piece_tokens = 0;
};

struct Sequence {
  Request request;
  bool measured = true;
  std::int32_t block = 0;  ///< Of the run's record.
  RankAddress seat;
  KvHold hold;

  std::int32_t computed = 0;   ///< Tokens whose KV exists or is being computed.
  std::int32_t generated = 0;  ///< While it decodes, both may lag; see Decodes::update.
  std::int32_t reused_tokens = 0;
  std::int32_t preemptions = 0;
  std::int64_t admission_order = 0;

  Instant delivered;  ///< To its scheduler.
  Instant first_scheduled = never;
  Instant first_token;
  Instant last_chunk;  ///< When the client last got tokens.

  /// Between two pools.
  RankAddress prefill_seat;
  KvHold prefill_hold;
  int handover_waits = 0;
  Instant transfer_start;
  Duration transfer_time;

  /// Belongs to the Decodes that holds it.
  struct Member {
    std::size_t index = 0;
    std::int64_t updated_step = 0;
    std::uint32_t stamp = 0;
    bool below_window = false;
    bool in_rhythm = false;
  } member;

  /// After a preemption the reply so far is computed again with the prompt.
  std::int32_t prefill_end() const { return request.input_tokens + generated; }
  /// The last token is never fed back, so it takes no room.
  std::int32_t final_tokens() const { return request.input_tokens + request.output_tokens - 1; }
};

}  // namespace rackcast
