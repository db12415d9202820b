#include "sim/serving/routing/router.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

namespace rackcast {
namespace {

/// A large fleet has many routers, none of which weighs every scheduler for every request. In a
/// pool of more than `few_schedulers`, one here weighs `sampled` holders of each part of the
/// prompt, as many others, and the least loaded.
constexpr int few_schedulers = 64;
constexpr int sampled = 16;

}  // namespace

PoolRouter::PoolRouter(const Plan& plan, int pool, const std::deque<Replica>& replicas,
                       std::uint64_t seed)
    : kind_(plan.pools[pool].router),
      replicas_(replicas),
      pool_(pool),
      replica_count_(static_cast<int>(plan.pools[pool].replicas.size())),
      count_(replica_count_ * plan.pools[pool].layout.dp),
      most_seen_(count_ <= few_schedulers ? INT_MAX : sampled),
      tree_(2 * static_cast<std::size_t>(count_)),
      overlaps_(count_),
      ties_(seed, routing_stream + pool) {
  follows_caches_ = weighs_overlap(kind_) && plan.pools[pool].phase != Phase::decode;
  for (int index = 0; index < count_; ++index) tree_[count_ + index] = index;
  for (std::size_t node = count_ - 1; node > 0; --node)
    tree_[node] = std::min(tree_[2 * node], tree_[2 * node + 1]);
}

void PoolRouter::change_load(int index, int change) {
  open_ += change;
  tree_[count_ + index] += change * (std::int64_t{1} << 32);
  for (std::size_t node = (count_ + index) / 2; node > 0; node /= 2)
    tree_[node] = std::min(tree_[2 * node], tree_[2 * node + 1]);
}

void PoolRouter::set_out(int replica, bool is_out) {
  const std::int64_t open = open_;
  for (int index = replica; index < count_; index += replica_count_) {
    change_load(index, is_out ? out_load : -out_load);
    out_ += is_out ? 1 : -1;
  }
  open_ = open;
}

void PoolRouter::find_overlaps(const Request& request) {
  for (const int index : holders_) overlaps_[index] = {};
  holders_.clear();
  directory_.for_each_holder(
      request, most_seen_, ties_, [&](const CacheHolder& holder, std::int32_t end) {
        Overlap& overlap = overlaps_[holder.scheduler];
        if (overlap.back() == 0 && end > 0) holders_.push_back(holder.scheduler);
        for (std::int32_t& reach : std::span(overlap).subspan(std::min(holder.tier, 2)))
          reach = std::max(reach, end);
      });
}

/// Of equals, the first from a random place on. Were it always the first of all, new sessions
/// would crowd the caches of a few replicas.
void PoolRouter::find_candidates() {
  candidates_.clear();
  for_some(count_, most_seen_, ties_, [&](int index) { candidates_.push_back(index); });
  if (count_ <= few_schedulers) return;
  candidates_.insert(candidates_.end(), holders_.begin(), holders_.end());
  candidates_.push_back(least_loaded());
}

int PoolRouter::cheapest(const auto& cost_of) const {
  int best = 0;
  double least = HUGE_VAL;
  for (const int index : candidates_) {
    if (const double cost = cost_of(index); cost < least && !is_out(index)) {
      best = index;
      least = cost;
    }
  }
  return best;
}

/// `cache_aware` of SGLang's gateway (SMG 1.13): the least loaded of those with the longest match,
/// unless that match is short or that scheduler is far busier than the mean.
int PoolRouter::by_gateway_rule(const Request& request) {
  constexpr double least_match_share = 0.3;
  constexpr double load_ratio = 1.5;
  constexpr double least_margin = 4;
  constexpr double most_margin = 64;
  std::int32_t longest = 0;
  int least_load = 0;
  for (const int index : holders_) {
    const std::int32_t match = overlaps_[index].back();
    if (match < longest) continue;
    least_load = match > longest ? load_of(index) : std::min(least_load, load_of(index));
    longest = match;
  }
  const double mean = static_cast<double>(open_) / (count_ - out_);
  const double margin = std::clamp(2 * std::sqrt(mean), least_margin, most_margin);
  const bool is_overloaded = least_load > mean * load_ratio && least_load > mean + margin;
  if (longest <= least_match_share * request.input_tokens || is_overloaded) {
    find_candidates();
    return cheapest([&](int index) { return load_of(index); });
  }
  std::erase_if(holders_, [&](int index) {
    const bool is_passed = overlaps_[index].back() < longest || load_of(index) > least_load;
    if (is_passed) overlaps_[index] = {};
    return is_passed;
  });
  return holders_[ties_.integer(0, std::ssize(holders_) - 1)];
}

/// Dynamo 1.6's KV router: the prompt tokens that a worker would have to compute, its own backlog
/// included, plus the tokens that its running requests hold.
int PoolRouter::by_dynamo_rule(const Request& request) {
  constexpr double host_credit = 0.75;
  constexpr double disk_credit = 0.25;
  find_candidates();
  return cheapest([&](int index) {
    const auto [gpu, host, disk] = overlaps_[index];
    const Scheduler& scheduler = scheduler_at(index);
    const auto expected = static_cast<double>(scheduler.queues.expected.size());
    return static_cast<double>(scheduler.routed_tokens) + expected * request.input_tokens - gpu -
           host_credit * (host - gpu) - disk_credit * (disk - host) + scheduler.kv.used_tokens();
  });
}

/// llm-d's default scorers, each from 0 to 1: the matched share of the prompt, the queue between
/// the pool's longest and shortest, and the free share of the KV cache.
int PoolRouter::by_llm_d_rule(const Request& request) {
  constexpr double prefix_weight = 3;
  constexpr double queue_weight = 2;
  constexpr double room_weight = 2;
  const auto queue_of = [&](int index) {
    const Queues& queues = scheduler_at(index).queues;
    return static_cast<double>(queues.waiting.size() + queues.expected.size());
  };
  double shortest = HUGE_VAL;
  double longest = 0;
  find_candidates();
  for (const int index : candidates_) {
    shortest = std::min(shortest, queue_of(index));
    longest = std::max(longest, queue_of(index));
  }
  return cheapest([&](int index) {
    return queue_weight * queue_of(index) / std::max(1.0, longest - shortest) +
           room_weight * scheduler_at(index).kv.used_share() -
           prefix_weight * overlaps_[index].back() / request.input_tokens;
  });
}

RankAddress PoolRouter::assign(Sequence& sequence) {
  const Request& request = sequence.request;
  if (follows_caches_) find_overlaps(request);
  int index = least_loaded();
  switch (kind_) {
    case RouterKind::least_load:
      break;
    case RouterKind::round_robin:
      while (is_out(next_)) next_ = (next_ + 1) % count_;
      index = std::exchange(next_, (next_ + 1) % count_);
      break;
    case RouterKind::cache_affinity:
      index = by_gateway_rule(request);
      break;
    case RouterKind::dynamo:
      index = by_dynamo_rule(request);
      break;
    case RouterKind::llm_d:
      index = by_llm_d_rule(request);
      break;
  }
  if (follows_caches_) sequence.routed_tokens = request.input_tokens - overlaps_[index][0];
  change_load(index, 1);
  return address_of(index);
}

}  // namespace rackcast
