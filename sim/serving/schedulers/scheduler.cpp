#include "sim/serving/schedulers/scheduler.hpp"

#include <array>
#include <cmath>

namespace rackcast {

std::unique_ptr<Scheduler> make_scheduler(const SchedulerContext& context) {
  constexpr std::array makers{make_vllm_scheduler, make_sglang_scheduler, make_trtllm_scheduler,
                              make_static_scheduler};
  return makers.at(static_cast<std::size_t>(context.pool.engine.scheduler))(context);
}

Scheduler::Scheduler(const SchedulerContext& context)
    : engine_(context.pool.engine),
      kv_(context.pool),
      max_running_(engine_.max_batch_size),
      reserve_ratio_(engine_.admission == Admission::completion ? 1
                     : engine_.admission == Admission::estimate ? engine_.reserve_ratio
                                                                : 0),
      context_(context),
      queries_(1 + engine_.speculation.draft_tokens),
      batches_(context.pool.layout.pp) {
  const std::int64_t within_budget =
      std::max(1, engine_.max_batch_tokens / queries_) * std::ssize(batches_);
  max_running_ = static_cast<int>(std::min<std::int64_t>(max_running_, within_budget));
  for (MicroBatch& batch : batches_) {
    batch.decodes = queries_ > 1 || context.stepwise
                        ? make_stepwise_decodes(context.pool, context.metrics, context.random)
                        : make_lockstep_decodes(context.pool, context.metrics);
  }
}

void Scheduler::take_inbox(Instant cutoff) {
  for (; !inbox_.empty() && inbox_.front()->delivered <= cutoff; inbox_.pop_front()) {
    Sequence* sequence = inbox_.front();
    const bool has_kv = sequence->hold.allocated > 0;
    (has_kv ? ready_ : waiting_).push_back(sequence);
    decoders_ += has_kv ? 1 : 0;
  }
}

std::int32_t Scheduler::promised_tokens(const Sequence& sequence) const {
  if (context_.pool.phase == Phase::prefill) return sequence.request.input_tokens;
  std::int32_t output = std::max(sequence.request.output_tokens, engine_.declared_output_tokens);
  if (engine_.admission == Admission::estimate)
    output = std::min(output, sequence.generated + engine_.reserve_cap_tokens);
  return std::max(sequence.prefill_end(), sequence.request.input_tokens + output - 1);
}

bool Scheduler::has_room(const Sequence& sequence, std::int32_t tokens,
                         std::int64_t shared_units) const {
  // A lone request starts on what it really needs; its length was checked when it arrived.
  const bool reserves = engine_.admission >= Admission::estimate && kv_.used() > 0;
  const std::int64_t needed =
      kv_.layout().units_for(reserves ? promised_tokens(sequence) : tokens) - shared_units;
  return needed + static_cast<std::int64_t>(reserve_ratio_ * static_cast<double>(kv_.owed())) <=
         kv_.free();
}

void Scheduler::admit(Sequence& sequence) {
  ++running_;
  sequence.admission_order = ++admissions_;
  kv_.promise(sequence.hold, promised_tokens(sequence));
}

Sequence* Scheduler::admit_expected() {
  // Preempted requests go first, or they could starve.
  if (expected_.empty() || !waiting_.empty() || running_ >= max_running_) return nullptr;
  Sequence& sequence = *expected_.front();
  const std::int32_t prompt = sequence.request.input_tokens;
  if (!has_room(sequence, prompt, 0)) return nullptr;
  expected_.pop_front();
  admit(sequence);
  kv_.extend(sequence.request, sequence.hold, prompt, 0);
  return &sequence;
}

int Scheduler::chunk_size(const Sequence& sequence, int computed, const RankWork& work) const {
  const int remaining = sequence.prefill_end() - computed;
  int room = budget_left(work);
  if (!engine_.chunked_prefill) return remaining <= room || work.empty() ? remaining : 0;
  if (engine_.long_prefill_tokens > 0) room = std::min(room, engine_.long_prefill_tokens);
  if (engine_.dynamic_chunking > 0 && computed > 0) {
    // The chunk f after c tokens that costs as much as a first chunk F, where a token costs
    // x + (its context) and x is the crossover: f (x + c + f/2) = F (x + F/2).
    const double first = engine_.max_batch_tokens;
    const double base = context_.attention_crossover + computed;
    const double twice_cost = first * (2 * context_.attention_crossover + first);
    const double equal = twice_cost / (base + std::sqrt(base * base + twice_cost));
    const double smoothed = std::max(first / 4, first + engine_.dynamic_chunking * (equal - first));
    room = std::min(room, std::max(1, static_cast<int>(smoothed)));
  }
  if (remaining <= room) return remaining;
  const bool whole_blocks =
      engine_.scheduler == SchedulerKind::trtllm && (room >= engine_.block_tokens || !work.empty());
  return std::max(0, whole_blocks ? room / engine_.block_tokens * engine_.block_tokens : room);
}

void Scheduler::run_chunk(Sequence& sequence, int tokens, MicroBatch& batch, RankWork& work) {
  const bool last = sequence.computed + tokens == sequence.prefill_end();
  work.add_chunk(tokens, sequence.computed, last);
  sequence.first_scheduled = std::min(sequence.first_scheduled, now_);
  sequence.computed += tokens;
  kv_.extend(sequence.request, sequence.hold,
             engine_.admission == Admission::chunk ? sequence.computed : sequence.prefill_end(),
             sequence.computed);
  if (last) batch.prefilled.push_back(&sequence);
}

void Scheduler::start_whole(Sequence& sequence, MicroBatch& batch) {
  admit(sequence);
  RankWork unpadded;
  run_chunk(sequence, sequence.prefill_end(), batch, unpadded);
}

void Scheduler::admit_waiting(MicroBatch& batch, RankWork& work) {
  // Unless chunks are capped so that others can pass, an unfinished prompt has taken the step.
  while (!waiting_.empty() && running_ < max_running_ && budget_left(work) > 0 &&
         (prefilling_.empty() || engine_.long_prefill_tokens > 0)) {
    Sequence& sequence = *waiting_.front();
    const PrefixMatch match = kv_.match(sequence.request);
    // Only whole blocks are reused, and the last token is always computed, for its logits.
    const int block = engine_.block_tokens;
    const int hit = std::min(match.tokens, sequence.prefill_end() - 1) / block * block;
    const int reused =
        std::max(hit, std::min(sequence.request.cached_tokens, sequence.prefill_end() - 1));
    const int tokens = chunk_size(sequence, reused, work);
    // Where prompts go before decodes, one that kept restarting would never let room come free.
    const bool by_chunk = engine_.admission == Admission::chunk &&
                          (sequence.preemptions == 0 || engine_.scheduler != SchedulerKind::sglang);
    const int room = by_chunk ? reused + tokens : sequence.prefill_end();
    if (tokens == 0 ||
        !has_room(sequence, room, match.tokens <= reused + tokens ? match.in_use_units : 0))
      return;

    waiting_.pop_front();
    admit(sequence);
    sequence.computed = reused;
    if (sequence.preemptions == 0) sequence.reused_tokens = reused;
    work.restored += context_.pool.memory.kv_per_token * std::min(match.host_tokens, hit);
    run_chunk(sequence, tokens, batch, work);
    if (sequence.computed < sequence.prefill_end()) prefilling_.push_back(&sequence);
  }
}

bool Scheduler::continue_prefills(MicroBatch& batch, RankWork& work) {
  bool preempted = false;
  for (std::size_t index = 0; index < prefilling_.size();) {
    Sequence& sequence = *prefilling_[index];
    const int tokens = chunk_size(sequence, sequence.computed, work);
    if (tokens == 0) break;
    const KvLayout& layout = kv_.layout();
    if (layout.units_for(sequence.computed + tokens) - layout.units_for(sequence.hold.allocated) >
        kv_.free()) {
      // Later prompts give way, and at last this one.
      Sequence& victim = *prefilling_.back();
      prefilling_.pop_back();
      requeue(victim);
      preempted = true;
      continue;
    }
    run_chunk(sequence, tokens, batch, work);
    if (sequence.computed < sequence.prefill_end()) {
      ++index;
    } else {
      prefilling_.erase(prefilling_.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  return preempted;
}

void Scheduler::requeue(Sequence& victim) {
  end(victim);
  victim.computed = 0;
  ++victim.preemptions;
  context_.metrics.add_preemption();
  waiting_.push_front(&victim);
}

void Scheduler::preempt_one(MicroBatch& batch) {
  Sequence* victim = nullptr;
  for (Sequence* member : batch.decodes->members()) {
    batch.decodes->update(*member);
    if (victim == nullptr || yields_to(*member, *victim)) victim = member;
  }
  if (!prefilling_.empty() && yields_to(*prefilling_.back(), *victim)) {
    victim = prefilling_.back();
    prefilling_.pop_back();
  } else {
    batch.decodes->remove(*victim);
    --decoders_;
  }
  requeue(*victim);
}

/// Micro-batches are kept level, so that every pipeline stage has one to work on.
void Scheduler::join(MicroBatch& batch) {
  const int share = ceil_div(decoders_, static_cast<int>(batches_.size()));
  for (; !ready_.empty() && batch.decodes->size() < share; ready_.pop_front())
    batch.decodes->add(*ready_.front());
}

bool Scheduler::add_decodes(MicroBatch& batch, RankWork& work) {
  if (!ready_.empty()) join(batch);
  bool preempted = false;
  std::int64_t growth = 0;
  while ((growth = batch.decodes->growth()) > kv_.free()) {
    preempt_one(batch);
    preempted = true;
  }
  batch.decoding = batch.decodes->size() > 0;
  if (batch.decoding) {
    kv_.take(growth);
    batch.decodes->begin(work);
  }
  return preempted;
}

void Scheduler::plan(int slot, Instant now, bool may_admit, RankWork& work) {
  now_ = now;
  work = {};
  fill(batches_[slot], may_admit, work);
}

void Scheduler::end(Sequence& sequence) {
  --running_;
  if (sequence.generated == sequence.request.output_tokens)
    kv_.keep_reply(sequence.request, sequence.hold);
  kv_.release(sequence.hold);
}

void Scheduler::finish(int slot, Instant now, std::vector<Sequence*>& ended,
                       std::vector<Sequence*>& prefilled) {
  MicroBatch& batch = batches_[slot];
  if (batch.decoding) {
    batch.decoding = false;
    const std::size_t known = ended.size();
    batch.decodes->finish(now, ended);
    for (std::size_t index = known; index < ended.size(); ++index) {
      --decoders_;
      end(*ended[index]);
    }
  }
  for (Sequence* sequence : batch.prefilled) {
    if (context_.pool.phase == Phase::prefill) {
      --running_;
      prefilled.push_back(sequence);
      continue;
    }
    if (sequence->generated++ == 0) {
      sequence->first_token = sequence->last_chunk = now;
      context_.metrics.add_first_token();
    } else {
      stream_tokens(*sequence, sequence->generated - 1, engine_.stream_interval, now,
                    context_.metrics);
    }
    if (sequence->generated == sequence->request.output_tokens) {
      end(*sequence);
      ended.push_back(sequence);
    } else {
      ++decoders_;
      ready_.push_back(sequence);
    }
  }
  batch.prefilled.clear();
}

}  // namespace rackcast
