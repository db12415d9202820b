// Decoding with speculation, in O(1) a step. Each request gains tokens at a rate of its own, so its
// last step is known when it joins. Its context and its KV room follow straight lines until then,
// or until a window fills, and the batch keeps the sums of those lines.
#pragma once

#include <cmath>

#include "sim/serving/batching/decodes.hpp"
#include "sim/serving/batching/member_queues.hpp"

namespace rackcast {

class DraftedDecodes final : public Decodes {
 public:
  DraftedDecodes(const PoolShape& pool, Metrics& metrics, Random& random)
      : speculation_(pool.engine.speculation),
        kv_(pool.memory.kv_layout),
        metrics_(metrics),
        random_(random),
        tokens_per_step_(speculation_.tokens_per_step()),
        steps_per_chunk_(std::max<std::int64_t>(
            1, std::llround(pool.engine.stream_interval / tokens_per_step_))),
        windowed_(kv_.windows.size()) {}

  void add(Sequence& sequence) override {
    Decodes::add(sequence);
    Sequence::Member& member = sequence.member;
    const int left = sequence.request.output_tokens - sequence.generated;
    member.steps = speculation_.steps_for(left, sequence.id(), random_);
    member.updated_step = step_;
    member.first_computed = sequence.computed;
    member.in_chunk_group = false;
    start_piece(sequence);
    longest_.add(sequence.computed - std::llround(tokens_per_step_ * static_cast<double>(step_)),
                 sequence);
    if (sequence.measured) unchunked_.push_back(&sequence);
  }

  void remove(Sequence& sequence) override {
    update(sequence);
    count(sequence, -1);
    if (sequence.member.in_chunk_group) {
      --streams_;
      sequence.last_chunk = last_chunk_;
    } else {
      std::erase(unchunked_, &sequence);
    }
    Decodes::remove(sequence);
    longest_.drop_stale(size());
  }

  /// Its hold stays as it joined: the batch holds the rest of its room.
  void update(Sequence& sequence) const override {
    const std::int32_t computed = computed_after(sequence, age_of(sequence));
    sequence.generated += computed - std::exchange(sequence.computed, computed);
  }

  std::int64_t growth() const override { return units_.after(0) - held_units_; }

  std::int64_t give_back_room() override {
    const std::int64_t surplus = std::max<std::int64_t>(0, -growth());
    held_units_ -= surplus;
    return surplus;
  }

  void begin(RankWork& work) override {
    held_units_ = units_.after(0);
    describe_step(0, work, windowed_contexts_);
  }

  void finish(Instant now, std::vector<Sequence*>& ended) override {
    context_.advance();
    units_.advance();
    for (Line& line : windowed_) line.advance();
    if (++step_ % steps_per_chunk_ == 0) stream(now);
    visits_.pay(step_, [&](Sequence& sequence) {
      if (age_of(sequence) < sequence.member.steps) {
        count(sequence, -1);
        return start_piece(sequence);
      }
      remove(sequence);
      if (sequence.measured && sequence.last_chunk < now)
        metrics_.add_gap(now - sequence.last_chunk, now);
      ended.push_back(&sequence);
    });
  }

  std::int64_t quiet_steps(std::int64_t free_units) const override {
    return std::min(visits_.next().key - step_ - 1,
                    (free_units - 1) / (units_.slope / Line::one + 1));
  }

  void describe_step(int ahead, RankWork& work,
                     std::vector<std::int64_t>& windowed) const override {
    work.decodes = size();
    work.context = context_.after(ahead);
    windowed.resize(windowed_.size());
    for (std::size_t i = 0; i < windowed.size(); ++i) windowed[i] = windowed_[i].after(ahead);
    work.windowed_contexts = windowed;
    // The heap takes all to gain tokens at the mean rate, so its top is only nearly the longest.
    const Sequence& longest = *longest_.top().sequence;
    work.longest_context =
        std::min<std::int64_t>(work.context, computed_after(longest, age_of(longest) + ahead) + 1);
  }

 private:
  /// An amount in this step and its gain with each, in fixed point so that sums come apart exactly.
  struct Line {
    static constexpr std::int64_t one = 1 << 16;
    std::int64_t value = 0;
    std::int64_t slope = 0;

    void advance() { value += slope; }
    std::int64_t after(int steps) const { return (value + slope * steps) / one; }
    /// Adds the line that has come `age` of the `steps` from `first` to `last`.
    void add(std::int64_t sign, std::int64_t first, std::int64_t last, int age, int steps) {
      const std::int64_t gain = (last - first) * one / std::max(1, steps);
      value += sign * (first * one + gain * age);
      slope += sign * gain;
    }
  };

  int age_of(const Sequence& sequence) const {
    return static_cast<int>(step_ - sequence.member.updated_step);
  }

  static std::int32_t computed_after(const Sequence& sequence, int steps) {
    const Sequence::Member& member = sequence.member;
    const std::int64_t left = sequence.final_tokens() - member.first_computed;
    return member.first_computed + static_cast<std::int32_t>(left * steps / member.steps);
  }

  /// The age at which so many of the windows are full, or else at which it ends.
  int age_with_full(const Sequence& sequence, std::size_t windows) const {
    const Sequence::Member& member = sequence.member;
    if (windows == 0) return 0;
    if (windows > kv_.windows.size()) return member.steps;
    const std::int64_t lacking = kv_.windows[windows - 1].tokens - member.first_computed - 1;
    const std::int64_t left = sequence.final_tokens() - member.first_computed;
    return static_cast<int>(
        std::clamp<std::int64_t>(ceil_div(lacking * member.steps, left), 0, member.steps));
  }

  /// A piece of its lines lasts until the next window fills.
  void start_piece(Sequence& sequence) {
    std::size_t& full = sequence.member.full_windows = 0;
    while (age_with_full(sequence, full + 1) <= age_of(sequence)) ++full;
    count(sequence, 1);
    visits_.add(sequence.member.updated_step + age_with_full(sequence, full + 1), sequence);
  }

  /// Adds a member to the sums, or takes it out of them.
  void count(const Sequence& sequence, std::int64_t sign) {
    const std::size_t full = sequence.member.full_windows;
    const int first = age_with_full(sequence, full);
    const int last = age_with_full(sequence, full + 1) - 1;
    const std::int32_t shortest = computed_after(sequence, first) + 1;
    const std::int32_t longest = computed_after(sequence, last) + 1;
    const auto add = [&](Line& line, const auto& amount_at) {
      line.add(sign, amount_at(shortest), amount_at(longest), age_of(sequence) - first,
               last - first);
    };
    add(context_, std::identity());
    for (std::size_t i = 0; i < windowed_.size(); ++i)
      add(windowed_[i],
          [&](std::int32_t tokens) { return std::min(tokens, kv_.windows[i].tokens); });
    const std::int32_t joined_with = sequence.hold.allocated;
    add(units_, [&](std::int32_t tokens) {
      const std::int32_t with_drafts = tokens + speculation_.draft_tokens;
      return kv_.units_for(std::clamp(with_drafts, joined_with, sequence.final_tokens())) -
             kv_.units_for(joined_with);
    });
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

  const Speculation& speculation_;
  const KvLayout& kv_;
  Metrics& metrics_;
  Random& random_;
  double tokens_per_step_;
  std::int64_t steps_per_chunk_;
  std::int64_t step_ = 0;
  Line context_;
  Line units_;  ///< Beyond those that the members joined with.
  std::vector<Line> windowed_;
  std::int64_t held_units_ = 0;
  std::vector<std::int64_t> windowed_contexts_;
  Visits visits_;
  LongestContext longest_;
  std::vector<Sequence*> unchunked_;  ///< Measured members that have had no chunk from this batch.
  std::int64_t streams_ = 0;          ///< The other measured ones.
  Instant last_chunk_;
};

}  // namespace rackcast
