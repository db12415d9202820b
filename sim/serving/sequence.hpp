// A request's state inside the servers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/plan/cache/kv_tiers.hpp"
#include "sim/serving/delays/account.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

struct CachedPiece;

/// Where a request is served: one data-parallel rank of one replica of one pool.
struct RankAddress {
  int pool = 0;
  int replica = 0;
  int rank = 0;
};

/// The request's share of one scheduler's KV cache.
struct KvHold {
  std::int32_t allocated = 0;  ///< Tokens that have room.
  std::int64_t promised_units = 0;
  /// The pieces of the prefix cache that it uses. Their room is shared with their other users.
  std::vector<CachedPiece*> pieces;
  std::int32_t piece_end = 0;   ///< Up to where it uses the last of them...
  std::int32_t wanted_end = 0;  ///< ...and where that piece of its own prefix ends.
  std::int32_t branch = 0;      ///< Where its prompt left those that were cached.
};

struct Sequence {
  Request request;
  bool measured = true;
  bool is_delivered = false;  ///< A replica has it, so it is lost if that fails.
  std::int32_t block = 0;     ///< The block of Metrics in which it arrived.
  RankAddress address;
  KvHold hold;
  std::int32_t longest_reply = 0;  ///< Of its class, or of the trace.
  std::int32_t priority = 0;

  std::int32_t computed = 0;   ///< Tokens whose KV exists or is being computed.
  std::int32_t generated = 0;  ///< While it decodes, both may lag; see Decodes::update.
  std::int32_t reused_tokens = 0;
  std::int32_t routed_tokens = 0;  ///< What the router expects to be computed, until they are.
  std::int32_t preemptions = 0;
  std::int64_t admission_order = 0;

  Instant delivered;  ///< When it reached its scheduler's inbox.
  Instant first_scheduled = never;
  Instant first_token;
  Instant last_chunk;  ///< When the client last got tokens.

  /// Belongs to KvHandover, and describes the pool that the request is leaving.
  struct Handover {
    RankAddress from;
    KvHold hold;
    int pending = 0;  ///< How many of the prefill and the transfer are not over yet.
    bool is_prefilled = false;
    /// What it waits for once it is prefilled.
    Delay wait = Delay::handover;
    Instant start;
    Duration time;
  } handover;

  /// Belongs to the Decodes that holds it.
  struct Member {
    std::size_t index = 0;
    std::int64_t updated_step = 0;
    std::size_t full_windows = 0;  ///< How many of `KvLayout::windows` it has filled.
    std::uint32_t epoch = 0;       ///< Counts the times that it has left a batch.
    bool in_chunk_group = false;
    /// With speculation: the steps from `updated_step` to its end, and what it had computed then.
    std::int32_t steps = 0;
    std::int32_t first_computed = 0;
  } member;

  /// Belongs to LowerTiers.
  struct Load {
    std::array<std::int32_t, most_kv_tiers> reach{};
    std::array<std::int32_t, most_kv_tiers>
        tokens{};             ///< Of `reused_tokens`, those from each tier.
    std::int32_t usable = 0;  ///< Without the load.
    Instant deadline;
    Duration in_step;  ///< That its next step spends on it.
  } load;

  TimeAccount* account = nullptr;  ///< Null unless the run explains its latencies.

  void turn_to(Delay part, Instant now, const StallClock* clock = nullptr) const {
    if (account != nullptr) account->turn(now, part, clock);
  }

  std::int64_t id() const { return request.id; }
  bool is_done() const { return generated == request.output_tokens; }
  /// After a preemption the reply so far is computed again with the prompt.
  std::int32_t prefill_end() const { return request.input_tokens + generated; }
  /// The last token is never fed back, so it takes no room.
  std::int32_t final_tokens() const { return request.input_tokens + request.output_tokens - 1; }
};

}  // namespace rackcast
