// One scheduler: the queues and KV cache of one data-parallel rank. Each engine's policy derives
// from it and says only how a step is filled.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "sim/serving/kv_pool.hpp"
#include "sim/serving/schedulers/decodes.hpp"

namespace rackcast {

struct SchedulerContext {
  const Pool& pool;
  Metrics& metrics;
  Random& random;
  bool stepwise = false;           ///< Take the O(batch) path even without speculation.
  double attention_crossover = 0;  ///< For dynamic chunks; see StepCosts.
};

/// A scheduler's part of one batch in flight. There is one for each pipeline stage.
struct MicroBatch {
  std::unique_ptr<Decodes> decodes;
  bool decoding = false;
  std::vector<Sequence*> prefilled;  ///< Their last chunk is in this batch.
};

class Scheduler {
 public:
  explicit Scheduler(const SchedulerContext& context);
  virtual ~Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// A request to prefill, or one whose KV has arrived. The next `receive` may see it.
  void deliver(Sequence& sequence) { inbox_.push_back(&sequence); }
  /// Takes in what had been delivered by `cutoff`.
  void receive(Instant cutoff) {
    if (!inbox_.empty()) take_inbox(cutoff);
  }
  /// A request whose prompt is computed elsewhere. It waits for room here.
  void expect(Sequence& sequence) { expected_.push_back(&sequence); }
  /// The next expected request, if there is now room; the room is then its own.
  Sequence* admit_expected();

  void plan(int slot, Instant now, bool may_admit, RankWork& work);
  /// Requests that have ended go to `ended`; in a prefill pool all go to `prefilled` and keep
  /// their KV until `release`.
  void finish(int slot, Instant now, std::vector<Sequence*>& ended,
              std::vector<Sequence*>& prefilled);
  void release(KvHold& hold) { kv_.release(hold); }
  /// Leaves a request's prefix in the cache, as if it had been served here.
  void preload(const Request& request) { kv_.preload(request); }

  const MicroBatch& batch(int slot) const { return batches_[slot]; }
  const KvPool& kv() const { return kv_; }
  bool has_decodes() const { return decoders_ > 0; }
  bool wants_prefill() const {
    return !prefilling_.empty() || (!waiting_.empty() && running_ < max_running_);
  }
  /// Tokens computed only to fill out a static batch.
  std::int64_t wasted_tokens() const { return wasted_tokens_; }

 protected:
  virtual void fill(MicroBatch& batch, bool may_admit, RankWork& work) = 0;
  /// Whether `a` is preempted before `b`.
  virtual bool yields_to(const Sequence& a, const Sequence& b) const {
    return a.admission_order > b.admission_order;
  }

  /// Makes room by preemption, and says whether it had to.
  bool add_decodes(MicroBatch& batch, RankWork& work);
  /// Continues the prompts that are under way, and says whether it had to preempt.
  bool continue_prefills(MicroBatch& batch, RankWork& work);
  /// Starts waiting requests in order until one does not fit.
  void admit_waiting(MicroBatch& batch, RankWork& work);
  /// Starts one request whole, with no check of room.
  void start_whole(Sequence& sequence, MicroBatch& batch);
  int budget_left(const RankWork& work) const {
    return engine_.max_batch_tokens - work.fresh - work.decodes * queries_;
  }

  const EngineSettings& engine_;
  KvPool kv_;
  std::deque<Sequence*> waiting_;
  std::vector<Sequence*> prefilling_;
  int running_ = 0;
  int max_running_;
  /// Share of the room that running requests still need which admission keeps free.
  double reserve_ratio_;
  std::int64_t wasted_tokens_ = 0;

 private:
  void take_inbox(Instant cutoff);
  void join(MicroBatch& batch);
  std::int32_t promised_tokens(const Sequence& sequence) const;
  bool has_room(const Sequence& sequence, std::int32_t tokens, std::int64_t shared_units) const;
  void admit(Sequence& sequence);
  int chunk_size(const Sequence& sequence, int computed, const RankWork& work) const;
  void run_chunk(Sequence& sequence, int tokens, MicroBatch& batch, RankWork& work);
  void preempt_one(MicroBatch& batch);
  void requeue(Sequence& victim);
  void end(Sequence& sequence);

  SchedulerContext context_;
  int queries_;
  Instant now_;
  std::vector<MicroBatch> batches_;
  std::deque<Sequence*> inbox_;
  std::deque<Sequence*> expected_;
  std::deque<Sequence*> ready_;  ///< Prefilled, and in no micro-batch yet.
  int decoders_ = 0;
  std::int64_t admissions_ = 0;
};

std::unique_ptr<Scheduler> make_scheduler(const SchedulerContext& context);
std::unique_ptr<Scheduler> make_vllm_scheduler(const SchedulerContext& context);
std::unique_ptr<Scheduler> make_sglang_scheduler(const SchedulerContext& context);
std::unique_ptr<Scheduler> make_trtllm_scheduler(const SchedulerContext& context);
std::unique_ptr<Scheduler> make_static_scheduler(const SchedulerContext& context);

}  // namespace rackcast
