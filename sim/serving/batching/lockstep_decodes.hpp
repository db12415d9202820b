// Decoding in O(1) a step. All members advance together, so the batch's context is a running sum.
// What recurs every n steps (a new KV block, a streamed chunk) is counted by step number modulo n.
// What happens once (a window fills, the reply ends) is a visit in a heap keyed by step number.
#pragma once

#include "sim/serving/batching/decodes.hpp"
#include "sim/serving/batching/member_queues.hpp"

namespace rackcast {

class LockstepDecodes final : public Decodes {
 public:
  LockstepDecodes(const PoolShape& pool, Metrics& metrics)
      : kv_(pool.memory.kv_layout),
        metrics_(metrics),
        windowed_contexts_(kv_.windows.size()),
        filling_(kv_.windows.size()),
        block_growth_(kv_.block_tokens),
        chunk_groups_(pool.engine.stream_interval),
        most_block_units_(std::max<std::int64_t>(1, kv_.units_for(1) - kv_.state_units)) {}

  void add(Sequence& sequence) override {
    Decodes::add(sequence);
    sequence.member.updated_step = step_;
    sequence.member.full_windows = full_windows(sequence);
    sequence.member.in_chunk_group = false;
    count(sequence, 1);
    schedule_visit(sequence);
    longest_.add(sequence.computed - step_, sequence);
  }

  void remove(Sequence& sequence) override {
    update(sequence);
    count(sequence, -1);
    if (sequence.member.in_chunk_group) {
      ChunkGroup& group = chunk_group_of(sequence);
      --group.streams;
      sequence.last_chunk = group.last;
    }
    Decodes::remove(sequence);
    longest_.drop_stale(size());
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
    for (std::size_t i = 0; i < filling_.size(); ++i) windowed_contexts_[i] += filling_[i];
    work.context = context_;
    work.windowed_contexts = windowed_contexts_;
    work.longest_context = longest_.top().key + step_ + 1;
  }

  void finish(Instant now, std::vector<Sequence*>& ended) override {
    ++step_;
    if (++block_phase_ == kv_.block_tokens) block_phase_ = 0;
    if (++chunk_phase_ == interval()) chunk_phase_ = 0;
    ChunkGroup& group = chunk_groups_[chunk_phase_];
    if (group.streams > 0) metrics_.add_gap(now - group.last, now, group.streams);
    group.last = now;
    visits_.pay(step_, [&](Sequence& sequence) { visit(sequence, now, ended); });
  }

  std::int64_t quiet_steps(std::int64_t free_units) const override {
    const std::int64_t steps = visits_.next().key - step_ - 1;
    // Each member takes a block at most once in so many steps as it has tokens.
    const std::int64_t blocks = size() * most_block_units_;
    return steps * blocks <= free_units ? steps
                                        : std::min(steps, free_units / blocks * kv_.block_tokens);
  }

  void describe_step(int ahead, RankWork& work,
                     std::vector<std::int64_t>& windowed) const override {
    work.decodes = size();
    work.context = context_ + std::int64_t{ahead} * size();
    windowed = windowed_contexts_;
    for (std::size_t i = 0; i < filling_.size(); ++i) windowed[i] += ahead * filling_[i];
    work.windowed_contexts = windowed;
    work.longest_context = longest_.top().key + step_ + 1 + ahead;
  }

  void list_next_reads(PrefetchList& list) const override {
    list.add(*this);
    if (size() == 0) return;
    list.add(block_growth_[block_phase_]);
    list.add(chunk_groups_[chunk_phase_]);
    list.add(longest_.top());
    list.add(visits_.next());
    if (visits_.next().key == step_ + 1) list.add(*visits_.next().sequence);
  }

 private:
  /// The streams that get a chunk at the same step of every interval.
  struct ChunkGroup {
    std::int64_t streams = 0;
    Instant last;
  };

  int interval() const { return static_cast<int>(chunk_groups_.size()); }
  ChunkGroup& chunk_group_of(const Sequence& sequence) {
    return chunk_groups_[(chunk_phase_ + interval() - sequence.generated % interval()) %
                         interval()];
  }

  /// Adds an up-to-date member to the running sums, or takes it out of them.
  void count(const Sequence& sequence, std::int64_t sign) {
    const int phase =
        (block_phase_ + kv_.block_tokens - sequence.computed % kv_.block_tokens) % kv_.block_tokens;
    block_growth_[phase] += sign * kv_.full_block_units;
    context_ += sign * sequence.computed;
    for (std::size_t i = 0; i < filling_.size(); ++i) {
      windowed_contexts_[i] += sign * std::min(sequence.computed, kv_.windows[i].tokens);
      if (i < sequence.member.full_windows) continue;
      filling_[i] += sign;
      block_growth_[phase] += sign * kv_.windows[i].block_units;
    }
  }

  std::size_t full_windows(const Sequence& sequence) const {
    return std::ranges::upper_bound(kv_.windows, sequence.computed, {}, &KvLayout::Window::tokens) -
           kv_.windows.begin();
  }

  /// At the end of its reply, when a window fills, or at its first chunk, whichever comes first.
  void schedule_visit(Sequence& sequence) {
    int steps = sequence.request.output_tokens - sequence.generated;
    if (const std::size_t next = sequence.member.full_windows; next < kv_.windows.size())
      steps = std::min(steps, kv_.windows[next].tokens - sequence.computed);
    if (sequence.measured && !sequence.member.in_chunk_group)
      steps = std::min(steps, interval() - sequence.generated % interval());
    visits_.add(step_ + steps, sequence);
  }

  void visit(Sequence& sequence, Instant now, std::vector<Sequence*>& ended) {
    update(sequence);
    const bool chunk_is_due = sequence.generated % interval() == 0;
    if (chunk_is_due && sequence.measured && !sequence.member.in_chunk_group) {
      metrics_.add_gap(now - sequence.last_chunk, now);
      sequence.member.in_chunk_group = true;
      ++chunk_group_of(sequence).streams;
    }
    if (sequence.is_done()) {
      remove(sequence);
      if (!chunk_is_due && sequence.measured) metrics_.add_gap(now - sequence.last_chunk, now);
      ended.push_back(&sequence);
      return;
    }
    if (const std::size_t full = full_windows(sequence); full != sequence.member.full_windows) {
      count(sequence, -1);
      sequence.member.full_windows = full;
      count(sequence, 1);
    }
    schedule_visit(sequence);
  }

  const KvLayout& kv_;
  Metrics& metrics_;
  std::int64_t step_ = 0;
  int block_phase_ = 0;
  int chunk_phase_ = 0;
  std::int64_t context_ = 0;
  std::vector<std::int64_t> windowed_contexts_;
  std::vector<std::int64_t> filling_;  ///< For each window, the members that have not filled it.
  std::vector<std::int64_t> block_growth_;
  std::vector<ChunkGroup> chunk_groups_;
  std::int64_t most_block_units_;
  Visits visits_;
  LongestContext longest_;
};

}  // namespace rackcast
