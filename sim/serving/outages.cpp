#include "sim/serving/outages.hpp"

#include <algorithm>
#include <ranges>

namespace rackcast {

bool is_on_node(const ReplicaPlan& replica, const Cluster& cluster, int node) {
  return std::ranges::any_of(std::views::join(replica.gpus),
                             [&](int gpu) { return cluster.node_of(gpu) == node; });
}

Outages::Outages(RunContext& context, std::deque<ServingPool>& pools)
    : context_(context), pools_(pools), cluster_(context.plan.network->cluster()) {
  if (!context.options.has_outages) return;
  for (int pool = 0; const Pool& planned : context.plan.pools) {
    const Shifts& shifts = planned.layout.shifts;
    serving_.push_back(
        shifts.empty() ? shifts
                       : once_started(shifts, planned.start_time(cluster_.spec().gpus_per_node)));
    if (!shifts.empty() && most_of(serving_.back()) == 0)
      throw Infeasible("every shift of a pool ends before its replicas have started");
    if (!shifts.empty()) start_shift(pool, 0, {});
    ++pool;
  }
  for (int index = 0; const Failure& failure : cluster_.spec().failures)
    changes_.emplace(Instant{} + failure.at, Change{Change::Kind::failure, 0, index++});
  context.outcome.failures.resize(cluster_.spec().failures.size());
}

/// A replica whose shift ends finishes the requests that it has.
void Outages::start_shift(int pool, int index, Instant now) {
  const Shifts& shifts = serving_[pool];
  for (int replica = 0; const Replica& state : pools_[pool].replicas) {
    pools_[pool].set_state(replica, state.nodes_down, replica >= shifts[index].count);
    ++replica;
  }
  const int after = (index + 1) % static_cast<int>(shifts.size());
  if (shifts.size() > 1)
    changes_.emplace(now + shifts[index].length, Change{Change::Kind::shift, pool, after});
}

bool Outages::is_lost(const Sequence& sequence) const {
  const auto is_down = [&](RankAddress at) { return pools_[at.pool].is_down(at); };
  return sequence.is_delivered && (is_down(sequence.address) || (sequence.handover.pending > 0 &&
                                                                 is_down(sequence.handover.from)));
}

void Outages::withdraw(Sequence& sequence) {
  ServingPool& pool = pools_[sequence.address.pool];
  pool.router.release(sequence.address);
  pool.withdraw(sequence.address, sequence, sequence.hold);
  Sequence::Handover& handover = sequence.handover;
  if (handover.pending == 0) return;
  if (!handover.is_prefilled) pools_[handover.from.pool].router.release(handover.from);
  pools_[handover.from.pool].withdraw(handover.from, sequence, handover.hold);
}

std::vector<Sequence*> Outages::fail(int index, std::pmr::deque<Sequence>& sequences, Instant now) {
  const Failure& failure = cluster_.spec().failures[index];
  FailureOutcome& outcome = context_.outcome.failures[index];
  std::vector<Replica*> failed;
  std::unordered_set<const void*> subjects;
  for (int pool = 0; pool < std::ssize(pools_); ++pool) {
    const Pool& planned = context_.plan.pools[pool];
    for (int replica = 0; replica < std::ssize(planned.replicas); ++replica) {
      if (!is_on_node(planned.replicas[replica], cluster_, failure.node)) continue;
      Replica& state = pools_[pool].replicas[replica];
      pools_[pool].set_state(replica, state.nodes_down + 1, state.is_off_shift);
      failed.push_back(&state);
      subjects.insert(&state);
      for (const Scheduler& scheduler : state.schedulers) {
        if (scheduler.tiers) subjects.insert(scheduler.tiers.get());
      }
      if (!failure.back_after) continue;
      const Duration out = *failure.back_after + planned.start_time(cluster_.spec().gpus_per_node);
      outcome.out_for = std::max(outcome.out_for.value_or(out), out);
      changes_.emplace(now + out, Change{Change::Kind::restart, pool, replica});
    }
  }
  std::vector<Sequence*> lost;
  for (Sequence& sequence : sequences) {
    if (is_lost(sequence)) lost.push_back(&sequence);
  }
  std::ranges::sort(lost, {}, &Sequence::id);
  for (Sequence* sequence : lost) withdraw(*sequence);
  subjects.insert(lost.begin(), lost.end());
  context_.forget(subjects);
  for (Replica* replica : failed) replica->crash(now);
  // Those in the other pool have room again.
  for (ServingPool& pool : pools_) {
    for (Replica& replica : pool.replicas) {
      replica.stop_coasting(now);
      replica.wake(now);
      replica.admit_expected();
    }
  }
  outcome.replicas = static_cast<int>(failed.size());
  outcome.lost_requests = std::ssize(lost);
  return lost;
}

std::vector<Sequence*> Outages::change(std::pmr::deque<Sequence>& sequences, Instant now) {
  const auto [kind, pool, index] = changes_.extract(changes_.begin()).mapped();
  if (kind == Change::Kind::failure) return fail(index, sequences, now);
  if (kind == Change::Kind::shift) {
    start_shift(pool, index, now);
  } else {
    const Replica& state = pools_[pool].replicas[index];
    pools_[pool].set_state(index, state.nodes_down - 1, state.is_off_shift);
  }
  return {};
}

}  // namespace rackcast
