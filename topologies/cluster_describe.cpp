// Writes a ClusterSpec back as the map that the loader reads.
#include "base/text.hpp"
#include "topologies/cluster_source.hpp"
#include "topologies/cluster_spec.hpp"

namespace rackcast {
namespace {

constexpr int exact_digits = 15;

Value latency_text(Duration latency) { return number_text(in_us(latency), exact_digits) + " us"; }

Value describe_graph_link(const GraphLink& link, const ScaleOut& out) {
  Value map = Value::map(
      {{"between", Value::list({out.switches[link.from].name, out.switches[link.to].name})}});
  if (link.bandwidth) {
    map.set("bandwidth", bandwidth_value(*link.bandwidth));
  } else {
    map.set("width", link.width);
  }
  if (link.latency) map.set("latency", latency_text(*link.latency));
  return map;
}

Value describe_scale_out(const ScaleOut& out) {
  Value map = Value::map({{"kind", name_of(out.kind)},
                          {"routing", out.routing == PathChoice::ecmp ? "ecmp" : "adaptive"},
                          {"pxn", out.pxn},
                          {"latency", latency_text(out.latency)},
                          {"switch_ports", out.switch_ports},
                          {"oversubscription", out.oversubscription}});
  if (out.nodes_per_leaf > 0) map.set("nodes_per_leaf", out.nodes_per_leaf);
  if (out.leaves_per_pod > 0) map.set("leaves_per_pod", out.leaves_per_pod);
  if (out.tiers > 0) map.set("tiers", out.tiers);
  if (out.core_oversubscription != 1) map.set("core_oversubscription", out.core_oversubscription);
  if (!out.shape.empty()) map.set("shape", number_list(out.shape));
  if (out.bandwidth) map.set("bandwidth", bandwidth_value(*out.bandwidth));
  if (out.kind != ScaleOutKind::graph) return map;

  Value switches = Value::list();
  for (const GraphSwitch& listed : out.switches) {
    Value item = Value::map({{"name", listed.name}});
    if (!listed.nodes.empty()) item.set("nodes", number_list(listed.nodes));
    if (!listed.nics.empty()) item.set("nics", number_list(listed.nics));
    Value ports;
    for (const auto& [node, nic] : listed.ports) ports.push(Value::list({node, nic}));
    if (!ports.is_null()) item.set("ports", std::move(ports));
    switches.push(std::move(item));
  }
  Value links = Value::list();
  for (const GraphLink& link : out.links) links.push(describe_graph_link(link, out));
  return map.set("switches", std::move(switches)).set("links", std::move(links));
}

void describe_faults(const std::vector<Fault>& faults, Value& map) {
  Value dead_nodes;
  Value slow_nodes;
  Value dead_links;
  Value slow_links;
  for (const Fault& fault : faults) {
    const Value ends = Value::list({fault.from, fault.to});
    if (fault.factor == 0) {
      (fault.node ? dead_nodes : dead_links).push(fault.node ? Value(*fault.node) : ends);
    } else if (fault.node) {
      slow_nodes.push(Value::map({{"node", *fault.node}, {"factor", fault.factor}}));
    } else {
      slow_links.push(Value::map({{"between", ends}, {"factor", fault.factor}}));
    }
  }
  if (!dead_nodes.is_null()) map.set("dead_nodes", dead_nodes);
  if (!slow_nodes.is_null()) map.set("slow_nodes", slow_nodes);
  if (!dead_links.is_null()) map.set("dead_links", dead_links);
  if (!slow_links.is_null()) map.set("slow_links", slow_links);
}

}  // namespace

Value bandwidth_value(Bandwidth rate) {
  return number_text(rate / gigabytes_per_second(1), exact_digits) + " GB/s";
}

Value number_list(std::span<const int> numbers) {
  return Value::list({numbers.begin(), numbers.end()});
}

Value describe_branches(const std::vector<PcieBranch>& branches) {
  Value list = Value::list();
  for (const PcieBranch& branch : branches) {
    list.push(Value::map({{"socket", branch.socket},
                          {"switch", branch.switched},
                          {"gpus", number_list(branch.gpus)},
                          {"nics", number_list(branch.nics)}}));
  }
  return list;
}

Value describe(const ClusterSpec& spec) {
  Value map = Value::map();
  if (!spec.preset.empty()) map.set("preset", spec.preset);
  map.set("name", spec.name).set("gpu", describe(spec.gpu));
  if (spec.nodes) map.set("nodes", *spec.nodes);
  map.set("gpus_per_node", spec.gpus_per_node);
  map.set("scale_up", Value::map({{"kind", name_of(spec.scale_up.kind)},
                                  {"bandwidth", bandwidth_value(spec.scale_up.bandwidth)},
                                  {"domain", spec.gpus_per_domain},
                                  {"reduction", spec.scale_up.reduction}}));
  map.set("host", Value::map({{"bandwidth", bandwidth_value(spec.host_bandwidth)},
                              {"socket_bandwidth", bandwidth_value(spec.socket_bandwidth)},
                              {"branches", describe_branches(spec.branches)}}));
  map.set("nics", Value::map({{"per_node", spec.nics_per_node},
                              {"bandwidth", bandwidth_value(spec.nic_bandwidth)}}));
  map.set("scale_out", describe_scale_out(spec.scale_out));
  describe_faults(spec.faults, map);
  if (!spec.discovered.is_null()) map.set("discovered", spec.discovered);
  return map;
}

}  // namespace rackcast
