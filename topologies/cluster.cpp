#include "topologies/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/text.hpp"
#include "topologies/fabric.hpp"

namespace rackcast {
namespace {

constexpr std::size_t max_links = std::size_t{1} << 24;

/// Servers pair a NIC with a PCIe generation that outruns it by this much (64 GB/s for 400 Gb/s),
/// so a faster NIC on a preset brings its slot along.
constexpr double slot_over_nic = 1.28;

/// The position of the link from `low` to `high` among those that join all pairs in order.
int pair_link(int first_link, int from, int to) {
  const int low = std::min(from, to);
  const int high = std::max(from, to);
  return first_link + high * (high - 1) + 2 * low + (from > to ? 1 : 0);
}

int connect_all_pairs(Wiring& wiring, int first, int count, Bandwidth capacity, Tier tier) {
  const int first_link = static_cast<int>(wiring.links.size());
  for (int high = 1; high < count; ++high) {
    for (int low = 0; low < high; ++low) wiring.connect(first + low, first + high, capacity, tier);
  }
  return first_link;
}

/// GPUs with the same nearest NICs divide them evenly.
std::vector<std::vector<int>> assign_nics(const ClusterSpec& spec) {
  std::vector<std::vector<int>> nearest(spec.gpus_per_node);
  for (const PcieBranch& branch : spec.branches) {
    for (const int gpu : branch.gpus) nearest[gpu] = nearest_nics(spec.branches, branch);
  }
  std::vector<std::vector<int>> assigned(spec.gpus_per_node);
  for (int gpu = 0; gpu < spec.gpus_per_node && spec.nics_per_node > 0; ++gpu) {
    const std::vector<int>& nics = nearest[gpu];
    const auto sharers = std::ranges::count(nearest, nics);
    const auto position = std::count(nearest.begin(), nearest.begin() + gpu, nics);
    const auto first = position * std::ssize(nics) / sharers;
    const auto last = std::max(first + 1, (position + 1) * std::ssize(nics) / sharers);
    assigned[gpu].assign(nics.begin() + first, nics.begin() + last);
  }
  return assigned;
}

}  // namespace

std::string_view name_of(Tier tier) {
  constexpr std::array<std::string_view, tier_count> names{"scale-up", "pcie", "socket", "nic",
                                                           "fabric"};
  return names.at(static_cast<std::size_t>(tier));
}

int Wiring::add(DeviceKind kind, int node, int index) {
  devices.push_back({.kind = kind, .node = node, .index = index});
  return static_cast<int>(devices.size()) - 1;
}

int Wiring::connect(int from, int to, Bandwidth capacity, Tier tier, Duration latency) {
  if (links.size() >= max_links) {
    throw InputError(
        fmt::format("the cluster has over {} links; use fewer nodes or larger switches",
                    with_commas(max_links / 2.0)));
  }
  links.push_back({from, to, capacity, latency, tier});
  links.push_back({to, from, capacity, latency, tier});
  return static_cast<int>(links.size()) - 2;
}

Cluster::Cluster(const ClusterSpec& spec, int nodes) : spec_(spec), nodes_(nodes) {
  const int most_nodes = max_cluster_gpus / std::max(spec.gpus_per_node, spec.nics_per_node);
  if (nodes < 1 || nodes > most_nodes) {
    throw InputError(fmt::format("a cluster of {} nodes cannot be built; use 1 to {}",
                                 with_commas(nodes), with_commas(most_nodes)));
  }
  for (int gpu = 0; gpu < gpus(); ++gpu) {
    wiring_.add(DeviceKind::gpu, node_of(gpu), gpu % spec.gpus_per_node);
  }
  for (int nic = 0; nic < nics(); ++nic) {
    wiring_.add(DeviceKind::nic, nic / spec.nics_per_node, nic % spec.nics_per_node);
  }
  near_nics_ = assign_nics(spec);
  for (int node = 0; node < nodes; ++node) wire_host(node);
  wire_scale_up();
  const int first_switch = static_cast<int>(wiring_.devices.size());
  wire_fabric(spec, nodes, wiring_);
  if (gpus() <= gpus_per_island()) {
    wiring_.switches = 0;
    for (Device& device : wiring_.devices) device.switches = 0;
  }
  apply_faults();
  fabric_ = std::make_shared<const Fabric>(wiring_, first_switch);
}

void Cluster::wire_host(int node) {
  const int sockets = std::ranges::max(spec_.branches, {}, &PcieBranch::socket).socket + 1;
  const int first_cpu = static_cast<int>(wiring_.devices.size());
  for (int socket = 0; socket < sockets; ++socket) wiring_.add(DeviceKind::cpu, node, socket);
  first_socket_link_.push_back(
      connect_all_pairs(wiring_, first_cpu, sockets, spec_.socket_bandwidth, Tier::socket));

  const auto hang = [&](int device, int parent, Bandwidth capacity) {
    wiring_.devices[device].uplink = wiring_.connect(device, parent, capacity, Tier::pcie);
  };
  const bool over_pcie = spec_.scale_up.kind == ScaleUpKind::pcie;
  const auto slot = [&](std::size_t nics) {
    if (over_pcie) return spec_.scale_up.bandwidth;
    return std::max(spec_.host_bandwidth,
                    spec_.nic_bandwidth * slot_over_nic * static_cast<double>(nics));
  };
  int pcie_switches = 0;
  for (const PcieBranch& branch : spec_.branches) {
    int parent = first_cpu + branch.socket;
    if (branch.switched) {
      const int pcie_switch = wiring_.add(DeviceKind::pcie_switch, node, pcie_switches++);
      hang(pcie_switch, parent, slot(0));
      parent = pcie_switch;
    }
    for (const int gpu : branch.gpus) {
      hang(node * spec_.gpus_per_node + gpu, parent, slot(near_nics_[gpu].size()));
    }
    for (const int nic : branch.nics) hang(nic_device(node, nic), parent, slot(1));
  }
}

void Cluster::wire_scale_up() {
  const int size = spec_.gpus_per_domain;
  if (spec_.scale_up.kind == ScaleUpKind::pcie || size == 1) return;
  for (int first = 0; first < gpus(); first += size) {
    const int count = std::min(size, gpus() - first);
    if (spec_.scale_up.kind == ScaleUpKind::torus) {
      wire_torus(first, count);
      continue;
    }
    if (spec_.scale_up.kind != ScaleUpKind::switched) {
      const Bandwidth each = spec_.scale_up.bandwidth / (size - 1);
      first_mesh_link_.push_back(connect_all_pairs(wiring_, first, count, each, Tier::scale_up));
      continue;
    }
    const int hub = wiring_.add(DeviceKind::scale_up_switch, -1, first / size);
    for (int gpu = first; gpu < first + count; ++gpu) {
      wiring_.devices[gpu].port =
          wiring_.connect(gpu, hub, spec_.scale_up.bandwidth, Tier::scale_up);
    }
  }
}

void Cluster::wire_torus(int first, int count) {
  const Torus& torus = tori_.emplace_back(spec_, count);
  for (int chip = 0; chip < count; ++chip) {
    auto& links = torus_links_.emplace_back();
    for (std::size_t axis = 0; axis < torus.axes(); ++axis) {
      const std::optional<int> next = torus.after(chip, axis);
      const Bandwidth capacity = spec_.scale_up.bandwidth * torus.link_share(axis);
      links[axis] =
          next ? wiring_.connect(first + chip, first + *next, capacity, Tier::scale_up) : -1;
    }
  }
}

int Cluster::direct_link(int from, int to) const {
  const Device& source = wiring_.devices[from];
  if (source.kind == DeviceKind::cpu) {
    return pair_link(first_socket_link_[source.node], source.index, wiring_.devices[to].index);
  }
  const int size = spec_.gpus_per_domain;
  return pair_link(first_mesh_link_[from / size], from % size, to % size);
}

std::string Cluster::device_name(int device) const {
  constexpr std::array<std::string_view, 9> stems{"gpu",  "nic",   "cpu",  "pcie",  "scaleup",
                                                  "leaf", "spine", "core", "router"};
  const Device& found = wiring_.devices.at(device);
  if (found.kind == DeviceKind::named_switch) return spec_.scale_out.switches[found.index].name;
  const std::string_view stem = stems.at(static_cast<std::size_t>(found.kind));
  if (found.node < 0) return fmt::format("{}{}", stem, found.index);
  return fmt::format("node{}/{}{}", found.node, stem, found.index);
}

void Cluster::apply_faults() {
  dead_nodes_.assign(nodes_, false);
  if (spec_.faults.empty()) return;
  std::vector<double> node_factors(nodes_, 1);
  std::unordered_map<std::string, int> by_name;
  const auto find_device = [&](const std::string& name, const Place& place) {
    if (by_name.empty()) {
      for (int device = 0; device < std::ssize(devices()); ++device) {
        by_name.emplace(device_name(device), device);
      }
    }
    if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
    throw InputError(place, fmt::format("this cluster of {} nodes has no device '{}'; names run "
                                        "like node0/gpu0, node0/nic0 and {}",
                                        nodes_, name, device_name(std::ssize(devices()) - 1)));
  };
  for (const Fault& fault : spec_.faults) {
    if (fault.node) {
      if (*fault.node >= nodes_) {
        throw InputError(fault.place,
                         fmt::format("there is no node {}; use 0 to {}, or set the cluster's nodes",
                                     *fault.node, nodes_ - 1));
      }
      node_factors[*fault.node] *= fault.factor;
      dead_nodes_[*fault.node] = node_factors[*fault.node] == 0;
      continue;
    }
    const auto ends = std::minmax({find_device(fault.from, fault.place),  //
                                   find_device(fault.to, fault.place)});
    bool joined = false;
    for (Link& link : wiring_.links) {
      if (std::minmax({link.from, link.to}) != ends) continue;
      link.capacity *= fault.factor;
      joined = true;
    }
    if (!joined) {
      throw InputError(fault.place, fmt::format("no link joins {} and {}; the drawing of `rackcast "
                                                "show cluster` names the links",
                                                fault.from, fault.to));
    }
  }
  const auto factor_at = [&](int device) {
    const int node = wiring_.devices[device].node;
    return node < 0 ? 1.0 : node_factors[node];
  };
  for (Link& link : wiring_.links) {
    link.capacity *= std::min(factor_at(link.from), factor_at(link.to));
  }
}

}  // namespace rackcast
