#include "sim/serving/simulation.hpp"

#include <fmt/core.h>

#include <deque>
#include <map>
#include <memory_resource>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "sim/serving/encode_pool.hpp"
#include "sim/serving/handover.hpp"
#include "sim/serving/outages.hpp"

namespace rackcast {
namespace {

/// Each takes about 350 bytes, and 170 more with its account.
constexpr std::size_t most_open_requests = 8'000'000;

/// A request enters at the first pool, and goes on to each later one that has work for it.
class Simulation {
 public:
  Simulation(const Plan& plan, const Workload& workload, const SimulationOptions& options)
      : context_(plan, workload, options),
        last_arrival_(workload.duration ? Instant{} + *workload.duration : never),
        most_waiting_(most_waiting(plan, workload)),
        longest_replies_(workload.longest_replies()),
        source_(workload, options.seed) {
    for (const ClassTerms& terms : workload.class_terms) {
      if (plan.pools.front().by_priority) priorities_.push_back(terms.priority);
    }
    for (int index = 0; index < std::ssize(plan.pools); ++index)
      pools_.emplace_back(context_, index);
    for (ServingPool& pool : pools_) {
      for (Replica& replica : pool.replicas) replica.find_shared_links();
    }
    if (plan.encode) encode_.emplace(context_);
    pools_.front().preload(source_.take_history());
    outages_.emplace(context_, pools_);
  }

  RunOutcome run() {
    Instant& now = context_.clock;
    Metrics& metrics = context_.outcome.metrics;
    while (ending_ != Ending::stop) {
      const bool takes_more = ending_ == Ending::none && !arrivals_ended_ &&
                              metrics.counters().waiting() < most_waiting_;
      const Instant arrival = takes_more ? std::max(now, source_.next_arrival()) : never;
      const Instant transfer_end =
          context_.has_transfers() ? context_.traffic.next_completion() : never;
      const Instant outage =
          arrival != never || metrics.counters().open() > 0 ? outages_->next() : never;
      const Instant next = std::min({context_.events.next(), arrival, transfer_end, outage});
      if (next > last_arrival_ && !arrivals_ended_) {
        end_arrivals(last_arrival_);
        continue;
      }
      if (next == never) break;
      if (metrics.explains() && next >= metrics.series.next_look()) look_at_servers(next);
      now = next;
      if (now == context_.events.next()) {
        const Event event = context_.events.pop();
        if (context_.prefetches && !context_.events.empty()) prefetch_for(context_.events.peek());
        handle(event, now);
      } else if (now == transfer_end) {
        context_.finish_transfers(now);
      } else if (now == outage) {
        change_service(now);
      } else {
        arrive(now);
      }
      while (!context_.ended.empty() || !context_.prefilled.empty() ||
             !context_.streaming_kv.empty() || !context_.admitted.empty() ||
             !context_.loaded.empty()) {
        follow_up(now);
      }
      if (metrics.take_progress() && context_.options.watch && ending_ == Ending::none) {
        ending_ = context_.options.watch(metrics);
        if (ending_ == Ending::close) use_ = take_use(now);
      }
    }
    return close(now);
  }

 private:
  /// The members of RunOutcome that are set against the run's length.
  struct Use {
    std::vector<PoolOutcome> pools;
    std::vector<LinkUse> links;
    Instant end;
    Duration tower_time;
  };

  ServingPool& pool_of(const Sequence& sequence) { return pools_[sequence.address.pool]; }

  Sequence& open_sequence(Request request) {
    if (spare_.empty()) {
      if (sequences_.size() == most_open_requests) {
        throw InputError(fmt::format(
            "more than the limit of {} requests are in the servers at once; simulate a part of "
            "the fleet with its share of the load",
            with_commas(most_open_requests)));
      }
      spare_.push_back(&sequences_.emplace_back());
      if (context_.outcome.metrics.explains())
        spare_.back()->account =
            std::pmr::polymorphic_allocator<>(&memory_).new_object<TimeAccount>();
    }
    Sequence& sequence = *spare_.back();
    spare_.pop_back();
    sequence = {.request = std::move(request),
                .member = {.epoch = sequence.member.epoch},
                .account = sequence.account};
    if (sequence.account != nullptr) sequence.account->open(sequence.request.arrival, Delay::queue);
    sequence.longest_reply = longest_reply(longest_replies_, sequence.request);
    if (!priorities_.empty()) sequence.priority = priorities_[sequence.request.request_class];
    return sequence;
  }

  void close_sequence(Sequence& sequence, Instant now) {
    source_.finished(sequence.request, now);
    sequence.is_delivered = false;
    spare_.push_back(&sequence);
  }

  void end_arrivals(Instant now) {
    arrivals_ended_ = true;
    context_.outcome.metrics.end_arrivals(now);
    if (context_.options.counts_use_under_load && context_.outcome.metrics.counters().completed > 0)
      use_ = take_use(now);
  }

  void arrive(Instant now) {
    Sequence& sequence = open_sequence(source_.take());
    context_.outcome.metrics.add_arrival(sequence, now);
    if (source_.is_spent()) end_arrivals(now);
    if (const auto reason = rejection_of(sequence.request, context_.plan)) {
      context_.outcome.metrics.add_rejection(sequence, *reason);
      close_sequence(sequence, now);
      return;
    }
    enter(sequence, now);
  }

  bool is_serving() const {
    return pools_.front().router.has_server() && pools_.back().router.has_server();
  }

  void enter(Sequence& sequence, Instant now) {
    if (is_serving()) return pools_.front().enter(sequence, now);
    sequence.turn_to(Delay::failure, now);
    unrouted_.push_back(&sequence);
  }

  /// The request starts afresh. Its latencies still count from its arrival.
  void retry(Sequence& sequence, Instant now) {
    if (sequence.generated > 0) context_.outcome.metrics.take_back_first_token();
    sequence.request.unseen_turns = 0;
    sequence = {.request = std::move(sequence.request),
                .measured = sequence.measured,
                .block = sequence.block,
                .longest_reply = sequence.longest_reply,
                .priority = sequence.priority,
                .member = {.epoch = sequence.member.epoch + 1},
                .account = sequence.account};
    if (sequence.account != nullptr)
      sequence.account->open(sequence.request.arrival, Delay::failure);
    enter(sequence, now);
  }

  void change_service(Instant now) {
    for (Sequence* sequence : outages_->change(sequences_, now)) retry(*sequence, now);
    if (!is_serving()) return;
    for (Sequence* sequence : std::exchange(unrouted_, {})) enter(*sequence, now);
  }

  static void prefetch_for(const Event& event) {
    if (const auto* replica = get_if<Replica*>(&event.subject)) (*replica)->next_reads.fetch();
    if (const auto* sequence = get_if<Sequence*>(&event.subject))
      prefetch(*sequence, sizeof(Sequence));
  }

  void handle(const Event& event, Instant now) {
    switch (event.kind) {
      case Event::Kind::stage_done:
        return get<Replica*>(event.subject)->finish_stage(event.slot, now);
      case Event::Kind::coast_done:
        return get<Replica*>(event.subject)->finish_coast(event.slot, now);
      case Event::Kind::batch_sent:
        return get<Replica*>(event.subject)->receive_batch(event.slot, now);
      case Event::Kind::delivered:
        if (!encode_) return deliver(*get<Sequence*>(event.subject), now);
        get<Sequence*>(event.subject)->turn_to(Delay::images, now);
        return encode_->enter(*get<Sequence*>(event.subject), now);
      case Event::Kind::encoded:
        return encode_.value().finish(event.slot, now);
      case Event::Kind::embedded:
        return deliver(*get<Sequence*>(event.subject), now);
      case Event::Kind::kv_arrived:
        return handover_.end_transfer(*get<Sequence*>(event.subject), now);
      case Event::Kind::handed_over:
        return start_decoding(*get<Sequence*>(event.subject), now);
      case Event::Kind::tier_done:
        return get<LowerTiers*>(event.subject)->finish_part(event.slot, now);
    }
  }

  void deliver(Sequence& sequence, Instant now) {
    ServingPool& pool = pool_of(sequence);
    if (pool.is_down(sequence.address)) {
      pool.router.release(sequence.address);
      return retry(sequence, now);
    }
    sequence.is_delivered = true;
    if (pool.role() != Phase::decode) {
      pool.deliver(sequence, now);
    } else if (pool.has_work_for(sequence.request)) {
      pool.expect(sequence);
      sequence.turn_to(sequence.handover.wait, now);
    } else {
      sequence.first_scheduled = now;
      end_with_first_token(sequence, now);
    }
  }

  /// Moves on the requests that the replicas have reported. That may make them report more.
  void follow_up(Instant now) {
    const auto drain = [&](std::vector<Sequence*>& list, const auto& action) {
      batch_.swap(list);
      for (Sequence* sequence : batch_) action(*sequence);
      batch_.clear();
    };
    drain(context_.streaming_kv, [&](Sequence& sequence) { handover_.offer(sequence); });
    drain(context_.prefilled, [&](Sequence& sequence) { end_prefill(sequence, now); });
    drain(context_.admitted, [&](Sequence& sequence) { fetch_kv(sequence, now); });
    drain(context_.loaded, [&](Sequence& sequence) { pool_of(sequence).end_load(sequence, now); });
    drain(context_.ended, [&](Sequence& sequence) { complete(sequence, now); });
  }

  void end_prefill(Sequence& sequence, Instant now) {
    if (sequence.handover.pending > 0 || handover_.offer(sequence))
      return handover_.end_prefill(sequence, now);
    pool_of(sequence).free_kv(sequence.address, sequence.hold, now);
    if (pools_.size() == 1 || !pools_.back().has_work_for(sequence.request))
      return end_with_first_token(sequence, now);
    // No replica of the decode pool is left.
    pool_of(sequence).router.release(sequence.address);
    retry(sequence, now);
  }

  /// A request that entered at a decode pool has no KV to wait for.
  void fetch_kv(Sequence& sequence, Instant now) {
    if (sequence.handover.pending > 0) return handover_.start_transfer(sequence, now);
    sequence.first_scheduled = now;
    start_decoding(sequence, now);
  }

  void start_decoding(Sequence& sequence, Instant now) {
    sequence.computed = sequence.request.input_tokens;
    context_.outcome.metrics.add_first_token(sequence, now);
    pool_of(sequence).deliver(sequence, now);
  }

  void end_with_first_token(Sequence& sequence, Instant now) {
    context_.outcome.metrics.add_first_token(sequence, now);
    context_.ended.push_back(&sequence);
  }

  void complete(Sequence& sequence, Instant now) {
    pool_of(sequence).router.release(sequence.address);
    context_.outcome.metrics.add_completion(sequence, now);
    close_sequence(sequence, now);
  }

  /// Nothing changes in them before `until`.
  void look_at_servers(Instant until) {
    Occupancy held = pools_.back().occupancy();
    held.waiting = static_cast<double>(context_.outcome.metrics.counters().waiting());
    if (pools_.size() > 1)
      held.fullest_kv_share =
          std::max(held.fullest_kv_share, pools_.front().occupancy().fullest_kv_share);
    context_.outcome.metrics.series.add_look(held, until);
  }

  RunOutcome close(Instant now) {
    RunOutcome& outcome = context_.outcome;
    outcome.stopped = ending_ == Ending::stop;
    if (!outcome.stopped && spare_.size() != sequences_.size()) {
      if (!context_.events.empty() || context_.has_transfers()) {
        throw Infeasible("the run would last longer than the simulation's clock of 146 years");
      }
      if (!is_serving()) throw Infeasible("a pool loses all of its replicas for good");
      throw std::logic_error("the simulation stalled with requests still open");
    }
    if (!outcome.stopped) {
      outcome.metrics.measure_all();
      for (const ServingPool& pool : pools_) pool.check_drained();
    }
    Use use = use_ ? *std::move(use_) : take_use(now);
    outcome.pools = std::move(use.pools);
    outcome.links = std::move(use.links);
    outcome.end = use.end;
    outcome.tower_time = use.tower_time;
    return std::move(outcome);
  }

  /// Can be called once.
  Use take_use(Instant now) {
    std::map<int, Bytes> carried;
    for (const LinkUse& use : context_.traffic.carried()) carried[use.link] += use.carried;
    for (ServingPool& pool : pools_) pool.close(now, carried);
    Use use{context_.outcome.pools, {}, now, context_.outcome.tower_time};
    for (const auto& [link, bytes] : carried) use.links.push_back({link, bytes});
    return use;
  }

  RunContext context_;
  Instant last_arrival_;  ///< Of a run whose length is a time.
  bool arrivals_ended_ = false;
  std::int64_t most_waiting_;
  std::vector<int> longest_replies_;
  std::vector<int> priorities_;  ///< By class; empty where they do not count.
  RequestSource source_;
  Ending ending_ = Ending::none;
  std::optional<Use> use_;
  std::deque<ServingPool> pools_;
  std::optional<EncodePool> encode_;
  std::optional<Outages> outages_;   ///< Made once the pools are.
  std::vector<Sequence*> unrouted_;  ///< They wait while some pool has no replica.
  KvHandover handover_{context_, pools_};
  /// The sequences and their accounts are reused, so memory follows the open requests alone.
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<Sequence> sequences_{&memory_};
  std::vector<Sequence*> spare_;
  std::vector<Sequence*> batch_;
};

}  // namespace

std::optional<Rejection> rejection_of(const Request& request, const Plan& plan) {
  const std::int64_t length = std::int64_t{request.input_tokens} + request.output_tokens;
  if (length > plan.max_context) return Rejection::context;
  for (const Pool& pool : plan.pools) {
    if (!pool.memory.holds(pool.phase == Phase::prefill ? request.input_tokens : length - 1))
      return Rejection::kv_capacity;
    if (pool.phase != Phase::decode && !pool.engine.chunked_prefill &&
        request.input_tokens > pool.engine.max_batch_tokens) {
      return Rejection::token_budget;
    }
  }
  return std::nullopt;
}

std::int64_t most_waiting(const Plan& plan, const Workload& workload) {
  constexpr std::int64_t for_each_scheduler = 1024;
  constexpr std::int64_t most = 2'000'000;
  // A run without end has to see its queue full before it can stop.
  const std::int64_t least = workload.until_steady ? 2048 : 250'000;
  std::int64_t schedulers = 0;
  for (const Pool& pool : plan.pools) schedulers += std::ssize(pool.replicas) * pool.layout.dp;
  // A batch is fed to replicas in shifts as they take it, or those that start late would get none.
  constexpr std::int64_t few_for_each = 64;
  if (workload.is_batch() && !plan.pools.front().layout.shifts.empty())
    return few_for_each * schedulers;
  return std::min(most, least + for_each_scheduler * schedulers);
}

RunOutcome simulate(const Plan& plan, const Workload& workload, const SimulationOptions& options) {
  return Simulation(plan, workload, options).run();
}

}  // namespace rackcast
