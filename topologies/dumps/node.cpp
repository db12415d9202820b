// A dumped node as a cluster's settings.
#include <fmt/core.h>

#include <algorithm>

#include "topologies/cluster_settings.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast {
namespace {

/// No GPU has more NVLinks, so pairs that together show more go through a switch.
constexpr int most_nvlinks = 18;

Value describe_scale_up(const DumpedNode& node, const Accelerator& gpu) {
  Value map = Value::map({{"kind", name_of(*node.kind)}});
  if (node.kind == ScaleUpKind::pcie) {
    const Value server = usual_server(gpu).value_or(cluster_defaults());
    return map.set("bandwidth", node.pcie_bandwidth ? link_rate().write(*node.pcie_bandwidth)
                                                    : server.at("host").at("bandwidth"));
  }
  const Value& facts = dump_facts();
  const Value& rates = facts.at(node.xgmi ? "xgmi" : "nvlink");
  const Value* rate = rates.find(gpu.architecture);
  const Bandwidth each = (rate != nullptr ? *rate : rates.at("other")).as_bandwidth();
  map.set("bandwidth", link_rate().write(each * node.links));
  if (node.domain < node.gpus && node.kind != ScaleUpKind::pairs) map.set("domain", node.domain);
  const bool reducing = std::ranges::any_of(facts.at("reducing").items(), [&](const Value& name) {
    return name.as_text() == gpu.architecture;
  });
  if (node.kind == ScaleUpKind::switched && reducing) map.set("reduction", true);
  return map;
}

/// A server's other NICs serve storage and management, and are no rails. Sockets that are then left
/// without a device go too: they are memory nodes of their own.
void keep_gpu_nics(DumpedNode& node) {
  std::set<int> nics;
  for (const PcieBranch& branch : node.branches) {
    if (branch.gpus.empty()) continue;
    const std::vector<int> nearest = nearest_nics(node.branches, branch);
    nics.insert(nearest.begin(), nearest.end());
  }
  std::set<int> sockets;
  for (PcieBranch& branch : node.branches) {
    std::erase_if(branch.nics, [&](int nic) { return !nics.contains(nic); });
    for (int& nic : branch.nics)
      nic = static_cast<int>(std::distance(nics.begin(), nics.find(nic)));
  }
  std::erase_if(node.branches,
                [](const PcieBranch& b) { return b.gpus.empty() && b.nics.empty(); });
  for (const PcieBranch& branch : node.branches) sockets.insert(branch.socket);
  for (PcieBranch& branch : node.branches)
    branch.socket = static_cast<int>(std::distance(sockets.begin(), sockets.find(branch.socket)));
  node.nics = static_cast<int>(nics.size());
}

}  // namespace

Value describe_node(DumpedNode node, const Accelerator& gpu) {
  Value map = Value::map({{"gpus_per_node", node.gpus}});
  if (node.kind) map.set("scale_up", describe_scale_up(node, gpu));
  if (node.nics) {
    keep_gpu_nics(node);
    map.set_path("nics.per_node", *node.nics);
    map.set_path("host.branches", describe_branches(node.branches));
  }
  if (node.nic_bandwidth) map.set_path("nics.bandwidth", link_rate().write(*node.nic_bandwidth));
  if (node.pcie_bandwidth) map.set_path("host.bandwidth", link_rate().write(*node.pcie_bandwidth));
  return map;
}

void classify_links(const std::vector<std::vector<int>>& between, const Dump& dump,
                    DumpedNode& node) {
  // A domain is the run of GPUs that the first one reaches; every other run must look the same.
  int domain = 1;
  while (domain < node.gpus && between[0][domain] > 0) ++domain;
  bool regular = node.gpus % domain == 0;
  int fewest = most_nvlinks;
  for (int a = 0; a < node.gpus; ++a) {
    for (int b = 0; b < a; ++b) {
      regular = regular && (between[a][b] > 0) == (a / domain == b / domain);
      if (between[a][b] > 0) fewest = std::min(fewest, between[a][b]);
    }
  }
  if (!regular) {
    dump.notes.push_back(
        fmt::format("{}: the links do not form equal groups of adjacent GPUs, so they "
                    "are left out and times are those of PCIe; set scale_up to use them",
                    dump.path));
  }
  if (!regular || domain == 1) {
    node.kind = ScaleUpKind::pcie;
    return;
  }
  node.domain = domain;
  // xGMI has no switch, however many links a GPU shows.
  const bool switched = !node.xgmi && fewest * (domain - 1) > most_nvlinks;
  node.links = switched ? fewest : fewest * (domain - 1);
  node.kind = switched ? ScaleUpKind::switched : ScaleUpKind::mesh;
  if (domain == 2) node.kind = ScaleUpKind::pairs;
}

}  // namespace rackcast
