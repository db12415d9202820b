#include "comm/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

namespace rackcast {
namespace {

/// A smaller change in a tenant's duty is not worth solving again for.
constexpr double least_duty_change = 0.005;
/// The relative noise in a rate that the solver finds again.
constexpr double rounding = 1e-12;
/// The key of no pair of GPUs.
constexpr std::int64_t no_lane = INT64_MIN;

}  // namespace

Traffic::Traffic(const Network& network)
    : cluster_(network.cluster()), costs_(network.transfer_costs()), router_(cluster_) {}

int Traffic::link_for(int graph_link) {
  if (graph_link >= std::ssize(link_numbers_)) link_numbers_.resize(graph_link + 1, -1);
  int& number = link_numbers_[graph_link];
  if (number < 0) {
    const Link& link = cluster_.links().at(graph_link);
    const double capacity =
        link.capacity.value * costs_.efficiency.at(static_cast<std::size_t>(link.tier));
    number = sharing_.add_link(capacity);
    tenancies_.push_back({.graph_link = graph_link, .capacity = capacity});
  }
  return number;
}

int Traffic::lane_for(int from, int to) {
  const std::int64_t key = std::int64_t{from} * 2 * max_cluster_gpus + to;
  if (const auto found = lane_numbers_.find(key); found != lane_numbers_.end())
    return found->second;
  const auto [low, high] = std::minmax(from, to);
  if (low < Transfer::store || high < 0 || high >= cluster_.gpus()) {
    throw std::invalid_argument("a transfer must name GPUs of the cluster");
  }
  if (low == Transfer::store) {
    router_.add_to_store(high, to == Transfer::store);
  } else {
    router_.add({.from = from, .to = to, .forwards = false});
  }
  const RoutedFlows routed = router_.take();
  hops_.clear();
  bool remote = false;
  for (const LinkLoad& load : routed.loads) {
    hops_.push_back({link_for(load.link), load.bytes_per_byte});
    remote = remote || cluster_.links()[load.link].tier == Tier::nic;
  }
  if (retired_lanes_.empty()) {
    retired_lanes_.push_back(sharing_.add_path({}));
    lanes_.emplace_back();
  }
  const int number = retired_lanes_.back();
  retired_lanes_.pop_back();
  sharing_.reroute(number, hops_);
  Lane& lane = lanes_[number];
  lane.key = key;
  lane.latency = routed.latency + (remote ? costs_.network_latency : costs_.local_latency);
  least_latency_ = std::min(least_latency_, lane.latency);
  return lane_numbers_[key] = number;
}

/// In a large fleet a pair of GPUs seldom meets again.
void Traffic::retire_idle_lanes() {
  constexpr std::size_t few_lanes = 32'768;
  if (lane_numbers_.size() < std::max(few_lanes, most_known_lanes_)) return;
  for (int number = 0; number < std::ssize(lanes_); ++number) {
    Lane& lane = lanes_[number];
    if (lane.ends.empty() && lane_numbers_.erase(std::exchange(lane.key, no_lane)) > 0)
      retired_lanes_.push_back(number);
  }
  most_known_lanes_ = std::max(most_known_lanes_, 2 * lane_numbers_.size());
}

void Traffic::reschedule(Instant now) {
  for (const int number : sharing_.settle()) {
    Lane& lane = lanes_[number];
    const bool same_rate = std::abs(lane.rate - sharing_.rate(number)) <= rounding * lane.rate;
    if (same_rate && lane.due != never) continue;
    lane.serve_until(now);
    lane.rate = sharing_.rate(number);
    lane.due = now + Duration(std::max(0.0, lane.ends.top().first - lane.served) / lane.rate);
    if (lane.due < lane.queued) dues_.emplace(lane.queued = lane.due, number);
  }
  drop_stale();
}

void Traffic::drop_stale() {
  while (!dues_.empty()) {
    const auto [at, number] = dues_.top();
    Lane& lane = lanes_[number];
    if (at == lane.queued && at == lane.due) return;
    dues_.pop();
    if (at != lane.queued) continue;
    lane.queued = lane.due;
    if (lane.due != never) dues_.emplace(lane.due, number);
  }
}

void Traffic::arrive(int batch, Instant at) {
  Batch& open = batches_[batch];
  open.arrival = std::max(open.arrival, at);
  if (--open.unsent > 0) return;
  arrivals_.emplace(open.arrival, open.sequence, open.tag);
  free_batches_.push_back(batch);
}

/// Ends, each at its own moment, the transfers whose last byte leaves by `now`.
void Traffic::drain(Instant now) {
  while (!dues_.empty() && dues_.top().first <= now && dues_.top().first != never) {
    const Instant moment = dues_.top().first;
    for (; !dues_.empty() && dues_.top().first == moment; drop_stale()) {
      const int number = dues_.top().second;
      Lane& lane = lanes_[number];
      lane.serve_until(moment);
      lane.served = std::max(lane.served, lane.ends.top().first);
      for (; !lane.ends.empty() && lane.ends.top().first <= lane.served; lane.ends.pop()) {
        arrive(lane.ends.top().second, moment + lane.latency);
      }
      lane.due = lane.queued = never;
      dues_.pop();
      sharing_.set_transfers(number, static_cast<int>(lane.ends.size()));
    }
    reschedule(moment);
  }
}

void Traffic::start(Instant now, std::span<const Transfer> transfers, std::uint64_t tag) {
  drain(now);
  retire_idle_lanes();
  // Routing may throw, so it comes before any change.
  lanes_to_start_.clear();
  for (const auto& [from, to, size] : transfers) {
    lanes_to_start_.push_back(from == to ? -1 : lane_for(from, to));
  }
  if (free_batches_.empty()) {
    free_batches_.push_back(static_cast<int>(batches_.size()));
    batches_.emplace_back();
  }
  const int batch = free_batches_.back();
  free_batches_.pop_back();
  batches_[batch] = {tag, started_++, 1, now};
  for (std::size_t at = 0; at < transfers.size(); ++at) {
    const int number = lanes_to_start_[at];
    if (number < 0) continue;
    Lane& lane = lanes_[number];
    lane.serve_until(now);
    lane.ends.emplace(lane.served + transfers[at].size.value, batch);
    for (const Hop& hop : sharing_.hops(number))
      tenancies_[hop.link].carried += transfers[at].size * hop.share;
    lane.due = never;
    ++batches_[batch].unsent;
    sharing_.set_transfers(number, static_cast<int>(lane.ends.size()));
  }
  arrive(batch, now);
  reschedule(now);
}

Instant Traffic::next_completion() const {
  const Instant arrival = arrivals_.empty() ? never : std::get<0>(arrivals_.top());
  if (dues_.empty()) return arrival;
  // With other lanes busy, a nearer one may overtake the first.
  const auto [due, lane] = dues_.top();
  return std::min(arrival, due + (dues_.size() == 1 ? lanes_[lane].latency : least_latency_));
}

void Traffic::advance(Instant now, std::vector<std::uint64_t>& finished) {
  drain(now);
  for (; !arrivals_.empty() && std::get<0>(arrivals_.top()) <= now; arrivals_.pop()) {
    finished.push_back(std::get<2>(arrivals_.top()));
  }
}

int Traffic::add_tenant(std::span<const LinkLoad> loads) {
  std::map<int, double> times;  // Seconds for each byte, by the link's number in the graph.
  double busiest = 0;
  for (const auto [link, bytes] : loads) {
    if (!(bytes > 0)) continue;
    times[link] += bytes / cluster_.links().at(link).capacity.value;
    busiest = std::max(busiest, times[link]);
  }
  Tenant& tenant = tenants_.emplace_back();
  for (const auto& [graph_link, time] : times) {
    tenant.links.push_back({link_for(graph_link), time / busiest});
    ++tenancies_[tenant.links.back().link].tenants;
  }
  return static_cast<int>(tenants_.size()) - 1;
}

bool Traffic::shares_links(int tenant) const {
  return std::ranges::any_of(tenants_.at(tenant).links,
                             [&](const Hop& hop) { return tenancies_[hop.link].tenants > 1; });
}

void Traffic::set_duty(Instant now, int tenant, double duty) {
  Tenant& changed = tenants_.at(tenant);
  const double change = std::clamp(duty, 0.0, 1.0) - changed.duty;
  if (change == 0 || (std::abs(change) < least_duty_change && duty > 0)) return;
  drain(now);
  changed.duty += change;
  for (const auto& [link, fullness] : changed.links) {
    Tenancy& tenancy = tenancies_[link];
    tenancy.duties += change;
    tenancy.utilisation += change * fullness;
    sharing_.set_open(link, 1 / (1 + std::max(0.0, tenancy.utilisation)));
  }
  reschedule(now);
}

double Traffic::slowdown(int tenant, bool with_transfers) const {
  const Tenant& own = tenants_.at(tenant);
  double slowest = 1;
  for (const auto& [link, fullness] : own.links) {
    // It gets an equal share of the link, or all that the others leave where that is more.
    const Tenancy& tenancy = tenancies_[link];
    const double transfers = with_transfers ? sharing_.transfers_on(link) : 0;
    const double on_equal_share = fullness * (1 + tenancy.duties - own.duty + transfers);
    if (on_equal_share <= slowest) continue;
    const double others = tenancy.utilisation - own.duty * fullness +
                          (with_transfers ? sharing_.utilisation(link) : 0);
    slowest = std::max(slowest, std::min(on_equal_share, fullness + others));
  }
  return slowest;
}

Duration Traffic::take_delay(int tenant, Duration wire) {
  const double by_all = slowdown(tenant);
  if (by_all == 1) return {};
  Tenant& own = tenants_[tenant];
  Duration most;
  for (const Hop& hop : own.links) most = std::max(most, tenancies_[hop.link].transfer_time());
  const double by_tenants = most > Duration() ? slowdown(tenant, false) : by_all;
  const Duration by_transfers = std::min(wire * (by_all - by_tenants), most - own.delayed);
  own.delayed += by_transfers;
  return wire * (by_tenants - 1) + by_transfers;
}

std::vector<LinkUse> Traffic::carried() const {
  std::vector<LinkUse> uses;
  for (const Tenancy& tenancy : tenancies_) {
    if (tenancy.carried > Bytes()) uses.push_back({tenancy.graph_link, tenancy.carried});
  }
  std::ranges::sort(uses, {}, &LinkUse::link);
  return uses;
}

}  // namespace rackcast
