#include "topologies/cluster_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.hpp"
#include "topologies/cluster_source.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 4> scale_up_names{"switch", "mesh", "pairs", "pcie"};
constexpr std::array<std::string_view, 5> scale_out_names{"fat_tree", "rail", "dragonfly", "torus",
                                                          "graph"};
constexpr std::array<std::string_view, 2> routing_names{"adaptive", "ecmp"};

constexpr int max_node_devices = 256;
constexpr int max_sockets = 16;
constexpr int max_mesh = 128;
constexpr std::size_t max_link_faults = 1000;
constexpr double max_oversubscription = 1e4;

int int_or(const Value& map, std::string_view key, int fallback, int low, int high) {
  const Value* value = map.find(key);
  return value != nullptr ? value->as_int(low, high) : fallback;
}

Bandwidth link_rate(const Value& value) {
  const Bandwidth rate = value.as_bandwidth();
  if (rate < Bandwidth(1e3) || rate > Bandwidth(1e15)) {
    value.fail("a link's bandwidth must be between 1 kB/s and 1000 TB/s; dead_links cuts links");
  }
  return rate;
}

Duration link_latency(const Value& value) {
  if (value.as_duration() > seconds(1)) value.fail("a link's latency must be at most 1 s");
  return value.as_duration();
}

/// A list of numbers, or one number.
std::vector<int> int_list(const Value* value, int low, int high) {
  if (value == nullptr) return {};
  if (!value->is_list()) return {value->as_int(low, high)};
  std::vector<int> numbers;
  for (const Value& item : value->items()) numbers.push_back(item.as_int(low, high));
  return numbers;
}

const std::vector<Value>& items_of(const Value& map, std::string_view key) {
  static const std::vector<Value> none;
  const Value* list = map.find(key);
  return list != nullptr ? list->items() : none;
}

void read_scale_up(const Value& map, ClusterSpec& spec) {
  map.allow_keys(cluster_keys("scale_up"));
  ScaleUp& up = spec.scale_up;
  if (const Value* kind = map.find("kind")) {
    up.kind = static_cast<ScaleUpKind>(kind->as_choice(scale_up_names));
  }
  up.bandwidth = link_rate(map.at("bandwidth"));
  if (const Value* reduction = map.find("reduction")) {
    up.reduction = reduction->as_bool();
    if (up.reduction && up.kind != ScaleUpKind::switched) {
      reduction->fail("only a switch can reduce; use kind: switch, or leave this out");
    }
  }
  const int usual = up.kind == ScaleUpKind::pairs ? std::min(2, spec.gpus_per_node)  //
                                                  : spec.gpus_per_node;
  const int largest = up.kind == ScaleUpKind::mesh ? max_mesh : max_cluster_gpus;
  const int domain = spec.gpus_per_domain = int_or(map, "domain", usual, 1, largest);
  const bool fixed = up.kind == ScaleUpKind::pairs || up.kind == ScaleUpKind::pcie;
  const Value& culprit = map.find("domain") != nullptr ? map.at("domain") : map;
  if (fixed && domain != usual) {
    culprit.fail(fmt::format("kind {} has domains of {} GPUs; use kind switch or mesh for {}",
                             name_of(up.kind), usual, domain));
  }
  if (domain % spec.gpus_per_node != 0 && spec.gpus_per_node % domain != 0) {
    culprit.fail(
        fmt::format("a domain of {} GPUs must divide gpus_per_node ({}) or be a multiple "
                    "of it",
                    domain, spec.gpus_per_node));
  }
}

/// GPUs and NICs are dealt out evenly over the switches, and those over the sockets.
std::vector<PcieBranch> even_branches(const Value& host, const ClusterSpec& spec) {
  const int gpus = spec.gpus_per_node;
  const int sockets = std::min(gpus, int_or(host, "sockets", 2, 1, max_sockets));
  const bool over_pcie = spec.scale_up.kind == ScaleUpKind::pcie;
  const int per_nic = ceil_div(gpus, std::clamp(spec.nics_per_node, 1, gpus));
  const int per_switch =
      int_or(host, "gpus_per_switch", over_pcie ? 0 : per_nic, 0, max_node_devices);
  const int count = per_switch > 0 ? ceil_div(gpus, per_switch) : sockets;
  std::vector<PcieBranch> branches(count);
  for (int index = 0; index < count; ++index) {
    branches[index].socket = index * std::min(sockets, count) / count;
    branches[index].switched = per_switch > 0;
  }
  for (int gpu = 0; gpu < gpus; ++gpu) branches[gpu * count / gpus].gpus.push_back(gpu);
  for (int nic = 0; nic < spec.nics_per_node; ++nic) {
    branches[nic * count / spec.nics_per_node].nics.push_back(nic);
  }
  return branches;
}

std::vector<PcieBranch> listed_branches(const Value& list, const ClusterSpec& spec) {
  std::vector<PcieBranch> branches;
  std::multiset<int> gpus;
  std::multiset<int> nics;
  for (const Value& item : list.items()) {
    item.allow_keys(cluster_keys("host.branches"));
    const Value* switched = item.find("switch");
    const PcieBranch& branch = branches.emplace_back(PcieBranch{
        int_or(item, "socket", 0, 0, max_sockets - 1), switched != nullptr && switched->as_bool(),
        int_list(item.find("gpus"), 0, spec.gpus_per_node - 1),
        int_list(item.find("nics"), 0, spec.nics_per_node - 1)});
    gpus.insert(branch.gpus.begin(), branch.gpus.end());
    nics.insert(branch.nics.begin(), branch.nics.end());
  }
  const auto each_once = [](const std::multiset<int>& seen, int count) {
    return std::ssize(seen) == count && std::ranges::adjacent_find(seen) == seen.end();
  };
  if (!each_once(gpus, spec.gpus_per_node) || !each_once(nics, spec.nics_per_node) ||
      std::ssize(branches) > 2 * max_node_devices) {
    list.fail(fmt::format("the branches must hold each of the node's {} GPUs and {} NICs once",
                          spec.gpus_per_node, spec.nics_per_node));
  }
  return branches;
}

void read_host(const Value& host, ClusterSpec& spec) {
  host.allow_keys(cluster_keys("host"));
  spec.host_bandwidth = link_rate(host.at("bandwidth"));
  spec.socket_bandwidth = link_rate(host.at("socket_bandwidth"));
  const Value* listed = host.find("branches");
  spec.branches = listed != nullptr ? listed_branches(*listed, spec) : even_branches(host, spec);
}

void read_graph(const Value& map, int nics_per_node, ScaleOut& out) {
  std::map<std::string, int, std::less<>> numbers;
  std::set<std::pair<int, int>> plugged;
  for (const Value& item : map.at("switches").items()) {
    item.allow_keys(cluster_keys("scale_out.switches"));
    GraphSwitch& added = out.switches.emplace_back(
        GraphSwitch{item.at("name").as_text(), int_list(item.find("nodes"), 0, max_cluster_gpus),
                    int_list(item.find("nics"), 0, nics_per_node - 1)});
    if (!numbers.emplace(added.name, numbers.size()).second) {
      item.at("name").fail(fmt::format("two switches are named '{}'; rename one", added.name));
    }
    const auto plug = [&](int node, int nic) {
      if (plugged.emplace(node, nic).second) return;
      item.fail(fmt::format(
          "NIC {} of node {} is plugged in twice; give each switch its own nodes or nics", nic,
          node));
    };
    for (const int node : added.nodes) {
      for (int nic = 0; added.nics.empty() && nic < nics_per_node; ++nic) plug(node, nic);
      for (const int nic : added.nics) plug(node, nic);
    }
    for (const Value& port : items_of(item, "ports")) {
      if (port.items().size() != 2) port.fail("give a node and its NIC, as in [12, 0]");
      const auto [node, nic] =
          added.ports.emplace_back(port.items()[0].as_int(0, max_cluster_gpus),
                                   port.items()[1].as_int(0, nics_per_node - 1));
      plug(node, nic);
    }
  }
  const auto number_of = [&](const Value& name) {
    if (const auto found = numbers.find(name.as_text()); found != numbers.end()) {
      return found->second;
    }
    std::vector<std::string_view> names;
    names.reserve(out.switches.size());
    for (const GraphSwitch& known : out.switches) names.emplace_back(known.name);
    name.fail(
        fmt::format("unknown switch '{}'; {}", name.as_text(), suggest(name.as_text(), names)));
  };
  for (const Value& item : items_of(map, "links")) {
    item.allow_keys(cluster_keys("scale_out.links"));
    const std::vector<Value>& ends = item.at("between").items();
    if (ends.size() != 2 || ends[0].as_text() == ends[1].as_text()) {
      item.at("between").fail("name two different switches, as in [leaf0, spine]");
    }
    GraphLink link{.from = number_of(ends[0]), .to = number_of(ends[1])};
    if (const Value* width = item.find("width")) {
      link.width = width->as_number(1e-3, max_cluster_gpus);
    } else {
      link.bandwidth = link_rate(item.at("bandwidth"));
    }
    if (const Value* latency = item.find("latency")) link.latency = link_latency(*latency);
    out.links.push_back(link);
  }
}

/// The keys beyond the common ones that mean something to each kind of network.
bool key_applies(std::string_view key, ScaleOutKind kind) {
  const bool tree = kind == ScaleOutKind::fat_tree || kind == ScaleOutKind::rail;
  if (key == "tiers" || key == "core_oversubscription") return tree;
  if (key == "nodes_per_leaf" || key == "leaves_per_pod") {
    return tree || kind == ScaleOutKind::dragonfly;
  }
  if (key == "shape" || key == "bandwidth") return kind == ScaleOutKind::torus;
  if (key == "switches" || key == "links") return kind == ScaleOutKind::graph;
  return true;
}

ScaleOut read_scale_out(const Value& map, int nics_per_node) {
  map.allow_keys(cluster_keys("scale_out"));
  ScaleOut out;
  out.place = map.place();
  out.kind = static_cast<ScaleOutKind>(map.at("kind").as_choice(scale_out_names));
  for (const auto& [key, value] : map.entries()) {
    if (!value.is_null() && !key_applies(key, out.kind)) {
      value.fail(fmt::format("means nothing to a {} network; leave it out or change the kind",
                             name_of(out.kind)));
    }
  }
  out.routing = static_cast<PathChoice>(map.at("routing").as_choice(routing_names));
  out.pxn = map.at("pxn").as_bool();
  out.latency = link_latency(map.at("latency"));
  out.switch_ports = map.at("switch_ports").as_int(4, 1 << 16);
  out.nodes_per_leaf = int_or(map, "nodes_per_leaf", 0, 1, max_cluster_gpus);
  out.leaves_per_pod = int_or(map, "leaves_per_pod", 0, 1, max_cluster_gpus);
  out.tiers = int_or(map, "tiers", 0, 1, 3);
  if (const Value* ratio = map.find("oversubscription")) {
    out.oversubscription = ratio->as_number(1, max_oversubscription);
  }
  if (const Value* ratio = map.find("core_oversubscription")) {
    out.core_oversubscription = ratio->as_number(1, max_oversubscription);
  }
  out.shape = int_list(map.find("shape"), 1, max_cluster_gpus);
  double size = 1;
  for (const int length : out.shape) size *= length;
  if (size > max_cluster_gpus || out.shape.size() > 6) {
    map.at("shape").fail(fmt::format("a torus has at most 6 axes and {} nodes",  //
                                     with_commas(max_cluster_gpus)));
  }
  if (const Value* bandwidth = map.find("bandwidth")) out.bandwidth = link_rate(*bandwidth);
  if (out.kind == ScaleOutKind::graph) read_graph(map, nics_per_node, out);
  return out;
}

Fault link_fault(const Value& ends, double factor) {
  if (!ends.is_list() || ends.items().size() != 2) {
    ends.fail("name the link's two ends, as in [node0/nic0, leaf0]");
  }
  return {.from = ends.items()[0].as_text(),
          .to = ends.items()[1].as_text(),
          .factor = factor,
          .place = ends.place()};
}

std::vector<Fault> read_faults(const Value& map, std::optional<int> nodes) {
  const int last_node = nodes.value_or(max_cluster_gpus) - 1;
  const auto factor_of = [](const Value& item) { return item.at("factor").as_number(1e-6, 1); };
  std::vector<Fault> faults;
  for (const Value& item : items_of(map, "dead_links")) faults.push_back(link_fault(item, 0));
  for (const Value& item : items_of(map, "slow_links")) {
    item.allow_keys(cluster_keys("slow_links"));
    faults.push_back(link_fault(item.at("between"), factor_of(item)));
  }
  if (faults.size() > max_link_faults) {
    map.fail(fmt::format("at most {} links may be dead or slow", max_link_faults));
  }
  for (const int node : int_list(map.find("dead_nodes"), 0, last_node)) {
    faults.push_back({.node = node, .place = map.at("dead_nodes").place()});
  }
  for (const Value& item : items_of(map, "slow_nodes")) {
    item.allow_keys(cluster_keys("slow_nodes"));
    faults.push_back({.node = item.at("node").as_int(0, last_node),
                      .factor = factor_of(item),
                      .place = item.place()});
  }
  return faults;
}

/// A graph and a torus of a given shape say how many nodes there are.
std::optional<int> implied_nodes(const ScaleOut& out) {
  int nodes = out.shape.empty() ? 0 : 1;
  for (const int length : out.shape) nodes *= length;
  for (const GraphSwitch& listed : out.switches) {
    for (const int node : listed.nodes) nodes = std::max(nodes, node + 1);
    for (const auto& [node, nic] : listed.ports) nodes = std::max(nodes, node + 1);
  }
  return nodes > 0 ? std::optional(nodes) : std::nullopt;
}

}  // namespace

std::string_view name_of(ScaleUpKind kind) {
  return scale_up_names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(ScaleOutKind kind) {
  return scale_out_names.at(static_cast<std::size_t>(kind));
}

std::vector<int> nearest_nics(std::span<const PcieBranch> branches, const PcieBranch& branch) {
  if (branch.switched && !branch.nics.empty()) return branch.nics;
  std::vector<int> on_socket;
  std::vector<int> all;
  for (const PcieBranch& other : branches) {
    all.insert(all.end(), other.nics.begin(), other.nics.end());
    if (other.socket == branch.socket)
      on_socket.insert(on_socket.end(), other.nics.begin(), other.nics.end());
  }
  std::ranges::sort(all);
  return on_socket.empty() ? all : on_socket;
}

std::span<const std::string_view> cluster_keys(std::string_view section) {
  static const std::map<std::string_view, std::vector<std::string_view>> keys{
      {"",
       {"preset", "name", "gpu", "nodes", "gpus_per_node", "scale_up", "host", "nics", "scale_out",
        "dead_nodes", "slow_nodes", "dead_links", "slow_links", "discovered"}},
      {"scale_up", {"kind", "bandwidth", "domain", "reduction"}},
      {"host", {"bandwidth", "sockets", "socket_bandwidth", "gpus_per_switch", "branches"}},
      {"host.branches", {"socket", "switch", "gpus", "nics"}},
      {"nics", {"per_node", "bandwidth"}},
      {"scale_out",
       {"kind", "routing", "pxn", "latency", "switch_ports", "nodes_per_leaf", "leaves_per_pod",
        "tiers", "oversubscription", "core_oversubscription", "shape", "bandwidth", "switches",
        "links"}},
      {"scale_out.switches", {"name", "nodes", "nics", "ports"}},
      {"scale_out.links", {"between", "bandwidth", "width", "latency"}},
      {"slow_nodes", {"node", "factor"}},
      {"slow_links", {"between", "factor"}}};
  return keys.at(section);
}

ClusterSpec load_cluster(const Value& spec) {
  ClusterSpec cluster = load_cluster_links(spec);
  if (!cluster.unknown_gpu.empty()) spec.fail(cluster.unknown_gpu);
  return cluster;
}

ClusterSpec load_cluster_links(const Value& spec) {
  ClusterSource source = resolve_cluster(spec);
  const Value& map = source.map;
  ClusterSpec cluster;
  cluster.preset = source.preset;
  cluster.notes = std::move(source.notes);
  cluster.unknown_gpu = std::move(source.unknown_gpu);
  cluster.gpu = std::move(source.gpu);
  cluster.name = map.find("name") != nullptr ? map.at("name").as_text() : cluster.gpu.name;
  cluster.gpus_per_node = map.at("gpus_per_node").as_int(1, max_node_devices);
  read_scale_up(map.at("scale_up"), cluster);

  const Value& nics = map.at("nics");
  nics.allow_keys(cluster_keys("nics"));
  cluster.nics_per_node = int_or(nics, "per_node", cluster.gpus_per_node, 0, max_node_devices);
  cluster.nic_bandwidth = link_rate(nics.at("bandwidth"));
  read_host(map.at("host"), cluster);
  cluster.scale_out = read_scale_out(map.at("scale_out"), cluster.nics_per_node);

  cluster.nodes = implied_nodes(cluster.scale_out);
  if (const Value* nodes = map.find("nodes")) {
    cluster.nodes = nodes->as_int(1, max_cluster_gpus / cluster.gpus_per_node);
  }
  if (const Value* found = map.find("discovered")) cluster.discovered = *found;
  cluster.faults = read_faults(map, cluster.nodes);
  return cluster;
}

}  // namespace rackcast
