#include "sim/serving/batching/scheduler.hpp"

#include <cmath>

#include "sim/serving/batching/drafted_decodes.hpp"
#include "sim/serving/batching/lockstep_decodes.hpp"
#include "sim/serving/batching/stepwise_decodes.hpp"

namespace rackcast {
namespace {

/// The images that begin within a prompt's first `tokens`. A session's earlier ones are taken to
/// lie evenly over its history.
int images_begun(const Request& request, const ImageLoad& load, int tokens) {
  const int own = tokens - (request.input_tokens - load.count * load.tokens);
  const std::int64_t history = std::max(1, request.history_tokens);
  return std::clamp(ceil_div(std::max(own, 0), load.tokens), 0, load.count) +
         static_cast<int>(request.earlier_images * std::min<std::int64_t>(tokens, history) /
                          history);
}

}  // namespace

Scheduler::Scheduler(const PoolShape& shape, RunContext& context, double attention_crossover)
    : pool(shape),
      kv(pool),
      admission{pool.engine, pool.phase, pool.layout.dp, pool.context_tokens},
      context_(context),
      policy_(make_policy(pool.engine.scheduler)),
      attention_crossover_(attention_crossover),
      tokens_per_decode_(1 + pool.engine.speculation.draft_tokens),
      explains_(context.outcome.metrics.explains()) {
  const std::int64_t within_budget = std::max(1, pool.engine.max_batch_tokens / tokens_per_decode_);
  queues.max_running = static_cast<int>(
      std::min<std::int64_t>(pool.engine.max_batch_size, within_budget * pool.layout.pp));
  queues.max_running =
      std::min(queues.max_running, kv.layout().most_sequences.value_or(queues.max_running));
  make_batches();
}

void Scheduler::make_batches() {
  Metrics& metrics = context_.outcome.metrics;
  const auto make_decodes = [&]() -> std::unique_ptr<Decodes> {
    if (tokens_per_decode_ > 1)
      return std::make_unique<DraftedDecodes>(pool, metrics, context_.acceptance);
    if (context_.options.stepwise) return std::make_unique<StepwiseDecodes>(pool, metrics);
    return std::make_unique<LockstepDecodes>(pool, metrics);
  };
  queues.batches.resize(pool.layout.pp);
  for (MicroBatch& batch : queues.batches) batch.decodes = make_decodes();
}

void Scheduler::deliver(Sequence& sequence, Instant now) {
  sequence.delivered = now;
  if (sequence.generated > 0) {
    sequence.turn_to(Delay::decode, now, &stalls.clock);
  } else if (explains_) {
    stalls.begin_wait(sequence, queues, now);
  }
  queues.inbox.push_back(&sequence);
}

void Scheduler::withdraw(Sequence& sequence, KvHold& hold) {
  bool was_running = pool.phase == Phase::decode && std::erase(queues.expected, &sequence) == 0;
  for (MicroBatch& batch : queues.batches)
    was_running |= std::erase(batch.prefilled, &sequence) > 0;
  if (pool.phase == Phase::prefill) routed_tokens -= std::exchange(sequence.routed_tokens, 0);
  queues.running -= was_running ? 1 : 0;
  kv.release(hold);
}

void Scheduler::forget_prefixes() {
  if (PrefixCache* cache = kv.cache()) cache->drop_idle();
  if (tiers) tiers->forget_prefixes();
}

void Scheduler::clear() {
  queues = {.max_running = queues.max_running};
  make_batches();
  routed_tokens = 0;
  stalls.forget_requests();
  kv.clear();
  if (tiers) tiers->drop_jobs();
  forget_prefixes();
}

void Scheduler::admit(std::deque<Sequence*>& queue) {
  Sequence& sequence = *queue.front();
  queue.pop_front();
  ++queues.running;
  sequence.admission_order = ++admissions_;
  if (explains_ && &queue == &queues.waiting) stalls.admit(sequence, context_.clock);
  kv.promise(sequence.hold, admission.promised_tokens(sequence));
}

std::int64_t Scheduler::quiet_steps() const {
  const Decodes& decodes = *queues.batches.front().decodes;
  if (queues.running != decodes.size() || !queues.inbox.empty() || !queues.waiting.empty() ||
      !queues.expected.empty())
    return 0;
  return decodes.size() > 0 ? decodes.quiet_steps(kv.free()) : INT64_MAX;
}

int Scheduler::waiting_tokens() const {
  int room = pool.engine.max_batch_tokens;
  for (auto next = queues.waiting.begin(); next != queues.waiting.end() && room > 0; ++next)
    room -= (*next)->prefill_end();
  return pool.engine.max_batch_tokens - std::max(room, 0);
}

void Scheduler::admit_expected() {
  // Preempted requests go first, or they could starve.
  while (!queues.expected.empty() && queues.waiting.empty() && queues.has_place()) {
    Sequence& sequence = *queues.expected.front();
    if (!admission.has_room(kv, sequence, sequence.request.input_tokens, 0)) return;
    admit(queues.expected);
    kv.extend(sequence.request, sequence.hold, sequence.request.input_tokens, 0);
    context_.admitted.push_back(&sequence);
  }
}

int Scheduler::chunk_size(const Sequence& sequence, int computed, const RankWork& work) const {
  const EngineSettings& engine = pool.engine;
  const int remaining = sequence.prefill_end() - computed;
  int room = budget_left(work);
  if (!engine.chunked_prefill) return remaining <= room || work.empty() ? remaining : 0;
  if (engine.long_prefill_tokens > 0) room = std::min(room, engine.long_prefill_tokens);
  if (engine.dynamic_chunking > 0 && computed > 0) {
    // The chunk f after c tokens that costs as much as a first chunk F, where a token costs
    // x + (its context) and x is the crossover: f (x + c + f/2) = F (x + F/2).
    const double first = engine.max_batch_tokens;
    const double base = attention_crossover_ + computed;
    const double twice_cost = first * (2 * attention_crossover_ + first);
    const double equal = twice_cost / (base + std::sqrt(base * base + twice_cost));
    const double smoothed = std::max(first / 4, first + engine.dynamic_chunking * (equal - first));
    room = std::min(room, std::max(1, static_cast<int>(smoothed)));
  }
  if (remaining <= room) return remaining;
  const int block = engine.block_tokens;
  const bool whole_blocks = policy_->chunks_whole_blocks && (room >= block || !work.empty());
  return std::max(0, whole_blocks ? room / block * block : room);
}

void Scheduler::count_images(const Request& request, int computed, int tokens,
                             RankWork& work) const {
  if (!pool.images || !pool.images->runs_here) return;
  work.images += images_begun(request, pool.images->load, computed + tokens) -
                 images_begun(request, pool.images->load, computed);
}

void Scheduler::run_chunk(Sequence& sequence, int tokens, NextStep& step) {
  const bool last = sequence.computed + tokens == sequence.prefill_end();
  step.work.add_chunk(tokens, sequence.computed, last);
  count_images(sequence.request, sequence.computed, tokens, step.work);
  step.work.kv_load += std::exchange(sequence.load.in_step, {});
  sequence.first_scheduled = std::min(sequence.first_scheduled, step.now);
  if (explains_) stalls.add_chunk(sequence, tokens);
  sequence.computed += tokens;
  kv.extend(sequence.request, sequence.hold, admission.held_tokens(sequence, sequence.computed),
            sequence.computed);
  if (last) step.batch.prefilled.push_back(&sequence);
}

void Scheduler::admit_waiting(NextStep& step) {
  // Unless chunks are capped so that others can pass, an unfinished prompt has taken the step.
  const bool may_displace = pool.by_priority && pool.engine.priority_preemption_gap;
  while (!queues.waiting.empty() && (queues.has_place() || may_displace) &&
         budget_left(step.work) > 0 && (!has_prefills() || pool.engine.long_prefill_tokens > 0)) {
    Sequence& sequence = *queues.waiting.front();
    const int prompt = sequence.prefill_end();
    const PrefixMatch match = kv.match(sequence.request);
    const int hit = reusable_tokens(sequence, match, kv.layout());
    const int have = std::max(hit, std::min(sequence.request.cached_tokens, prompt - 1));
    const TierReach reach = tiers ? tiers->find(sequence, match, have) : TierReach();
    const int reused = std::max(have, reach.back());
    const int tokens = chunk_size(sequence, reused, step.work);
    const bool whole = sequence.preemptions > 0 && policy_->readmits_whole;
    const int needed = whole ? prompt : admission.held_tokens(sequence, reused + tokens);
    const std::int64_t shared = kv.shared_units(std::min(match.in_use, hit));
    if (tokens == 0) return;
    if (!queues.has_place() || !admission.has_room(kv, sequence, needed, shared)) {
      if (may_displace && displace_for(sequence, needed, shared, step)) continue;
      lacks_room_ = queues.has_place();
      return;
    }

    admit(queues.waiting);
    sequence.computed = have;
    sequence.hold.branch = match.present;
    if (tiers) {
      tiers->load(sequence, reach, step.now);
      if (tiers->loads_ahead(reach, have)) {
        // It takes the blocks that are loaded into, and steps go on without it meanwhile.
        kv.extend(sequence.request, sequence.hold, admission.held_tokens(sequence, reused), have);
        if (sequence.preemptions == 0) sequence.turn_to(Delay::kv_load, step.now);
        continue;
      }
    }
    if (sequence.preemptions == 0) sequence.reused_tokens = reused;
    run_chunk(sequence, tokens, step);
    if (sequence.computed < prompt) queues.prefilling.push_back(&sequence);
  }
}

/// Preempts the least important decode, if the room of all that may be preempted would be enough.
bool Scheduler::displace_for(const Sequence& sequence, std::int32_t tokens,
                             std::int64_t shared_units, NextStep& step) {
  if (step.batch.decoding) return false;
  Decodes& decodes = *step.batch.decodes;
  if (!queues.ready.empty()) queues.join(step.batch);
  Sequence* victim = nullptr;
  for (Sequence* member : decodes.members()) {
    if (member->priority - sequence.priority <= pool.engine.priority_preemption_gap) continue;
    decodes.update(*member);
    const std::int64_t held = kv.layout().units_for(member->hold.allocated);
    shared_units += held + std::llround(admission.reserve_ratio *
                                        static_cast<double>(member->hold.promised_units - held));
    if (victim == nullptr || std::pair(member->priority, member->admission_order) >
                                 std::pair(victim->priority, victim->admission_order))
      victim = member;
  }
  if (victim == nullptr || !admission.has_room(kv, sequence, tokens, shared_units)) return false;
  decodes.remove(*victim);
  --queues.decoders;
  preempt(*victim);
  kv.take(-decodes.give_back_room());
  return true;
}

void Scheduler::end_load(Sequence& sequence) {
  if (sequence.preemptions == 0) {
    sequence.reused_tokens = sequence.computed;
    sequence.turn_to(Delay::prefill, context_.clock, &stalls.clock);
  }
  queues.prefilling.push_back(&sequence);
}

bool Scheduler::continue_prefills(NextStep& step) {
  bool preempted = false;
  for (std::ptrdiff_t index = 0; index < std::ssize(queues.prefilling);) {
    Sequence& sequence = *queues.prefilling[index];
    const int tokens = chunk_size(sequence, sequence.computed, step.work);
    if (tokens == 0) break;
    if (kv.growth(sequence.hold, sequence.computed + tokens) > kv.free()) {
      // Later prompts give way, and at last this one.
      preempt(queues.take_last_prefill());
      preempted = true;
      continue;
    }
    run_chunk(sequence, tokens, step);
    if (sequence.computed < sequence.prefill_end()) {
      ++index;
    } else {
      queues.prefilling.erase(queues.prefilling.begin() + index);
    }
  }
  return preempted;
}

bool Scheduler::add_decodes(NextStep& step) {
  Decodes& decodes = *step.batch.decodes;
  if (!queues.ready.empty()) queues.join(step.batch);
  bool preempted = false;
  std::int64_t growth = 0;
  for (; (growth = decodes.growth()) > kv.free(); preempted = true) {
    preempt(queues.take_victim(decodes, *policy_));
    kv.take(-decodes.give_back_room());
  }
  step.batch.decoding = decodes.size() > 0;
  if (step.batch.decoding) {
    kv.take(growth);
    decodes.begin(step.work);
  }
  return preempted;
}

void Scheduler::preempt(Sequence& victim) {
  end(victim);
  victim.computed = 0;
  victim.load.in_step = {};
  ++victim.preemptions;
  victim.turn_to(Delay::preemption, context_.clock);
  context_.outcome.metrics.add_preemption();
  join_by_priority(queues.waiting, victim, /*ahead=*/true);
}

void Scheduler::end(Sequence& sequence) {
  --queues.running;
  // A finished reply stays in the prefix cache for the session's next turn.
  if (sequence.is_done()) kv.share(sequence.request, sequence.hold, sequence.prefill_end());
  kv.release(sequence.hold);
}

void Scheduler::finish(MicroBatch& batch, Instant now) {
  std::vector<Sequence*>& ended = context_.ended;
  std::size_t known = ended.size();
  if (std::exchange(batch.decoding, false)) batch.decodes->finish(now, ended);
  if (known < ended.size()) kv.take(-batch.decodes->give_back_room());
  for (; known < ended.size(); ++known) {
    if (explains_) prefetch(ended[known]->account, sizeof(TimeAccount));
    --queues.decoders;
    end(*ended[known]);
  }
  Metrics& metrics = context_.outcome.metrics;
  for (Sequence* sequence : batch.prefilled) {
    routed_tokens -= std::exchange(sequence->routed_tokens, 0);
    if (tiers) tiers->write(sequence->request, now);
    if (pool.phase == Phase::prefill) {
      --queues.running;
      context_.prefilled.push_back(sequence);
      continue;
    }
    if (sequence->generated == 0) {
      metrics.add_first_token(*sequence, now);
    } else {
      stream_token(*sequence, pool.engine.stream_interval, now, metrics);
    }
    if (sequence->preemptions > 0) sequence->turn_to(Delay::decode, now, &stalls.clock);
    if (sequence->is_done()) {
      end(*sequence);
      ended.push_back(sequence);
    } else {
      queues.add_ready(*sequence);
    }
  }
  batch.prefilled.clear();
}

}  // namespace rackcast
