// A cluster's `scale_out` map, read and written.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.hpp"
#include "topologies/cluster_settings.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 5> scale_out_names{"fat_tree", "rail", "dragonfly", "torus",
                                                          "graph"};

setting::Type<Duration> link_latency() { return setting::quantity<Duration>("us", 0, 1); }

Settings<GraphSwitch> switch_settings(int last_nic) {
  using namespace setting;
  using Port = std::pair<int, int>;
  const auto read_port = [=](const Value& pair) {
    const std::vector<Value>& both = pair.items();
    if (both.size() != 2) pair.fail("give a node and its NIC, as in [12, 0]");
    return Port{both[0].as_int(0, max_cluster_gpus), both[1].as_int(0, last_nic)};
  };
  const auto describe_port = [](Port pair) { return Value::list({pair.first, pair.second}); };
  const Type<Port> port{read_port, describe_port, pair_schema()};
  const Type<std::string> name{text().read, text().write,
                               schema::type(Value::list({"string", "number"}))};
  return {
      {"name", &GraphSwitch::name, name, "Unique", required},
      {"nodes", &GraphSwitch::nodes, int_list(0, max_cluster_gpus), "Nodes attached", omit_default},
      {"nics", &GraphSwitch::nics, int_list(0, last_nic), "Which of their NICs", omit_default},
      {"ports", &GraphSwitch::ports, list_of(port), "Single NICs attached, each as [node, NIC]",
       omit_default}};
}

const Settings<GraphLink>& link_settings() {
  static const Settings<GraphLink> table{
      {"between", pair_schema(), "Two switches"},
      {"bandwidth", &GraphLink::bandwidth, link_rate(), "One way"},
      // A width takes the place of a bandwidth.
      {"width", schema::ref("number"), "Bandwidth in NICs",
       [](const Value& width, GraphLink& link) {
         link = {.width = width.as_number(1e-3, max_cluster_gpus)};
       },
       [](const GraphLink& link) { return link.bandwidth ? Value() : Value(link.width); }},
      {"latency", &GraphLink::latency, link_latency(), "Of this link"}};
  return table;
}

Value describe_switches(const ScaleOut& out) {
  if (out.kind != ScaleOutKind::graph) return {};
  return Value::list_of(out.switches, switch_settings(0).type().write);
}

Value describe_links(const ScaleOut& out) {
  if (out.kind != ScaleOutKind::graph) return {};
  return Value::list_of(out.links, [&](const GraphLink& link) {
    Value map = Value::map(
        {{"between", Value::list({out.switches[link.from].name, out.switches[link.to].name})}});
    map.merge(link_settings().describe(link));
    return map;
  });
}

const Settings<ScaleOut>& scale_out_settings() {
  using namespace setting;
  using Out = ScaleOut;
  static const auto count = whole(1, max_cluster_gpus);
  static const auto ratio = number(1, 1e4);
  static const Settings<Out> table{
      {"kind", &Out::kind, choice<ScaleOutKind>(scale_out_names), "The network's shape", required},
      {"routing", &Out::routing, choice<PathChoice>({"adaptive", "ecmp"}),
       "How flows choose among paths", required},
      {"pxn", &Out::pxn, flag(), "Traffic may change rails over the scale-up links", required},
      {"latency", &Out::latency, link_latency(), "Of a link", required},
      {"switch_ports", &Out::switch_ports, whole(4, 1 << 16), "Ports of a switch", required},
      {"oversubscription", &Out::oversubscription, ratio, "Of the leaves' uplinks"},
      {"nodes_per_leaf", &Out::nodes_per_leaf, count, "Nodes under a leaf switch", omit_default},
      {"leaves_per_pod", &Out::leaves_per_pod, count, "Leaf switches in a pod", omit_default},
      {"tiers", &Out::tiers, whole(1, 3), "Tiers of switches", omit_default},
      {"core_oversubscription", &Out::core_oversubscription, ratio, "Of the pods' uplinks",
       omit_default},
      {"shape", &Out::shape, int_list(1, max_cluster_gpus), "A torus's nodes along each axis",
       omit_default},
      {"bandwidth", &Out::bandwidth, link_rate(), "Of a torus's link"},
      {"switches", schema::list_of(switch_settings(0).schema()), "A graph's switches", nullptr,
       describe_switches},
      {"links", schema::list_of(link_settings().schema()), "A graph's links", nullptr,
       describe_links}};
  return table;
}

void read_graph(const Value& map, int nics_per_node, ScaleOut& out) {
  const Settings<GraphSwitch> switch_keys = switch_settings(nics_per_node - 1);
  std::map<std::string, int, std::less<>> numbers;
  std::set<std::pair<int, int>> plugged;
  for (const Value& item : map.at("switches").items()) {
    const GraphSwitch& added = out.switches.emplace_back(switch_keys.read(item));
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
    for (const auto& [node, nic] : added.ports) plug(node, nic);
  }
  const auto number_of = [&](const Value& end) {
    const std::string name = end.as_text();
    if (const auto found = numbers.find(name); found != numbers.end()) return found->second;
    std::vector<std::string_view> names(out.switches.size());
    std::ranges::transform(out.switches, names.begin(), &GraphSwitch::name);
    end.fail(fmt::format("unknown switch '{}'; {}", name, suggest(name, names)));
  };
  if (map.find("links") == nullptr) return;
  for (const Value& item : map.at("links").items()) {
    GraphLink& link = out.links.emplace_back(link_settings().read(item));
    const std::vector<Value>& ends = item.at("between").items();
    if (ends.size() != 2 || ends[0].as_text() == ends[1].as_text()) {
      item.at("between").fail("name two different switches, as in [leaf0, spine]");
    }
    link.from = number_of(ends[0]);
    link.to = number_of(ends[1]);
    if (!link.bandwidth && item.find("width") == nullptr) item.fail("missing key 'bandwidth'");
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

void read_scale_out(const Value& map, ClusterSpec& spec) {
  ScaleOut& out = spec.scale_out = scale_out_settings().read(map, {.place = map.place()});
  for (const auto& [key, value] : map.entries()) {
    if (!value.is_null() && !key_applies(key, out.kind)) {
      value.fail(fmt::format("means nothing to a {} network; leave it out or change the kind",
                             name_of(out.kind)));
    }
  }
  double size = 1;
  for (const int length : out.shape) size *= length;
  if (size > max_cluster_gpus || out.shape.size() > 6) {
    map.at("shape").fail(fmt::format("a torus has at most 6 axes and {} nodes",  //
                                     with_commas(max_cluster_gpus)));
  }
  if (out.kind == ScaleOutKind::graph) read_graph(map, spec.nics_per_node, out);
}

}  // namespace

std::string_view name_of(ScaleOutKind kind) {
  return scale_out_names.at(static_cast<std::size_t>(kind));
}

Setting<ClusterSpec> scale_out_setting() {
  const Value file = schema::described(schema::type("string"), "A dump of the network");
  return {"scale_out",
          schema::any_of({file, scale_out_settings().schema()}),
          "The network between nodes",
          read_scale_out,
          [](const ClusterSpec& spec) { return scale_out_settings().describe(spec.scale_out); },
          setting::required};
}

}  // namespace rackcast
