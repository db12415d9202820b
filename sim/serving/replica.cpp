#include "sim/serving/replica.hpp"

#include <cmath>

namespace rackcast {

Replica::Replica(RunContext& context, int pool, int index, PipelineCosts& costs)
    : context_(context),
      pool_(context.plan.pools[pool]),
      plan_(pool_.replicas[index]),
      outcome_(context.outcome.pools[pool]),
      costs_(costs),
      pool_index_(pool),
      index_(index),
      slots_(pool_.layout.pp, Slot{.work = std::vector<RankWork>(pool_.layout.dp)}),
      stages_(pool_.layout.pp) {
  const double crossover =
      pool_.engine.dynamic_chunking > 0 ? costs.front().attention_crossover() : 0;
  schedulers.reserve(pool_.layout.dp);
  for (int rank = 0; rank < pool_.layout.dp; ++rank)
    schedulers.emplace_back(pool_, context, crossover);

  // It compiles or tunes kernels when it first meets each doubling of the batch.
  if (pool == 0 && context.cold_clients > 0) {
    const double clients = 1.0 * context.cold_clients / static_cast<double>(pool_.replicas.size());
    cold_start_ = seconds(pool_.engine.timing.cold_start * std::log2(1 + std::max(1.0, clients)));
  }

  const bool alone =
      pool_.replicas.size() == 1 && stages_.size() == 1 && !context.plan.moves_data();
  for (std::size_t stage = 0; stage < stages_.size() && !alone; ++stage) {
    const StageLinks& links = plan_.links[stage];
    const std::optional<Curve>& send = links[Channel::pipeline_send];
    std::vector<LinkLoad> loads;
    for (const auto& curve : links.curves) {
      if (curve && &curve != &send)
        loads.insert(loads.end(), curve->loads().begin(), curve->loads().end());
    }
    if (!loads.empty()) stages_[stage].tenant = context.traffic.add_tenant(loads);
    if (send) stages_[stage].sender = context.traffic.add_tenant(send->loads());
  }
}

void Replica::find_shared_links() {
  const auto shares = [&](int tenant) {
    return tenant >= 0 && context_.traffic.shares_links(tenant);
  };
  for (StageState& stage : stages_) {
    stage.shares_links = shares(stage.tenant);
    stage.send_shares_links = shares(stage.sender);
  }
  // Others' flows would change its steps' times. Inside a domain it meets only its own transfers.
  const bool meets_flows =
      stages_.front().shares_links || (stages_.front().tenant >= 0 && context_.plan.moves_data() &&
                                       leaves_domain(context_.plan.network->cluster(), plan_.gpus));
  may_coast_ = stages_.size() == 1 && !meets_flows && !context_.options.on_step;
}

void Replica::list_next_reads(int slot) {
  const MicroBatch& batch = schedulers.front().queues.batches[slot];
  next_reads.clear();
  next_reads.add(*this);
  next_reads.add(slots_[slot]);
  next_reads.add(stages_[slots_[slot].stage]);
  next_reads.add(schedulers.front());
  next_reads.add(batch);
  next_reads.add(slots_[slot].work.front());
  batch.decodes->list_next_reads(next_reads);
}

Instant Replica::pass_front_end(const Request& request, Instant now) {
  const EngineTiming& timing = pool_.engine.timing;
  // A decode pool that is simulated alone gets requests whose prompts are already computed.
  if (pool_.phase == Phase::decode) return now;
  const Duration work =
      seconds(timing.request_time + timing.prompt_token_time * request.input_tokens);
  // A replica of many data-parallel ranks has a front end for each eight of them.
  constexpr int ranks_per_front_end = 8;
  front_end_free_ =
      std::max(front_end_free_, now) + work / ceil_div(pool_.layout.dp, ranks_per_front_end);
  context_.outcome.front_end_time += front_end_free_ - now;
  return front_end_free_ + seconds(timing.request_latency);
}

/// The longest-idle free slot that has decodes, or else any free one.
int Replica::pick_slot() const {
  const auto count = static_cast<int>(slots_.size());
  int empty = -1;
  for (int offset = 0; offset < count; ++offset) {
    const int slot = (next_slot_ + offset) % count;
    if (slots_[slot].in_flight) continue;
    for (const Scheduler& scheduler : schedulers) {
      if (scheduler.queues.batches[slot].decodes->size() > 0) return slot;
    }
    if (empty < 0) empty = slot;
  }
  return empty;
}

/// With overlapped scheduling the host plans and launches a step while the one before it runs.
Instant Replica::host_start(const StageState& stage, Instant now) const {
  if (!pool_.engine.overlap_scheduling || stage.step_end < now) return now;
  return std::max(stage.step_start, stage.host_free);
}

bool Replica::plan_slot(int slot, Instant now) {
  const bool may_admit =
      schedulers.size() == 1 || !pool_.engine.dp_balancing || balancer_.admits(schedulers);
  bool any = false;
  for (std::size_t rank = 0; rank < schedulers.size(); ++rank) {
    RankWork& work = slots_[slot].work[rank] = {};
    Scheduler& scheduler = schedulers[rank];
    scheduler.plan({scheduler.queues.batches[slot], work, now, may_admit});
    any = any || !work.empty();
  }
  return any;
}

void Replica::wake(Instant now) {
  if (stages_.front().busy || in_flight_ == std::ssize(slots_)) return;
  const int slot = slots_.size() == 1 ? 0 : pick_slot();
  if (++steps_since_poll_ >= pool_.engine.poll_steps) {
    steps_since_poll_ = 0;
    const Instant cutoff = host_start(stages_.front(), now);
    for (Scheduler& scheduler : schedulers) scheduler.queues.receive(cutoff);
  }
  if (!plan_slot(slot, now)) {
    // An idle host is not planning ahead, so it sees everything delivered by now. Planning again
    // also uses the room that a step which only preempted has freed.
    for (Scheduler& scheduler : schedulers) scheduler.queues.receive(now);
    stages_.front().host_free = now;
    if (!plan_slot(slot, now)) {
      if (std::ranges::any_of(schedulers, &Scheduler::has_decodes) && pick_slot() != slot)
        wake(now);
      return;
    }
  }
  if (in_flight_++ == 0) active_since_ = now;
  if (slots_.size() > 1) next_slot_ = (slot + 1) % static_cast<int>(slots_.size());
  slots_[slot].in_flight = true;
  slots_[slot].stage = 0;
  run_stage(slot, now);
  if (pool_.engine.layerwise_kv_transfer && pool_.phase == Phase::prefill) {
    for (const Scheduler& scheduler : schedulers) {
      const std::vector<Sequence*>& ending = scheduler.queues.batches[slot].prefilled;
      context_.streaming_kv.insert(context_.streaming_kv.end(), ending.begin(), ending.end());
    }
  }
}

void Replica::share_links(StageState& stage, Cost& cost, Instant now) {
  // Small changes of duty are not worth solving the shares again.
  constexpr double duty_step = 0.05;
  const double duty = std::min(1.0, cost.wire / cost.total());
  if (std::abs(duty - stage.duty) > duty_step)
    context_.traffic.set_duty(now, stage.tenant, stage.duty = duty);
  const Duration collectives = cost.collectives();
  if (collectives <= Duration()) return;
  const double stretch = 1 + context_.traffic.take_delay(stage.tenant, cost.wire) / collectives;
  for (const Part part : {Part::tensor_collectives, Part::expert_exchange, Part::context_exchange})
    cost[part] *= stretch;
}

void Replica::count_steps(Slot& slot, const Step& step, int count) {
  context_.outcome.metrics.add_steps(count);
  if (slot.stage > 0) return;
  slot.decodes = slot.prompt_tokens = 0;
  for (const RankWork& work : slot.work) {
    slot.decodes += work.decodes;
    slot.prompt_tokens += work.fresh;
  }
  outcome_.steps += count;
  outcome_.decode_steps += slot.decodes > 0 ? count : 0;
  outcome_.decode_tokens += std::int64_t{slot.decodes} * count;
  outcome_.prompt_tokens += slot.prompt_tokens;
  outcome_.graph_padding_tokens += std::int64_t{step.padding} * count;
  if (step.launch > Duration() && slot.prompt_tokens == 0) ++outcome_.eager_decode_steps;
  // `poll_steps` counts plain decode steps; after any other the engine polls at once.
  if (slot.prompt_tokens > 0) steps_since_poll_ = pool_.engine.poll_steps;
  if (context_.options.count_step_sizes) {
    if (step.tokens >= std::ssize(outcome_.step_sizes)) outcome_.step_sizes.resize(step.tokens + 1);
    outcome_.step_sizes[step.tokens] += count;
  }
}

void Replica::report_step(const Slot& slot, Duration time, Duration lead) const {
  StepReport report{pool_index_, plan_.representative, slot.stage, slot.work, time, lead};
  for (const Scheduler& scheduler : schedulers) {
    const Queues& queues = scheduler.queues;
    report.decoding += queues.decoders;
    report.before_first_token += queues.running - queues.decoders + std::ssize(queues.expected);
    if (pool_.phase != Phase::decode)
      report.before_first_token += std::ssize(queues.inbox) + std::ssize(queues.waiting);
  }
  context_.options.on_step(report);
}

void Replica::run_stage(int slot_index, Instant now) {
  Slot& slot = slots_[slot_index];
  StageState& stage = stages_[slot.stage];
  Step step = costs_[slot.stage].step(slot.work);
  if (stage.shares_links || (stage.tenant >= 0 && context_.has_transfers()))
    share_links(stage, step.cost, now);

  const Instant launching = host_start(stage, now);
  stage.host_free = launching + step.launch;
  if (step.launch > Duration()) step.cost[Part::host] += step.starved(now - launching);
  if (context_.options.on_step) report_step(slot, step.cost.total(), now - launching);
  if (cold_start_ > Duration()) {
    context_.outcome.cold_start = cold_start_;
    step.cost[Part::host] += std::exchange(cold_start_, {});
  }
  const Duration time = step.cost.total();
  stage.busy = true;
  stage.step_start = now;
  stage.step_end = now + time;
  slot.tokens = step.tokens;
  busy_time += time;
  outcome_.time += step.cost;
  context_.outcome.tower_time += step.tower;
  count_steps(slot, step, 1);
  if (slot.prompt_tokens > 0 && slot.stage == 0 && context_.outcome.metrics.explains())
    prompt_timer_.account(slot.work, step.cost, time, costs_.front(), schedulers, now);
  if (context_.prefetches) list_next_reads(slot_index);
  if (context_.records_span()) {
    context_.outcome.timeline.steps.push_back(
        {pool_index_, index_, slot.stage, now, step.cost, slot.decodes, slot.prompt_tokens});
  }
  if (may_coast_ && slot.prompt_tokens == 0 && step.launch == Duration() && start_coast(time))
    return;
  context_.events.push(
      {.at = stage.step_end, .kind = Event::Kind::stage_done, .slot = slot_index, .subject = this});
}

/// Each GPU sends its share of the hidden states to its counterpart in the next stage.
void Replica::send_batch(int slot_index, Instant now) {
  const Slot& slot = slots_[slot_index];
  const Bytes size = bytes_per_value(Precision::bf16) * pool_.stages[slot.stage].residual_values *
                     slot.tokens / pool_.layout.dense_tp();
  const Group& from = plan_.gpus[slot.stage];
  const Group& to = plan_.gpus[slot.stage + 1];
  Event event{.kind = Event::Kind::batch_sent, .slot = slot_index, .subject = this};

  // A send that is mostly latency, or that nothing can disturb, needs no live flow.
  const Curve& curve = *plan_.links[slot.stage][Channel::pipeline_send];
  const Duration alone = curve.at(size).time;
  if (curve.wire_time(size) > alone / 2 &&
      (stages_[slot.stage].send_shares_links || context_.plan.disaggregated())) {
    std::vector<Transfer> transfers;
    transfers.reserve(from.size());
    for (std::size_t rank = 0; rank < from.size(); ++rank)
      transfers.push_back({from[rank], to[rank], size});
    context_.transfer(now, transfers, event);
    return;
  }
  costs_[slot.stage].count_send(size);
  event.at = now + alone;
  context_.events.push(event);
  if (context_.records_span()) {
    context_.outcome.timeline.transfers.push_back(
        {false, from.front(), to.front(), now, event.at, size * static_cast<double>(from.size())});
  }
}

void Replica::receive_batch(int slot, Instant now) {
  StageState& stage = stages_[++slots_[slot].stage];
  if (stage.busy) {
    stage.queue.push_back(slot);
  } else {
    run_stage(slot, now);
  }
}

void Replica::finish_stage(int slot, Instant now) {
  StageState& stage = stages_[slots_[slot].stage];
  stage.busy = false;
  if (&stage == &stages_.back()) {
    slots_[slot].in_flight = false;
    if (--in_flight_ == 0) active_time_ += now - active_since_;
    for (Scheduler& scheduler : schedulers) scheduler.finish(scheduler.queues.batches[slot], now);
  } else {
    send_batch(slot, now);
  }
  if (!stage.queue.empty()) {
    const int next = stage.queue.front();
    stage.queue.pop_front();
    run_stage(next, now);
  }
  wake(now);
  if (pool_.phase == Phase::decode) admit_expected();
  if (!stage.busy && stage.duty > 0) context_.traffic.set_duty(now, stage.tenant, stage.duty = 0);
}

void Replica::crash(Instant now) {
  if (std::exchange(in_flight_, 0) > 0) active_time_ += now - active_since_;
  for (Slot& slot : slots_) slot.in_flight = false;
  for (StageState& stage : stages_) {
    stage.busy = false;
    stage.queue.clear();
    stage.step_start = stage.step_end = stage.host_free = now;
    if (stage.duty > 0) context_.traffic.set_duty(now, stage.tenant, stage.duty = 0);
  }
  for (Scheduler& scheduler : schedulers) scheduler.clear();
  steps_since_poll_ = 0;
}

void Replica::close(Instant now) {
  stop_coasting(now);
  if (in_flight_ > 0) active_time_ += now - active_since_;
  if (stages_.size() > 1) {
    outcome_.time[Part::bubble] +=
        std::max(Duration(), active_time_ * static_cast<double>(stages_.size()) - busy_time);
  }
  for (const Scheduler& scheduler : schedulers) {
    const KvPool& kv = scheduler.kv;
    const auto capacity =
        static_cast<double>(std::max<std::int64_t>(1, kv.layout().capacity_units));
    outcome_.peak_kv_share =
        std::max(outcome_.peak_kv_share, static_cast<double>(kv.peak()) / capacity);
    if (scheduler.tiers) scheduler.tiers->close();
    outcome_.static_padding_tokens += scheduler.padding_tokens;
  }
}

}  // namespace rackcast
