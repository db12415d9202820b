// The scheduler of one data-parallel rank: its queues, KV cache and admission rule, and the policy
// that fills each step from them.
#pragma once

#include "sim/serving/batching/admission.hpp"
#include "sim/serving/batching/queues.hpp"
#include "sim/serving/cache/lower_tiers.hpp"
#include "sim/serving/delays/stalls.hpp"

namespace rackcast {

/// The step that a policy is filling.
struct NextStep {
  MicroBatch& batch;
  RankWork& work;
  Instant now;
  bool may_admit = true;  ///< False while the replica holds prompts back to balance its ranks.
};

class Scheduler {
 public:
  /// `attention_crossover` sizes dynamic chunks; see StepCosts.
  Scheduler(const PoolShape& shape, RunContext& context, double attention_crossover);

  void plan(NextStep step) {
    policy_->fill(*this, step);
    if (explains_ && (!queues.waiting.empty() || stalls.clock.hold() != Delay::queue))
      stalls.note_queue(queues, std::exchange(lacks_room_, false), step.now);
  }
  /// Takes a request to prefill or, if its KV is here, to decode.
  void deliver(Sequence& sequence, Instant now);
  /// Counts the tokens of a step that has left the last stage. In a prefill pool a finished prompt
  /// keeps its KV until it has been handed over.
  void finish(MicroBatch& batch, Instant now);
  /// Gives room to the expected requests, in order, until one does not fit.
  void admit_expected();
  /// Lets a request go on whose KV has come from the lower tiers.
  void end_load(Sequence& sequence);
  /// Lets go of a request that is on its way from a prefill pool to a decode pool.
  void withdraw(Sequence& sequence, KvHold& hold);
  /// Drops the cached prefixes that no request uses, in its own tiers too.
  void forget_prefixes();
  /// Starts afresh. Every hold on its KV must have been released.
  void clear();
  bool has_decodes() const { return queues.decoders > 0; }
  bool has_prefills() const { return !queues.prefilling.empty(); }
  bool wants_prefill() const {
    return has_prefills() || (!queues.waiting.empty() && queues.has_place());
  }
  /// Without a pipeline: the steps after the running one in which its batch would only grow longer,
  /// if no request came.
  std::int64_t quiet_steps() const;
  /// Of the prompts that wait, up to one step's budget.
  int waiting_tokens() const;

  // A policy fills a step with these. The first two say whether they had to preempt.
  bool add_decodes(NextStep& step);
  bool continue_prefills(NextStep& step);
  bool can_admit(const NextStep& step) const { return step.may_admit && !queues.waiting.empty(); }
  /// Starts waiting requests, in order, until one does not fit.
  void admit_waiting(NextStep& step);
  /// Starts the queue's first request without checking for room.
  void admit(std::deque<Sequence*>& queue);
  void run_chunk(Sequence& sequence, int tokens, NextStep& step);
  /// Adds the images that a chunk of `tokens` reaches after `computed` ones.
  void count_images(const Request& request, int computed, int tokens, RankWork& work) const;
  int budget_left(const RankWork& work) const {
    return pool.engine.max_batch_tokens - work.fresh - work.decodes * tokens_per_decode_;
  }

  const PoolShape& pool;
  KvPool kv;
  std::unique_ptr<LowerTiers> tiers;  ///< Null without any.
  Queues queues;
  AdmissionControl admission;
  std::int64_t padding_tokens = 0;  ///< Computed only to fill out a static batch.
  std::int64_t routed_tokens = 0;   ///< Summed over its requests.
  Stalls stalls;

 private:
  int chunk_size(const Sequence& sequence, int computed, const RankWork& work) const;
  void make_batches();
  bool displace_for(const Sequence& sequence, std::int32_t tokens, std::int64_t shared_units,
                    NextStep& step);
  void preempt(Sequence& victim);
  void end(Sequence& sequence);

  RunContext& context_;
  std::unique_ptr<Policy> policy_;
  double attention_crossover_;
  int tokens_per_decode_;
  std::int64_t admissions_ = 0;
  bool explains_;
  bool lacks_room_ = false;  ///< The step's planning ended at a request that did not fit.
};

}  // namespace rackcast
