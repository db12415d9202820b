// The sequences that decode together in one micro-batch.
#pragma once

#include <vector>

#include "sim/serving/batching/prefetch.hpp"
#include "sim/serving/run_context.hpp"

namespace rackcast {

/// Members come and go only between a `finish` and the next `begin`.
class Decodes {
 public:
  virtual ~Decodes() = default;

  const std::vector<Sequence*>& members() const { return members_; }
  int size() const { return static_cast<int>(members_.size()); }

  virtual void add(Sequence& sequence) {
    sequence.member.index = members_.size();
    members_.push_back(&sequence);
  }
  /// Leaves the sequence up to date.
  virtual void remove(Sequence& sequence) {
    members_.back()->member.index = sequence.member.index;
    members_[sequence.member.index] = members_.back();
    members_.pop_back();
    ++sequence.member.epoch;
  }
  /// Brings a member's token counts and KV hold up to date, where steps leave them behind.
  virtual void update(Sequence& /*sequence*/) const {}

  /// KV units that the next step needs.
  virtual std::int64_t growth() const = 0;
  /// KV units that the batch had taken for members who have left, and that their holds do not
  /// count.
  virtual std::int64_t give_back_room() { return 0; }
  virtual void begin(RankWork& work) = 0;
  /// Streams the step's tokens, and moves the members that have ended to `ended`.
  virtual void finish(Instant now, std::vector<Sequence*>& ended) = 0;

  /// Asked of a batch with members, during a step. The steps that can follow it before any member
  /// ends, fills a window or lacks room.
  virtual std::int64_t quiet_steps(std::int64_t /*free_units*/) const { return 0; }
  /// The work of one of those steps. `windowed` holds its windowed contexts.
  virtual void describe_step(int /*ahead*/, RankWork& /*work*/,
                             std::vector<std::int64_t>& /*windowed*/) const {}

  virtual void list_next_reads(PrefetchList& /*list*/) const {}

 private:
  std::vector<Sequence*> members_;
};

/// Adds a token to the reply. The client gets a chunk at each multiple of the interval and at the
/// end.
inline void stream_token(Sequence& sequence, int interval, Instant now, Metrics& metrics) {
  if (++sequence.generated % interval != 0 && !sequence.is_done()) return;
  if (sequence.measured) metrics.add_gap(now - sequence.last_chunk, now);
  sequence.last_chunk = now;
}

}  // namespace rackcast
