// Decoding in O(1) a step. All members advance together, so what recurs (a new block, a streamed
// chunk) is counted by its phase, and what happens once (the window fills, the reply ends) is
// keyed by its step number.
#include <queue>

#include "sim/serving/schedulers/decodes.hpp"

namespace rackcast {
namespace {

class LockstepDecodes final : public Decodes {
 public:
  LockstepDecodes(const PoolShape& pool, Metrics& metrics)
      : kv_(pool.memory.kv_layout),
        metrics_(metrics),
        block_growth_(kv_.block_tokens),
        beats_(pool.engine.stream_interval) {}

  void add(Sequence& sequence) override {
    enlist(sequence);
    sequence.member.updated_step = step_;
    sequence.member.below_window = sequence.computed < kv_.window;
    sequence.member.in_rhythm = false;
    count(sequence, 1);
    book(sequence);
    rank(sequence);
  }

  void remove(Sequence& sequence) override {
    update(sequence);
    count(sequence, -1);
    if (sequence.member.in_rhythm) {
      Beat& beat = beat_of(sequence);
      --beat.streams;
      sequence.last_chunk = beat.last;
    }
    ++sequence.member.stamp;
    delist(sequence);
    drop_stale_leads();
  }

  void update(Sequence& sequence) const override {
    const auto steps = static_cast<std::int32_t>(step_ - sequence.member.updated_step);
    sequence.computed += steps;
    sequence.generated += steps;
    sequence.hold.allocated = sequence.computed;
    sequence.member.updated_step = step_;
  }

  std::int64_t growth() const override { return block_growth_[block_phase_]; }

  void begin(RankWork& work) override {
    work.decodes = size();
    context_ += size();
    windowed_context_ += below_window_;
    work.context = context_;
    work.windowed_context = windowed_context_;
    work.longest_context = leads_.top().tokens + step_ + 1;
  }

  void finish(Instant now, std::vector<Sequence*>& ended) override {
    ++step_;
    if (++block_phase_ == kv_.block_tokens) block_phase_ = 0;
    if (++beat_phase_ == interval()) beat_phase_ = 0;
    Beat& beat = beats_[beat_phase_];
    if (beat.streams > 0) metrics_.add_gap(now - beat.last, now, beat.streams);
    beat.last = now;
    while (!due_.empty() && due_.top().step == step_) {
      const Due due = due_.top();
      due_.pop();
      if (due.stamp == due.sequence->member.stamp) attend(*due.sequence, now, ended);
    }
  }

 private:
  /// The streams that get a chunk at the same step of every interval.
  struct Beat {
    std::int64_t streams = 0;
    Instant last;
  };
  struct Due {
    std::int64_t step;
    std::int64_t id;
    Sequence* sequence;
    std::uint32_t stamp;  ///< Stale once the sequence has left.

    bool operator<(const Due& other) const {
      return step != other.step ? step > other.step : id > other.id;
    }
  };

  /// A member's context less the step number, which stays the same while it decodes.
  struct Lead {
    std::int64_t tokens;
    const Sequence* sequence;
    std::uint32_t stamp;

    bool operator<(const Lead& other) const { return tokens < other.tokens; }
  };

  int interval() const { return static_cast<int>(beats_.size()); }
  Beat& beat_of(const Sequence& sequence) {
    return beats_[(beat_phase_ + interval() - sequence.generated % interval()) % interval()];
  }

  /// Adds an up-to-date member to the running sums, or takes it out of them.
  void count(const Sequence& sequence, std::int64_t sign) {
    const bool below = sequence.member.below_window;
    const int phase =
        (block_phase_ + kv_.block_tokens - sequence.computed % kv_.block_tokens) % kv_.block_tokens;
    block_growth_[phase] += sign * (kv_.full_block_units + (below ? kv_.window_block_units : 0));
    context_ += sign * sequence.computed;
    windowed_context_ += sign * std::min(sequence.computed, kv_.window);
    below_window_ += below ? sign : 0;
  }

  void rank(const Sequence& sequence) {
    leads_.push(
        {sequence.computed - sequence.member.updated_step, &sequence, sequence.member.stamp});
  }

  void drop_stale_leads() {
    // Those under a live top never surface, so the heap is built anew when they fill most of it.
    if (leads_.size() > 2 * members().size()) {
      leads_ = {};
      for (const Sequence* member : members()) rank(*member);
    }
    while (!leads_.empty() && leads_.top().stamp != leads_.top().sequence->member.stamp)
      leads_.pop();
  }

  void book(Sequence& sequence) {
    int steps = sequence.request.output_tokens - sequence.generated;
    if (sequence.member.below_window) steps = std::min(steps, kv_.window - sequence.computed);
    if (sequence.measured && !sequence.member.in_rhythm)
      steps = std::min(steps, interval() - sequence.generated % interval());
    due_.push({step_ + steps, sequence.request.id, &sequence, sequence.member.stamp});
  }

  void attend(Sequence& sequence, Instant now, std::vector<Sequence*>& ended) {
    update(sequence);
    const bool on_beat = sequence.generated % interval() == 0;
    if (on_beat && sequence.measured && !sequence.member.in_rhythm) {
      metrics_.add_gap(now - sequence.last_chunk, now);
      sequence.member.in_rhythm = true;
      ++beat_of(sequence).streams;
    }
    if (sequence.generated == sequence.request.output_tokens) {
      remove(sequence);
      if (!on_beat && sequence.measured) metrics_.add_gap(now - sequence.last_chunk, now);
      ended.push_back(&sequence);
      return;
    }
    if (sequence.member.below_window && sequence.computed >= kv_.window) {
      count(sequence, -1);
      sequence.member.below_window = false;
      count(sequence, 1);
    }
    book(sequence);
  }

  KvLayout kv_;
  Metrics& metrics_;
  std::int64_t step_ = 0;
  int block_phase_ = 0;
  int beat_phase_ = 0;
  std::int64_t context_ = 0;
  std::int64_t windowed_context_ = 0;
  std::int64_t below_window_ = 0;
  std::vector<std::int64_t> block_growth_;
  std::vector<Beat> beats_;
  std::priority_queue<Due> due_;
  std::priority_queue<Lead> leads_;  ///< The top one is always a member's.
};

}  // namespace

std::unique_ptr<Decodes> make_lockstep_decodes(const PoolShape& pool, Metrics& metrics) {
  return std::make_unique<LockstepDecodes>(pool, metrics);
}

}  // namespace rackcast
