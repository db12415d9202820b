// The sequences that decode together in one micro-batch.
#pragma once

#include <vector>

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
  }
  /// Brings a member's token counts and KV hold up to date, where steps leave them behind.
  virtual void update(Sequence& /*sequence*/) const {}

  /// KV units that the next step needs.
  virtual std::int64_t growth() const = 0;
  virtual void begin(RankWork& work) = 0;
  /// Streams the step's tokens, and moves the members that have ended to `ended`.
  virtual void finish(Instant now, std::vector<Sequence*>& ended) = 0;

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
