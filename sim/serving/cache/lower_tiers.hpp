// One scheduler's KV tiers below the GPU: what they have of a prompt, and their reads and writes.
#pragma once

#include <deque>
#include <memory>

#include "sim/serving/cache/kv_pool.hpp"
#include "sim/serving/run_context.hpp"

namespace rackcast {

/// A tier's contents, in bytes of one GPU's share.
struct TierStore {
  TierStore(PieceRoom room, Eviction eviction, std::int64_t size)
      : cache(std::move(room), eviction), capacity(size) {}

  PrefixCache cache;
  std::int64_t capacity;
  Instant free_at;  ///< It serves one part at a time, in order of asking.
};

/// Empty, with the room of the pool's tier `index`.
std::shared_ptr<TierStore> make_tier_store(const Pool& pool, std::size_t index);

void count_contents(const PrefixCache& cache, TierOutcome& outcome);

/// For each tier, the position up to which it and those above it have a prompt.
using TierReach = std::array<std::int32_t, most_kv_tiers>;

class LowerTiers {
 public:
  /// `shared` has the pool's store for each shared tier, and `gpus` are the scheduler's own.
  LowerTiers(RunContext& context, int pool, Group gpus,
             std::span<const std::shared_ptr<TierStore>> shared, PrefixCache& gpu_cache);
  LowerTiers(const LowerTiers&) = delete;

  /// What the engine would load beyond the first `have` tokens, in whole blocks.
  TierReach find(const Sequence& sequence, const PrefixMatch& on_gpu, std::int32_t have) const;
  /// Whether that has to arrive before the request can be in a step.
  bool loads_ahead(const TierReach& reach, std::int32_t have) const;
  /// Loads from `sequence.computed` on. Where it loads ahead, `computed` grows as tokens arrive,
  /// and at the end the sequence is put in the context's `loaded`.
  void load(Sequence& sequence, const TierReach& reach, Instant now);
  /// For a prompt that has just been computed.
  void write(const Request& request, Instant now);
  /// Leaves a prompt in the tiers at no cost, as if it had been written long ago.
  void preload(const Request& request, std::int32_t tokens);
  /// Handles the event `tier_done`.
  void finish_part(int tier, Instant now);
  /// Empties the tiers that are its own.
  void forget_prefixes();
  /// Gives up every read and write. Their events must have been dropped.
  void drop_jobs();
  /// Adds its traffic and its own tiers' contents to the pool's outcome.
  void close() const;

 private:
  struct Job {
    Sequence* reader = nullptr;  ///< Null for a write.
    std::vector<PrefixPiece> prefix;
    std::int32_t done = 0;
    std::int32_t end = 0;
    std::int32_t part_end = 0;
  };
  /// Reads and writes take turns at its bandwidth, a part at a time.
  struct Channel {
    std::shared_ptr<TierStore> store;
    Bandwidth bandwidth;
    std::int32_t part_tokens = 0;
    bool writes_through = true;
    std::deque<Job> reads;
    std::deque<Job> writes;
    std::int64_t unwritten_tokens = 0;
    bool is_busy = false;
    bool is_reading = false;
    /// A shared tier's part crosses the network while the store serves it, and ends with both.
    Bytes unsent;  ///< By each GPU, until the part's turn comes.
    Instant served_at;
  };

  bool is_in_step(std::size_t tier) const { return tier == 0 && first_is_in_step_; }
  Bytes bytes_of(std::int32_t first, std::int32_t last, bool is_end) const;
  Event event_of(std::size_t tier, Instant at) {
    return {
        .at = at, .kind = Event::Kind::tier_done, .slot = static_cast<int>(tier), .subject = this};
  }
  void take_evicted(std::size_t tier, const CachedPiece& part);
  void load_from(std::size_t tier, Sequence& sequence, Instant now);
  void queue_write(std::size_t tier, Job job, Instant now);
  bool prepare_write(Channel& channel);
  void serve(std::size_t tier, Instant now);
  void send_part(std::size_t tier, Instant now);
  void finish_read(std::size_t tier, Instant now);
  void finish_write(Channel& channel);

  RunContext& context_;
  const Pool& pool_;
  PoolOutcome& outcome_;
  Group gpus_;
  bool first_is_in_step_;
  std::vector<Channel> channels_;
  std::vector<Transfer> transfers_;  ///< Scratch.
};

}  // namespace rackcast
