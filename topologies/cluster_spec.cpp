#include "topologies/cluster_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <set>

#include "topologies/cluster_settings.hpp"
#include "topologies/torus.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 5> scale_up_names{"switch", "mesh", "pairs", "pcie",
                                                         "torus"};

constexpr int max_node_devices = 256;
constexpr int max_sockets = 16;
constexpr int max_mesh = 128;
constexpr std::size_t max_link_faults = 1000;
constexpr std::size_t max_failures = 1000;

Settings<PcieBranch> branch_settings(const ClusterSpec& spec = {}) {
  using namespace setting;
  return {{"socket", &PcieBranch::socket, whole(0, max_sockets - 1), "The CPU socket"},
          {"switch", &PcieBranch::switched, flag(), "The devices share a PCIe switch"},
          {"gpus", &PcieBranch::gpus, int_list(0, spec.gpus_per_node - 1), "GPUs on this branch"},
          {"nics", &PcieBranch::nics, int_list(0, spec.nics_per_node - 1), "NICs on this branch"}};
}

/// Keys without a reader have limits or defaults that depend on later keys. `load_cluster_links`
/// reads them afterwards.
const Settings<ClusterSpec>& machine_settings() {
  using namespace setting;
  using Spec = ClusterSpec;
  static const Settings<Spec> scale_up{
      {"kind", [](auto& spec) -> auto& { return spec.scale_up.kind; },
       choice<ScaleUpKind>(scale_up_names), "How a domain's GPUs are joined"},
      {"bandwidth", [](auto& spec) -> auto& { return spec.scale_up.bandwidth; }, link_rate(),
       "For each GPU, one way", required},
      {"domain", schema::ref("number"), "GPUs joined; may span nodes", nullptr,
       &Spec::gpus_per_domain},
      {"reduction", [](auto& spec) -> auto& { return spec.scale_up.reduction; }, flag(),
       "The switch can reduce"},
      {"shape", [](auto& spec) -> auto& { return spec.scale_up.shape; }, int_list(2, 1 << 10),
       "Sides of a torus, in chips", omit_default},
      {"link_widths", [](auto& spec) -> auto& { return spec.scale_up.link_widths; },
       list_of(number(0.01, 100)), "Of each axis, relative to the others", omit_default},
      {"wraps_from", [](auto& spec) -> auto& { return spec.scale_up.wraps_from; },
       whole(0, 1 << 10), "A slice with sides of so many chips is a torus too", omit_default}};
  static const Settings<Spec> host{
      {"bandwidth", &Spec::host_bandwidth, link_rate(), "Of a PCIe link, one way", required},
      {"socket_bandwidth", &Spec::socket_bandwidth, link_rate(), "Between sockets, one way",
       required},
      {"sockets", schema::ref("number"), "CPU sockets in a node"},
      {"gpus_per_switch", schema::ref("number"), "GPUs under a PCIe switch"},
      {"branches", schema::list_of(branch_settings().schema()), "The PCIe tree", nullptr,
       [](const Spec& spec) { return describe_branches(spec.branches); }}};
  static const Settings<Spec> nics{{"per_node", &Spec::nics_per_node, whole(0, max_node_devices),
                                    "By default, one for each GPU"},
                                   {"bandwidth", &Spec::nic_bandwidth, link_rate(),
                                    "Of each, one way, such as 400 Gb/s", required}};
  static const Settings<Spec> table{
      {"preset", &Spec::preset, text(), "", omit_default},
      {"name", &Spec::name, text(), "Shown in results"},
      {"gpu", schema::ref("gpu"), "The accelerator", nullptr,
       [](const Spec& spec) { return describe(spec.gpu); }},
      {"nodes", schema::ref("number"), "By default, what the deployment needs", nullptr,
       &Spec::nodes},
      {"gpus_per_node", schema::ref("number"), "GPUs in a node",
       [](const Value& count, Spec& spec) {
         spec.nics_per_node = spec.gpus_per_node = count.as_int(1, max_node_devices);
       },
       &Spec::gpus_per_node, required},
      {"scale_up", scale_up, "Links between GPUs", required},
      {"host", host, "PCIe and CPUs", required},
      {"nics", nics, "Network cards", required},
      scale_out_setting()};
  return table;
}

void read_link_ends(const Value& ends, Fault& fault) {
  if (!ends.is_list() || ends.items().size() != 2) {
    ends.fail("name the link's two ends, as in [node0/nic0, leaf0]");
  }
  fault = {
      .from = ends.items()[0].as_text(), .to = ends.items()[1].as_text(), .place = ends.place()};
}

Value link_ends(const Fault& fault) { return Value::list({fault.from, fault.to}); }

/// The row for one of the four lists of faults. `part` names the node or link; a dead one is just
/// that, and a slow one a map with its factor.
Setting<ClusterSpec> fault_list(std::string_view key, const Setting<Fault>& part,
                                std::string_view help) {
  const bool dead = key.starts_with("dead_");
  const bool of_nodes = key.ends_with("_nodes");
  const Settings<Fault> slow{part,
                             {"factor", &Fault::factor, setting::number(1e-6, 1),
                              "Share of the speed that is left", setting::required}};
  const auto read = [=](const Value& given, ClusterSpec& spec) {
    const bool alone = dead && of_nodes && !given.is_list();
    for (const Value& item : alone ? std::vector{given} : given.items()) {
      Fault fault{.place = dead ? given.place() : item.place()};
      if (dead) part.read(item, fault);
      spec.faults.push_back(dead ? fault : slow.read(item, fault));
    }
  };
  const auto write = [=](const ClusterSpec& spec) {
    Value list;
    for (const Fault& fault : spec.faults) {
      if (fault.node.has_value() == of_nodes && (fault.factor == 0) == dead)
        list.push(dead ? part.write(fault) : slow.describe(fault));
    }
    return list;
  };
  return {key, schema::list_of(dead ? part.schema : slow.schema()), help, read, write};
}

setting::Type<std::vector<Failure>> failures_type(int nodes) {
  using namespace setting;
  const auto time = quantity<Duration>("s", 0, 1e9);
  const Settings<Failure> table{
      {"node", &Failure::node, whole(0, nodes - 1), "From 0", required},
      {"at", &Failure::at, time, "From the start of the run, such as 5 min", required},
      {"back_after", &Failure::back_after, time, "How long it is down; for good by default"}};
  Type<Failure> one = table.type();
  one.read = [=](const Value& map) { return table.read(map, {.place = map.place()}); };
  return one_or_list(one);
}

/// What is wrong with the machines, and what was seen on them.
Settings<ClusterSpec> condition_settings(int nodes) {
  using namespace setting;
  const Setting<Fault> node{"node", &Fault::node, whole(0, nodes - 1), "From 0", required};
  const Setting<Fault> link{"between",      pair_schema(), "The link's ends",
                            read_link_ends, link_ends,     required};
  return {fault_list("dead_nodes", node, "Nodes that are down"),
          fault_list("slow_nodes", node, "Nodes that are slow"),
          fault_list("dead_links", link, "Links that are down"),
          fault_list("slow_links", link, "Links that are slow"),
          {"failures", &ClusterSpec::failures, failures_type(nodes), "Nodes that fail during a run",
           omit_default},
          {"discovered", &ClusterSpec::discovered, unread(Value::map()),
           "What rackcast-calibrate found; not simulated"}};
}

const Settings<ClusterSpec>& cluster_settings() {
  static const auto table = machine_settings() + condition_settings(max_cluster_gpus);
  return table;
}

int int_or(const Value& map, std::string_view key, int fallback, int low, int high) {
  const Value* value = map.find(key);
  return value != nullptr ? value->as_int(low, high) : fallback;
}

/// The chips of a whole torus.
int torus_size(const Value& map, const ScaleUp& up) {
  const Value& shape = map.at("shape");
  const auto is_power = [](int side) { return std::has_single_bit(static_cast<unsigned>(side)); };
  if (up.shape.empty() || up.shape.size() > Torus::most_axes ||
      !std::ranges::all_of(up.shape, is_power))
    shape.fail("expected one to three sides that are powers of two, such as [16, 16]");
  if (!up.link_widths.empty() && up.link_widths.size() != up.shape.size())
    map.at("link_widths").fail("needs one width for each side of `shape`");
  const int chips = std::reduce(up.shape.begin(), up.shape.end(), 1, std::multiplies());
  if (chips > max_cluster_gpus)
    shape.fail(fmt::format("has more chips than the limit of {}", max_cluster_gpus));
  return chips;
}

void read_domain(const Value& map, ClusterSpec& spec) {
  ScaleUp& up = spec.scale_up;
  const bool is_torus = up.kind == ScaleUpKind::torus;
  for (const char* key : {"shape", "link_widths", "wraps_from"}) {
    const Value* value = map.find(key);
    if (value != nullptr && !is_torus && !is_from_preset(*value, "cluster"))
      value->fail("needs kind: torus");
  }
  if (!is_torus) up = {up.kind, up.bandwidth, up.reduction};
  if (up.reduction && up.kind != ScaleUpKind::switched)
    map.at("reduction").fail("only a switch can reduce; use kind: switch, or leave this out");
  int usual = is_torus ? torus_size(map, up) : spec.gpus_per_node;
  if (up.kind == ScaleUpKind::pairs) usual = std::min(2, usual);
  const int largest = up.kind == ScaleUpKind::mesh ? max_mesh : max_cluster_gpus;
  const int domain = spec.gpus_per_domain = int_or(map, "domain", usual, 1, largest);
  const bool fixed = up.kind == ScaleUpKind::pairs || up.kind == ScaleUpKind::pcie || is_torus;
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
  std::vector<PcieBranch> branches = setting::list_of(branch_settings(spec).type()).read(list);
  const auto each_once = [&](std::vector<int> PcieBranch::*devices, int count) {
    std::multiset<int> seen;
    for (const PcieBranch& b : branches) seen.insert((b.*devices).begin(), (b.*devices).end());
    return std::ssize(seen) == count && std::ranges::adjacent_find(seen) == seen.end();
  };
  if (!each_once(&PcieBranch::gpus, spec.gpus_per_node) ||
      !each_once(&PcieBranch::nics, spec.nics_per_node) ||
      std::ssize(branches) > 2 * max_node_devices) {
    list.fail(fmt::format("the branches must hold each of the node's {} GPUs and {} NICs once",
                          spec.gpus_per_node, spec.nics_per_node));
  }
  return branches;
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

const setting::Type<Bandwidth>& link_rate() {
  const auto read = [](const Value& value) {
    const Bandwidth rate = value.as_bandwidth();
    if (rate >= Bandwidth(1e3) && rate <= Bandwidth(1e15)) return rate;
    value.fail("a link's bandwidth must be between 1 kB/s and 1000 TB/s; dead_links cuts links");
  };
  static const setting::Type<Bandwidth> type{read, setting::quantity<Bandwidth>("GB/s").write,
                                             schema::ref("quantity")};
  return type;
}

setting::Type<std::vector<int>> int_list(int low, int high) {
  const auto list = setting::one_or_list(setting::whole(low, high));
  return {list.read, list.write, schema::list_of(schema::ref("number"))};
}

Value pair_schema() { return schema::type("array").set("minItems", 2).set("maxItems", 2); }

Value describe_branches(const std::vector<PcieBranch>& branches) {
  return Value::list_of(branches, branch_settings().type().write);
}

std::span<const std::string_view> cluster_keys() { return cluster_settings().keys(); }
Value cluster_schema() { return schema::preset(cluster_presets(), cluster_settings().schema()); }
Value describe(const ClusterSpec& spec) { return cluster_settings().describe(spec); }

ClusterSpec load_cluster(const Value& spec) {
  ClusterSpec cluster = load_cluster_links(spec);
  if (!cluster.unknown_gpu.empty()) spec.fail(cluster.unknown_gpu);
  return cluster;
}

ClusterSpec load_cluster_links(const Value& spec) {
  ClusterSpec cluster;
  const Value map = resolve_cluster(spec, cluster);
  cluster.name = cluster.gpu.name;
  cluster = machine_settings().read_among(map, std::move(cluster));
  read_domain(map.at("scale_up"), cluster);
  const Value* listed = map.find_path("host.branches");
  cluster.branches = listed != nullptr ? listed_branches(*listed, cluster)
                                       : even_branches(map.at("host"), cluster);
  cluster.nodes = implied_nodes(cluster.scale_out);
  if (const Value* nodes = map.find("nodes")) {
    cluster.nodes = nodes->as_int(1, max_cluster_gpus / cluster.gpus_per_node);
  }
  const auto condition = condition_settings(cluster.nodes.value_or(max_cluster_gpus));
  cluster = condition.read_among(map, std::move(cluster));
  const auto of_nodes =
      std::ranges::stable_partition(cluster.faults, [](const Fault& fault) { return !fault.node; });
  if (cluster.failures.size() > max_failures)
    map.at("failures").fail(fmt::format("at most {} may be listed", max_failures));
  if (cluster.faults.size() - of_nodes.size() > max_link_faults) {
    map.fail(fmt::format("at most {} links may be dead or slow", max_link_faults));
  }
  return cluster;
}

}  // namespace rackcast
