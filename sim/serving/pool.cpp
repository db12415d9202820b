#include "sim/serving/pool.hpp"

namespace rackcast {

ServingPool::ServingPool(RunContext& context, int index)
    : router(context.plan, index, replicas),
      context_(context),
      plan_(context.plan.pools[index]),
      outcome_(context.outcome.pools[index]),
      earlier_turns_(context.options.seed, earlier_turns_stream) {
  for (int replica = 0; replica < std::ssize(plan_.replicas); ++replica) {
    const int representative = plan_.replicas[replica].representative;
    PipelineCosts& costs = costs_[representative];
    for (std::size_t stage = costs.size(); stage < plan_.stages.size(); ++stage) {
      costs.emplace_back(plan_, plan_.stages[stage], plan_.replicas[representative].links[stage],
                         context.plan.network->cluster().spec().host_bandwidth,
                         plan_.draft && plan_.stages[stage].head ? &*plan_.draft : nullptr);
    }
    replicas.emplace_back(context, index, replica, costs);
  }
}

void ServingPool::enter(Sequence& sequence, Instant now) {
  sequence.address = router.assign(sequence.request);
  if (sequence.request.unseen_turns > 0 && plan_.engine.prefix_caching) warm_caches(sequence);
  const Instant at = replicas[sequence.address.replica].pass_front_end(sequence.request, now);
  context_.events.push({.at = at, .kind = Event::Kind::delivered, .sequence = &sequence});
}

/// A session that began before the run has left its turns where the router would have sent them:
/// all in one place under cache affinity, and otherwise anywhere.
void ServingPool::warm_caches(const Sequence& sequence) {
  // Older copies of a conversation are too short to matter.
  constexpr int most_turns = 32;
  const Request& request = sequence.request;
  const bool affine = plan_.router == RouterKind::cache_affinity;
  Request earlier{.prefix = request.prefix};
  const int turns = request.unseen_turns;
  for (int turn = affine ? turns : std::max(1, turns - most_turns); turn <= turns; ++turn) {
    earlier.prefix.back().tokens =
        static_cast<std::int32_t>(std::int64_t{request.unseen_tokens} * turn / turns);
    RankAddress address = sequence.address;
    if (!affine) {
      address.replica = static_cast<int>(earlier_turns_.integer(0, std::ssize(replicas) - 1));
      address.rank = static_cast<int>(earlier_turns_.integer(0, plan_.layout.dp - 1));
    }
    scheduler(address).kv.preload(earlier);
  }
}

void ServingPool::deliver(Sequence& sequence, Instant now) {
  sequence.delivered = now;
  scheduler(sequence.address).queues.inbox.push_back(&sequence);
  replicas[sequence.address.replica].wake(now);
}

void ServingPool::expect(Sequence& sequence) {
  scheduler(sequence.address).queues.expected.push_back(&sequence);
  replicas[sequence.address.replica].admit_expected();
}

void ServingPool::free_kv(RankAddress address, KvHold& hold, Instant now) {
  scheduler(address).kv.release(hold);
  replicas[address.replica].wake(now);
}

void ServingPool::close(Instant now, std::map<int, Bytes>& carried) {
  std::map<int, Duration> busy;
  for (std::size_t replica = 0; replica < replicas.size(); ++replica) {
    replicas[replica].close(!context_.outcome.stopped, now);
    busy[plan_.replicas[replica].representative] += replicas[replica].busy_time;
  }
  std::map<int, std::vector<CostBreakdown>> totals;
  for (const auto& [representative, costs] : costs_) {
    for (const StepCosts& stage : costs) {
      const CostBreakdown& total = totals[representative].emplace_back(stage.totals());
      for (std::size_t i = 0; i < total.by_standing.size(); ++i)
        outcome_.by_standing[i] += total.by_standing[i];
    }
  }
  // Replicas that share step costs share one count of bytes, which is split by their busy time.
  for (std::size_t replica = 0; replica < replicas.size(); ++replica) {
    const ReplicaPlan& plan = plan_.replicas[replica];
    if (busy[plan.representative] == Duration()) continue;
    const double share = replicas[replica].busy_time / busy[plan.representative];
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

}  // namespace rackcast
