#include "topologies/router.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/math/random.hpp"
#include "topologies/fabric.hpp"

namespace rackcast {
namespace {

/// Distance tables are dropped past this many entries, which bounds memory on any fabric.
constexpr std::size_t most_cached_hops = std::size_t{1} << 22;

std::uint64_t pair_key(int first, int second) {
  return static_cast<std::uint64_t>(first) << 32 | static_cast<std::uint32_t>(second);
}
int first_of(std::uint64_t key) { return static_cast<int>(key >> 32); }
int second_of(std::uint64_t key) { return static_cast<int>(key & 0xffffffff); }

}  // namespace

void Router::cut_off(int from, int to) const {
  const char* cause =
      cluster_.nics() == 0 && cluster_.nodes() > 1
          ? "the nodes have no NICs; give the cluster some, or keep groups in a node"
          : "no living link joins them; mend the links or move the group";
  throw Infeasible(fmt::format("{} is cut off from {}: {}", cluster_.device_name(from),
                               cluster_.device_name(to), cause));
}

void Router::add(const Flow& flow) {
  if (flow.from == flow.to || over_scale_up(flow.from, flow.to, flow.bytes)) return;
  if (cluster_.node_of(flow.from) == cluster_.node_of(flow.to)) {
    over_pcie(flow.from, flow.to, flow.bytes);
  } else {
    over_network(flow);
  }
}

bool Router::over_scale_up(int from, int to, double bytes) {
  const ScaleUpKind kind = cluster_.spec().scale_up.kind;
  if (kind == ScaleUpKind::pcie || cluster_.domain_of(from) != cluster_.domain_of(to)) return false;
  if (const Torus* torus = cluster_.torus_of(from)) {
    const int first = from - from % cluster_.spec().gpus_per_domain;
    const auto link_of = [&](const Torus::Hop& hop) {
      return cluster_.torus_link(first + hop.chip, hop.axis) ^ (hop.is_forward ? 0 : 1);
    };
    const std::vector<Torus::Hop> hops = torus->route(from - first, to - first);
    if (!std::ranges::all_of(hops, [&](const Torus::Hop& hop) { return alive(link_of(hop)); }))
      return false;
    for (const Torus::Hop& hop : hops) loads_[link_of(hop)] += bytes * hop.share;
    return true;
  }
  if (kind != ScaleUpKind::switched) {
    const int link = cluster_.direct_link(from, to);
    if (alive(link)) loads_[link] += bytes;
    return alive(link);
  }
  const int up = cluster_.devices()[from].port;
  const int down = cluster_.devices()[to].port ^ 1;
  if (!alive(up) || !alive(down)) return false;
  loads_[up] += bytes;
  loads_[down] += bytes;
  return true;
}

/// Climbs from both ends until they meet at a switch or a socket, or stand on two sockets.
void Router::over_pcie(int from, int to, double bytes) {
  const std::vector<Device>& devices = cluster_.devices();
  const auto cross = [&](int link) {
    if (!alive(link)) cut_off(from, to);
    loads_[link] += bytes;
  };
  const auto height = [&](int device) {
    const DeviceKind kind = devices[device].kind;
    return kind == DeviceKind::cpu ? 2 : static_cast<int>(kind == DeviceKind::pcie_switch);
  };
  int near = from;
  int far = to;
  while (near != far) {
    if (devices[near].uplink < 0 && devices[far].uplink < 0) {
      return cross(cluster_.direct_link(near, far));
    }
    if (height(near) <= height(far)) {
      cross(devices[near].uplink);
      near = cluster_.links()[devices[near].uplink].to;
    } else {
      cross(devices[far].uplink ^ 1);
      far = cluster_.links()[devices[far].uplink].to;
    }
  }
}

/// A GPU's own NICs, or where those are dead all the living ones of its node.
void Router::usable_nics(int gpu, std::vector<int>& nics) const {
  const int node = cluster_.node_of(gpu);
  const auto offer = [&](int nic) {
    const int device = cluster_.nic_device(node, nic);
    const Device& found = cluster_.devices()[device];
    if (alive(found.port) && alive(found.uplink)) nics.push_back(device);
  };
  nics.clear();
  for (const int nic : cluster_.nics_near(gpu)) offer(nic);
  if (!nics.empty()) return;
  for (int nic = 0; nic < cluster_.spec().nics_per_node; ++nic) offer(nic);
}

void Router::over_network(const Flow& flow) {
  const ClusterSpec& spec = cluster_.spec();
  const ScaleOut& out = spec.scale_out;
  int sender = flow.from;
  if (out.kind == ScaleOutKind::rail && ((flow.forwards && out.pxn) || out.tiers == 1)) {
    const int peer = flow.from - flow.from % spec.gpus_per_node + flow.to % spec.gpus_per_node;
    const bool other_rail =
        !std::ranges::equal(cluster_.nics_near(peer), cluster_.nics_near(flow.from));
    if (other_rail && over_scale_up(flow.from, peer, flow.bytes)) {
      sender = peer;
    } else if (other_rail && out.tiers == 1) {
      over_pcie(flow.from, peer, flow.bytes);
      sender = peer;
    }
  }
  usable_nics(sender, exits_);
  usable_nics(flow.to, entries_);
  if (exits_.empty() || entries_.empty()) cut_off(flow.from, flow.to);
  const std::size_t stripes = std::max(exits_.size(), entries_.size());
  const double each = flow.bytes / static_cast<double>(stripes);
  for (std::size_t stripe = 0; stripe < stripes; ++stripe) {
    const int exit = exits_[stripe % exits_.size()];
    const int entry = entries_[stripe % entries_.size()];
    host_legs_[pair_key(sender, exit)] += each;
    host_legs_[pair_key(entry, flow.to)] += each;
    between_nics(exit, entry, each, pair_key(flow.from, flow.to) + (stripe << 24));
  }
  network_bytes_ += flow.bytes;
}

/// From a leaf to the spines, and from a spine to the cores. Other fabrics have no top.
const std::vector<int>& Router::links_up_from(int device) {
  if (!links_up_) {
    links_up_.emplace();
    for (int link = 0; link < std::ssize(cluster_.links()); ++link) {
      const Link& cable = cluster_.links()[link];
      if (cable.tier == Tier::fabric && alive(link) &&
          cluster_.devices()[cable.to].kind > cluster_.devices()[cable.from].kind)
        (*links_up_)[cable.from].push_back(link);
    }
  }
  return (*links_up_)[device];
}

void Router::add_to_store(int gpu, bool is_leaving) {
  usable_nics(gpu, exits_);
  if (exits_.empty()) {
    throw Infeasible(fmt::format("{} has no living NIC through which to reach a shared KV tier",
                                 cluster_.device_name(gpu)));
  }
  const std::vector<Link>& links = cluster_.links();
  const double each = 1 / static_cast<double>(exits_.size());
  std::map<std::pair<DeviceKind, int>, double> reached;
  const auto reach = [&](int link, double bytes) {
    reached[{cluster_.devices()[links[link].to].kind, links[link].to}] += bytes;
  };
  for (const int nic : exits_) {
    host_legs_[is_leaving ? pair_key(gpu, nic) : pair_key(nic, gpu)] += each;
    reach(cluster_.devices()[nic].port, each);
  }
  for (const auto& [device, bytes] : reached) {  // Entries are only added further on.
    const std::vector<int>& ups = links_up_from(device.second);
    for (const int link : ups) {
      const double share = bytes / static_cast<double>(ups.size());
      loads_[is_leaving ? link : link ^ 1] += share;
      reach(link, share);
    }
  }
  network_bytes_ += 1;
}

void Router::between_nics(int from, int to, double bytes, std::uint64_t hash) {
  const std::vector<Link>& links = cluster_.links();
  int at = links[cluster_.devices()[from].port].to;
  const int goal = links[cluster_.devices()[to].port].to;
  if (at == goal) return;
  if (cluster_.spec().scale_out.routing == PathChoice::adaptive) {
    switch_pairs_[pair_key(goal, at)] += bytes;
    return;
  }
  const std::vector<int>& hops = hops_to(goal);
  while (at != goal) {
    cluster_.fabric().next_links(at, hops, next_);
    if (next_.empty()) cut_off(from, to);
    hash = mix_bits(hash + at);
    const int link = next_[hash % next_.size()];
    loads_[link] += bytes;
    at = links[link].to;
  }
}

const std::vector<int>& Router::hops_to(int device) {
  if (const auto found = hops_.find(device); found != hops_.end()) return found->second;
  std::vector<int> hops = cluster_.fabric().hops_to(device);
  if (hops_.size() * hops.size() > most_cached_hops) hops_.clear();
  return hops_[device] = std::move(hops);
}

/// Moves all the bytes for one switch along the shortest paths together, farthest first, dividing
/// them at each hop by the links' capacities.
void Router::spread(SortedDemands to_one_switch) {
  const int to = first_of(to_one_switch.front().first);
  const std::vector<Link>& links = cluster_.links();
  const std::vector<int>& hops = hops_to(to);
  const int first = cluster_.fabric().first_switch();
  std::pmr::map<std::pair<int, int>, double, std::greater<>> waiting(&storage_);
  for (const auto& [key, bytes] : to_one_switch) {
    const int device = second_of(key);
    if (hops[device - first] == Fabric::unreachable) cut_off(device, to);
    waiting[{hops[device - first], device}] = bytes;
  }
  for (const auto& [position, bytes] : waiting) {  // Entries are only added further on.
    cluster_.fabric().next_links(position.second, hops, next_);
    Bandwidth total;
    for (const int link : next_) total += links[link].capacity;
    for (const int link : next_) {
      const double share = bytes * (links[link].capacity / total);
      loads_[link] += share;
      waiting[{position.first - 1, links[link].to}] += share;
    }
  }
}

/// In a fixed order, sums round the same way with any standard library.
Router::SortedDemands Router::sorted(const Demands& demands) {
  sorted_.assign(demands.begin(), demands.end());
  std::ranges::sort(sorted_);
  return sorted_;
}

RoutedFlows Router::take() {
  for (const auto& [key, bytes] : sorted(host_legs_)) {
    const int from = first_of(key);
    const int to = second_of(key);
    over_pcie(from, to, bytes);
    const bool leaving = cluster_.devices()[to].kind == DeviceKind::nic;
    loads_[leaving ? cluster_.devices()[to].port : cluster_.devices()[from].port ^ 1] += bytes;
  }
  for (SortedDemands left = sorted(switch_pairs_); !left.empty();) {
    const auto others = std::ranges::find_if(left, [&](const auto& demand) {
      return first_of(demand.first) != first_of(left.front().first);
    });
    spread({left.begin(), others});
    left = {others, left.end()};
  }

  RoutedFlows routed;
  routed.loads.reserve(loads_.size());
  for (const auto& [link, bytes] : loads_) routed.loads.push_back({link, bytes});
  std::ranges::sort(routed.loads, {}, &LinkLoad::link);
  if (network_bytes_ > 0) {
    for (const LinkLoad& load : routed.loads) {
      routed.latency +=
          cluster_.links()[load.link].latency * (load.bytes_per_byte / network_bytes_);
    }
  }
  loads_.clear();
  host_legs_.clear();
  switch_pairs_.clear();
  network_bytes_ = 0;
  return routed;
}

}  // namespace rackcast
