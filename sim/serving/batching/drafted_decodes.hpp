// Decoding with speculation. Each request gains tokens at a rate of its own, so its last step is
// known when it joins, and it is visited only every few steps, to be given room for the next few.
#pragma once

#include <array>
#include <cmath>

#include "sim/serving/batching/decodes.hpp"

namespace rackcast {

class DraftedDecodes final : public Decodes {
 public:
  DraftedDecodes(const PoolShape& pool, Metrics& metrics, Random& random)
      : speculation_(pool.engine.speculation),
        kv_(pool.memory.kv_layout),
        metrics_(metrics),
        random_(random),
        steps_per_chunk_(std::max<std::int64_t>(
            1, std::llround(pool.engine.stream_interval / speculation_.tokens_per_step()))),
        windowed_contexts_(kv_.windows.size()) {}

  void add(Sequence& sequence) override {
    Decodes::add(sequence);
    Sequence::Member& member = sequence.member;
    const int left = sequence.request.output_tokens - sequence.generated;
    member.steps_left = speculation_.steps_for(left, sequence.id(), random_);
    member.updated_step = member.due_step = step_;
    member.in_chunk_group = false;
    member.counted = 0;
    due().push_back(&sequence);
    if (sequence.measured) unchunked_.push_back(&sequence);
  }

  void remove(Sequence& sequence) override {
    std::erase(visits_[sequence.member.due_step % visits_.size()], &sequence);
    update(sequence);
    leave(sequence);
  }

  void update(Sequence& sequence) const override {
    Sequence::Member& member = sequence.member;
    const auto steps = static_cast<std::int32_t>(step_ - std::exchange(member.updated_step, step_));
    const std::int32_t gained = gain(sequence, steps);
    member.steps_left -= steps;
    sequence.computed += gained;
    sequence.generated += gained;
  }

  std::int64_t growth() const override {
    std::int64_t units = 0;
    for (const Sequence* sequence : visits_[step_ % visits_.size()])
      units += kv_.units_for(room_needed(*sequence)) - kv_.units_for(sequence->hold.allocated);
    return units;
  }

  void begin(RankWork& work) override {
    for (Sequence* sequence : due()) {
      const std::int32_t steps = std::min(stride, sequence->member.steps_left);
      sequence->hold.allocated = room_needed(*sequence);
      count(*sequence, sequence->computed + 1 + gain(*sequence, steps - 1) / 2);
      sequence->member.due_step = step_ + steps;
      visits_[sequence->member.due_step % visits_.size()].push_back(sequence);
    }
    due().clear();
    // Every member is counted once in a stride, so the longest of the last two is near enough.
    if (step_ % stride == 0) earlier_longest_ = std::exchange(longest_, 0);
    work.decodes = size();
    work.context = context_;
    work.windowed_contexts = windowed_contexts_;
    work.longest_context = std::min(context_, std::max(longest_, earlier_longest_));
  }

  void finish(Instant now, std::vector<Sequence*>& ended) override {
    if (++step_ % steps_per_chunk_ == 0) stream(now);
    std::erase_if(due(), [&](Sequence* sequence) {
      update(*sequence);
      if (!sequence->is_done()) return false;
      leave(*sequence);
      if (sequence->measured && sequence->last_chunk < now)
        metrics_.add_gap(now - sequence->last_chunk, now);
      ended.push_back(sequence);
      return true;
    });
  }

 private:
  static constexpr std::int32_t stride = 8;

  std::vector<Sequence*>& due() { return visits_[step_ % visits_.size()]; }

  /// The tokens that so many more steps give.
  static std::int32_t gain(const Sequence& sequence, std::int32_t steps) {
    const std::int64_t left = sequence.request.output_tokens - sequence.generated;
    return steps == 0 ? 0 : static_cast<std::int32_t>(left * steps / sequence.member.steps_left);
  }

  /// Until its next visit, with the drafts of the last of those steps.
  std::int32_t room_needed(const Sequence& sequence) const {
    const std::int32_t before = gain(sequence, std::min(stride, sequence.member.steps_left) - 1);
    return std::clamp(sequence.computed + before + 1 + speculation_.draft_tokens,
                      sequence.hold.allocated, sequence.final_tokens());
  }

  /// Sets the context with which a member counts in the running sums.
  void count(Sequence& sequence, std::int32_t context) {
    const std::int32_t before = std::exchange(sequence.member.counted, context);
    context_ += context - before;
    for (std::size_t i = 0; i < kv_.windows.size(); ++i) {
      const std::int32_t window = kv_.windows[i].tokens;
      windowed_contexts_[i] += std::min(context, window) - std::min(before, window);
    }
    longest_ = std::max<std::int64_t>(longest_, context);
  }

  void stream(Instant now) {
    if (streams_ > 0) metrics_.add_gap(now - last_chunk_, now, streams_);
    for (Sequence* sequence : unchunked_) {
      metrics_.add_gap(now - sequence->last_chunk, now);
      sequence->member.in_chunk_group = true;
    }
    streams_ += std::ssize(unchunked_);
    unchunked_.clear();
    last_chunk_ = now;
  }

  void leave(Sequence& sequence) {
    count(sequence, 0);
    if (sequence.member.in_chunk_group) {
      --streams_;
      sequence.last_chunk = last_chunk_;
    } else {
      std::erase(unchunked_, &sequence);
    }
    Decodes::remove(sequence);
  }

  const Speculation& speculation_;
  KvLayout kv_;
  Metrics& metrics_;
  Random& random_;
  std::int64_t steps_per_chunk_;
  std::int64_t step_ = 0;
  std::array<std::vector<Sequence*>, std::size_t{2} * stride> visits_;  ///< By step.
  std::int64_t context_ = 0;
  std::vector<std::int64_t> windowed_contexts_;
  std::int64_t longest_ = 0;
  std::int64_t earlier_longest_ = 0;
  std::vector<Sequence*> unchunked_;  ///< Measured members that have had no chunk from this batch.
  std::int64_t streams_ = 0;          ///< The other measured ones.
  Instant last_chunk_;
};

}  // namespace rackcast
