#include "sim/serving/simulation.hpp"

#include <fmt/core.h>

#include <map>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "sim/plan/handover.hpp"
#include "sim/serving/router.hpp"

namespace rackcast {
namespace {

/// One pool's replicas behind their router.
struct Fleet {
  std::map<int, PipelineCosts> costs;  ///< By representative.
  std::deque<Replica> replicas;
  std::optional<PoolRouter> router;
};

/// Each takes about 350 bytes.
constexpr std::size_t most_open_requests = 8'000'000;
constexpr std::uint64_t earlier_seats_stream = (1 << 20) + 1;

class Simulation {
 public:
  Simulation(const Plan& plan, const Workload& workload, const SimulationOptions& options)
      : world_(plan, workload, options),
        last_request_(workload.until_steady ? -1 : workload.requests - 1),
        most_waiting_(most_waiting(plan, workload)),
        source_(workload, options.seed),
        earlier_seats_(options.seed, earlier_seats_stream),
        fleets_(plan.pools.size()) {
    for (int index = 0; index < std::ssize(fleets_); ++index) build_fleet(index);
    for (Fleet& fleet : fleets_) {
      for (Replica& replica : fleet.replicas) replica.find_shared_links();
    }
  }

  RunOutcome run() {
    Instant now;
    Metrics& metrics = world_.outcome.metrics;
    while (ending_ != Ending::stop) {
      const bool takes_more =
          ending_ == Ending::none && metrics.counters().waiting() < most_waiting_;
      const Instant arrival = takes_more ? std::max(now, source_.next_arrival()) : never;
      const Instant landing = world_.has_transfers() ? world_.traffic.next_completion() : never;
      const Instant next = std::min({world_.events.next(), arrival, landing});
      if (next == never) break;
      now = next;
      if (now == world_.events.next()) {
        handle(world_.events.pop(), now);
      } else if (now == landing) {
        world_.land_transfers(now);
      } else {
        arrive(now);
      }
      while (!world_.ended.empty() || !world_.prefilled.empty() || !world_.streaming_kv.empty() ||
             !world_.admitted.empty()) {
        follow_up(now);
      }
      if (metrics.take_news() && world_.options.watch && ending_ == Ending::none)
        ending_ = world_.options.watch(metrics);
    }
    return close(now);
  }

 private:
  void build_fleet(int index) {
    const Pool& pool = world_.plan.pools[index];
    Fleet& fleet = fleets_[index];
    for (int replica = 0; replica < std::ssize(pool.replicas); ++replica) {
      const int representative = pool.replicas[replica].representative;
      PipelineCosts& costs = fleet.costs[representative];
      for (std::size_t stage = costs.size(); stage < pool.stages.size(); ++stage) {
        costs.emplace_back(pool, pool.stages[stage], pool.replicas[representative].links[stage],
                           world_.plan.network->cluster().spec().host_bandwidth,
                           pool.draft && pool.stages[stage].head ? &*pool.draft : nullptr);
      }
      fleet.replicas.emplace_back(world_, index, replica, costs);
    }
    // Only the first pool computes prompts, so only its caches matter.
    const bool affine = world_.plan.router == RouterKind::cache_affinity;
    fleet.router.emplace(affine && index > 0 ? RouterKind::least_load : world_.plan.router,
                         fleet.replicas, pool.layout.dp);
  }

  Sequence& open_sequence(Request request) {
    if (spare_.empty()) {
      if (sequences_.size() == most_open_requests) {
        throw InputError(fmt::format(
            "more than the limit of {} requests are in the servers at once; simulate a part of "
            "the fleet with its share of the load",
            with_commas(most_open_requests)));
      }
      spare_.push_back(&sequences_.emplace_back());
    }
    Sequence& sequence = *spare_.back();
    spare_.pop_back();
    sequence = {.request = std::move(request), .member = {.stamp = sequence.member.stamp}};
    return sequence;
  }

  void close_sequence(Sequence& sequence, Instant now) {
    source_.finished(sequence.request, now);
    spare_.push_back(&sequence);
  }

  /// A session that began before the run has left its turns where the router would have sent them:
  /// all in one place under cache affinity, and otherwise anywhere.
  void warm_caches(const Sequence& sequence) {
    // Older copies of a conversation are too short to matter.
    constexpr int most_turns = 32;
    const Request& request = sequence.request;
    const Pool& pool = world_.plan.pools.front();
    if (!pool.engine.prefix_caching) return;
    const bool affine = world_.plan.router == RouterKind::cache_affinity;
    Request earlier{.prefix = request.prefix};
    const int turns = request.unseen_turns;
    for (int turn = affine ? turns : std::max(1, turns - most_turns); turn <= turns; ++turn) {
      earlier.prefix.back().tokens =
          static_cast<std::int32_t>(std::int64_t{request.unseen_tokens} * turn / turns);
      const RankAddress seat =
          affine ? sequence.seat
                 : RankAddress{
                       static_cast<int>(earlier_seats_.integer(0, std::ssize(pool.replicas) - 1)),
                       static_cast<int>(earlier_seats_.integer(0, pool.layout.dp - 1))};
      fleets_.front().replicas[seat.replica].scheduler(seat.rank).preload(earlier);
    }
  }

  void arrive(Instant now) {
    Sequence& sequence = open_sequence(source_.take());
    world_.outcome.metrics.add_arrival(sequence, now);
    if (sequence.request.id == last_request_) world_.outcome.metrics.end_arrivals(now);
    if (const auto reason = rejection_of(sequence.request, world_.plan)) {
      world_.outcome.metrics.add_rejection(sequence, *reason);
      close_sequence(sequence, now);
      return;
    }
    sequence.seat = fleets_.front().router->assign(sequence.request);
    if (sequence.request.unseen_turns > 0) warm_caches(sequence);
    Replica& replica = fleets_.front().replicas[sequence.seat.replica];
    world_.events.push({.at = replica.pass_front_end(sequence.request, now),
                        .kind = Event::Kind::delivered,
                        .replica = &replica,
                        .sequence = &sequence});
  }

  void handle(const Event& event, Instant now) {
    switch (event.kind) {
      case Event::Kind::stage_done:
        return event.replica->finish_stage(event.slot, now);
      case Event::Kind::batch_sent:
        return event.replica->receive_batch(event.slot, now);
      case Event::Kind::delivered:
        return deliver(*event.sequence, *event.replica, now);
      case Event::Kind::kv_arrived:
        event.sequence->transfer_time = now - event.sequence->transfer_start;
        return count_handover_wait(*event.sequence, now);
      case Event::Kind::handed_over:
        return start_decoding(*event.sequence, now);
    }
  }

  void deliver(Sequence& sequence, Replica& replica, Instant now) {
    sequence.delivered = now;
    Scheduler& scheduler = replica.scheduler(sequence.seat.rank);
    if (world_.plan.pools.front().phase != Phase::decode) {
      scheduler.deliver(sequence);
      replica.wake(now);
    } else if (sequence.request.output_tokens == 1) {
      sequence.first_scheduled = now;
      end_with_first_token(sequence, now);
    } else {
      scheduler.expect(sequence);
      replica.admit_expected();
    }
  }

  void follow_up(Instant now) {
    const auto drain = [&](std::vector<Sequence*>& list,
                           void (Simulation::*action)(Sequence&, Instant)) {
      batch_.swap(list);
      for (Sequence* sequence : batch_) (this->*action)(*sequence, now);
      batch_.clear();
    };
    drain(world_.streaming_kv, &Simulation::offer_kv);
    drain(world_.prefilled, &Simulation::end_prefill);
    drain(world_.admitted, &Simulation::send_kv);
    drain(world_.ended, &Simulation::complete);
  }

  void complete(Sequence& sequence, Instant now) {
    const bool handed_over = world_.plan.disaggregated() && sequence.request.output_tokens > 1;
    fleets_[handed_over ? 1 : 0].router->release(sequence.seat);
    world_.outcome.metrics.add_completion(sequence, now);
    close_sequence(sequence, now);
  }

  void end_with_first_token(Sequence& sequence, Instant now) {
    sequence.generated = 1;
    sequence.first_token = now;
    world_.outcome.metrics.add_first_token();
    world_.ended.push_back(&sequence);
  }

  void free_prefill_kv(RankAddress seat, KvHold& hold, Instant now) {
    Replica& replica = fleets_.front().replicas[seat.replica];
    replica.scheduler(seat.rank).release(hold);
    replica.wake(now);
  }

  /// A prefill pool has computed the prompt.
  void end_prefill(Sequence& sequence, Instant now) {
    if (!world_.plan.disaggregated() || sequence.request.output_tokens == 1) {
      free_prefill_kv(sequence.seat, sequence.hold, now);
      end_with_first_token(sequence, now);
      return;
    }
    if (sequence.handover_waits == 0) offer_kv(sequence, now);
    fleets_.front().router->release(sequence.prefill_seat);
    count_handover_wait(sequence, now);
  }

  /// Queues the request at a decode scheduler. Its KV stays where it is until that has room.
  void offer_kv(Sequence& sequence, Instant /*now*/) {
    if (sequence.request.output_tokens == 1) return;
    sequence.handover_waits = 2;  // The prefill and the transfer.
    sequence.prefill_seat =
        std::exchange(sequence.seat, fleets_.back().router->assign(sequence.request));
    sequence.prefill_hold = std::exchange(sequence.hold, {});
    Replica& replica = fleets_.back().replicas[sequence.seat.replica];
    replica.scheduler(sequence.seat.rank).expect(sequence);
    replica.admit_expected();
  }

  void send_kv(Sequence& sequence, Instant now) {
    if (!world_.plan.disaggregated()) {
      sequence.first_scheduled = now;
      start_decoding(sequence, now);
      return;
    }
    const std::vector<Pool>& pools = world_.plan.pools;
    handover_transfers({pools.front(), sequence.prefill_seat.replica, sequence.prefill_seat.rank},
                       {pools.back(), sequence.seat.replica, sequence.seat.rank},
                       sequence.request.input_tokens, transfers_);
    sequence.transfer_start = now;
    world_.transfer(now, transfers_, {.kind = Event::Kind::kv_arrived, .sequence = &sequence});
  }

  void count_handover_wait(Sequence& sequence, Instant now) {
    if (--sequence.handover_waits > 0) return;
    free_prefill_kv(sequence.prefill_seat, sequence.prefill_hold, now);
    const Pool& pool = world_.plan.pools.back();
    const Stage& last = pool.stages.back();
    // However early a transfer starts, the last layer's KV leaves only when it has been computed.
    const bool overlapped = sequence.transfer_start + sequence.transfer_time < now;
    const Duration tail =
        overlapped ? sequence.transfer_time / (last.first_layer + last.layers) : Duration();

    const auto open_streams = static_cast<double>(sequences_.size() - spare_.size());
    const EngineTiming& timing = pool.engine.timing;
    world_.events.push(
        {.at = now + (tail + seconds(timing.handover_latency + timing.stream_time * open_streams)),
         .kind = Event::Kind::handed_over,
         .sequence = &sequence});
  }

  void start_decoding(Sequence& sequence, Instant now) {
    sequence.computed = sequence.request.input_tokens;
    sequence.generated = 1;
    sequence.delivered = sequence.first_token = sequence.last_chunk = now;
    world_.outcome.metrics.add_first_token();
    Replica& replica = fleets_.back().replicas[sequence.seat.replica];
    replica.scheduler(sequence.seat.rank).deliver(sequence);
    replica.wake(now);
  }

  /// Twins share one account of bytes, which is split among them by the time that each was busy.
  void add_totals(std::size_t index, std::map<int, Bytes>& carried) {
    const Pool& pool = world_.plan.pools[index];
    const Fleet& fleet = fleets_[index];
    std::map<int, Duration> busy;
    std::map<int, std::vector<CostBreakdown>> totals;
    for (std::size_t replica = 0; replica < pool.replicas.size(); ++replica) {
      busy[pool.replicas[replica].representative] += fleet.replicas[replica].busy_time();
    }
    for (const auto& [representative, costs] : fleet.costs) {
      for (const StepCosts& stage : costs) {
        const CostBreakdown& bill = totals[representative].emplace_back(stage.totals());
        auto& by_standing = world_.outcome.pools[index].by_standing;
        for (std::size_t i = 0; i < by_standing.size(); ++i) by_standing[i] += bill.by_standing[i];
      }
    }
    for (std::size_t replica = 0; replica < pool.replicas.size(); ++replica) {
      const ReplicaPlan& plan = pool.replicas[replica];
      if (busy[plan.representative] == Duration()) continue;
      const double share = fleet.replicas[replica].busy_time() / busy[plan.representative];
      for (std::size_t stage = 0; stage < plan.links.size(); ++stage) {
        for (std::size_t channel = 0; channel < channel_count; ++channel) {
          const Bytes sent = totals[plan.representative][stage].sent[channel] * share;
          if (sent <= Bytes()) continue;
          for (const LinkLoad& load : plan.links[stage].curves[channel]->loads())
            carried[load.link] += sent * load.bytes_per_byte;
        }
      }
    }
  }

  RunOutcome close(Instant now) {
    RunOutcome& outcome = world_.outcome;
    outcome.stopped = ending_ == Ending::stop;
    if (!outcome.stopped && spare_.size() != sequences_.size()) {
      if (!world_.events.empty() || world_.has_transfers()) {
        throw Infeasible("the run would last longer than the simulation's clock of 146 years");
      }
      throw std::logic_error("the simulation stalled with requests still open");
    }
    outcome.end = now;
    if (!outcome.stopped) outcome.metrics.measure_all();
    std::map<int, Bytes> carried;
    for (const LinkUse& use : world_.traffic.carried()) carried[use.link] += use.carried;
    for (std::size_t index = 0; index < fleets_.size(); ++index) {
      for (Replica& replica : fleets_[index].replicas) replica.close(!outcome.stopped, now);
      add_totals(index, carried);
    }
    for (const auto& [link, bytes] : carried) outcome.links.push_back({link, bytes});
    return std::move(outcome);
  }

  World world_;
  std::int64_t last_request_;
  std::int64_t most_waiting_;
  RequestSource source_;
  Random earlier_seats_;
  Ending ending_ = Ending::none;
  std::vector<Fleet> fleets_;
  std::deque<Sequence> sequences_;  ///< Reused, so memory follows the open requests alone.
  std::vector<Sequence*> spare_;
  std::vector<Sequence*> batch_;
  std::vector<Transfer> transfers_;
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
  return std::min(most, least + for_each_scheduler * schedulers);
}

RunOutcome simulate(const Plan& plan, const Workload& workload, const SimulationOptions& options) {
  return Simulation(plan, workload, options).run();
}

}  // namespace rackcast
