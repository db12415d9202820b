// Lays out the scale-out network: fat trees, rails, dragonflies, tori and users' graphs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "topologies/fabric.hpp"

namespace rackcast {
namespace {

/// Equal switches of one tier, numbered in a row.
struct SwitchRow {
  int first = 0;
  int count = 0;
};

/// What each switch of a tier sends upwards.
struct Uplinks {
  int cables = 0;
  Bandwidth total;
};

Uplinks uplinks_for(int cables_down, Bandwidth total_down, double oversubscription) {
  return {static_cast<int>(std::ceil(cables_down / oversubscription)),
          total_down / oversubscription};
}

/// The fewest switches, at least `needed`, over which `cables` divide evenly.
int even_spread(int cables, int needed) {
  int count = std::min(needed, cables);
  while (cables % count != 0) ++count;
  return count;
}

class FabricBuilder {
 public:
  FabricBuilder(const ClusterSpec& spec, int nodes, Wiring& wiring)
      : spec_(spec), out_(spec.scale_out), nodes_(nodes), wiring_(wiring) {}

  void tree() {
    const int rails = out_.kind == ScaleOutKind::rail ? spec_.nics_per_node : 1;
    const int nics_each = spec_.nics_per_node / rails;
    const int per_leaf = nodes_per_leaf(nics_each);
    const SwitchRow leaves = add_row(DeviceKind::leaf, ceil_div(nodes_, per_leaf) * rails);
    for (int node = 0; node < nodes_; ++node) {
      for (int nic = 0; nic < spec_.nics_per_node; ++nic) {
        plug(node, nic, leaves.first + node / per_leaf * rails + nic % rails);
      }
    }
    const int down = std::min(per_leaf, nodes_) * nics_each;
    const Uplinks up = uplinks_for(down, spec_.nic_bandwidth * down, out_.oversubscription);
    const bool has_spines = leaves.count > 1 && out_.tiers != 1;
    const bool is_chosen = out_.nodes_per_leaf == 0;
    if (is_chosen && nodes_ * spec_.nics_per_node <= out_.switch_ports) {
      buy(leaves, 1);
      if (has_spines) add_spines(leaves, up, rails, false);
      return;
    }
    const int ports = down + (has_spines ? up.cables : 0);
    const int sharing = is_chosen ? std::clamp(out_.switch_ports / ports, 1, rails) : 1;
    buy(leaves, ceil_div(leaves.count, sharing) * switches_for(ports));
    if (has_spines) add_spines(leaves, up, rails, true);
  }

  /// Balanced as in Kim et al. (ISCA 2008): a router gives a quarter of its ports to nodes, half to
  /// its group and a quarter to other groups.
  void dragonfly() {
    const int per_router = out_.nodes_per_leaf > 0
                               ? out_.nodes_per_leaf
                               : std::max(1, out_.switch_ports / 4 / spec_.nics_per_node);
    const int needed = ceil_div(nodes_, per_router);
    const int per_group =
        std::min(needed, out_.leaves_per_pod > 0 ? out_.leaves_per_pod : out_.switch_ports / 4);
    const int groups = ceil_div(needed, per_group);
    const SwitchRow routers = add_row(DeviceKind::router, groups * per_group);
    buy(routers, routers.count);
    for (int node = 0; node < nodes_; ++node) plug_all(node, routers.first + node / per_router);

    const Bandwidth injection = node_bandwidth() * per_router;
    const int cables = groups > 1 ? std::max(1, per_group / (groups - 1)) : 0;
    const auto router = [&](int group, int slot) {
      return routers.first + group * per_group + slot % per_group;
    };
    for (int group = 0; group < groups; ++group) {
      for (int high = 1; high < per_group; ++high) {
        for (int low = 0; low < high; ++low) {
          join(router(group, low), router(group, high), injection * 2 / (per_group - 1));
        }
      }
      for (int other = 0; other < group; ++other) {
        const Bandwidth between = injection * per_group / (groups - 1) / out_.oversubscription;
        for (int cable = 0; cable < cables; ++cable) {
          join(router(group, other * cables + cable), router(other, (group - 1) * cables + cable),
               between / cables);
        }
      }
    }
  }

  void torus() {
    std::vector<int> shape = out_.shape;
    if (shape.empty()) {
      for (int left = nodes_, axes = 3; axes > 0; --axes) {
        shape.push_back(static_cast<int>(std::ceil(std::pow(left, 1.0 / axes) - 1e-9)));
        left = ceil_div(left, shape.back());
      }
    }
    int size = 1;
    for (const int length : shape) size *= length;
    if (size < nodes_) {
      throw InputError(out_.place,
                       fmt::format("the torus holds {} nodes and {} are needed; enlarge "
                                   "its shape or leave the shape out",
                                   size, nodes_));
    }
    const SwitchRow routers = add_row(DeviceKind::router, size);
    buy(routers, size);
    for (int node = 0; node < nodes_; ++node) plug_all(node, routers.first + node);

    const auto axes = std::ranges::count_if(shape, [](int length) { return length > 1; });
    int stride = 1;
    for (const int length : shape) {
      for (int at = 0; at < size && length > 1; ++at) {
        const bool wraps = at / stride % length == length - 1;
        const int next = wraps ? at - (length - 1) * stride : at + stride;
        const Bandwidth share = node_bandwidth() / (2.0 * static_cast<double>(axes));
        join(routers.first + at, routers.first + next,
             out_.bandwidth.value_or(share / out_.oversubscription));
      }
      stride *= length;
    }
  }

  void graph() {
    const SwitchRow row = add_row(DeviceKind::named_switch, static_cast<int>(out_.switches.size()));
    buy(row, row.count);
    std::vector<bool> attached(nodes_, false);
    for (int index = 0; index < row.count; ++index) {
      const GraphSwitch& listed = out_.switches[index];
      for (const int node : listed.nodes) {
        if (node >= nodes_) continue;
        attached[node] = true;
        if (listed.nics.empty()) plug_all(node, row.first + index);
        for (const int nic : listed.nics) plug(node, nic, row.first + index);
      }
      for (const auto& [node, nic] : listed.ports) {
        if (node >= nodes_) continue;
        attached[node] = true;
        plug(node, nic, row.first + index);
      }
    }
    if (const auto loose = std::find(attached.begin(), attached.end(), false);
        loose != attached.end()) {
      throw InputError(out_.place, fmt::format("node {} is under no switch; list it in a switch's "
                                               "nodes, or use fewer than {} nodes",
                                               loose - attached.begin(), nodes_));
    }
    for (const GraphLink& link : out_.links) {
      const Bandwidth by_width = node_bandwidth() * link.width / out_.oversubscription;
      wiring_.connect(row.first + link.from, row.first + link.to, link.bandwidth.value_or(by_width),
                      Tier::fabric, link.latency.value_or(out_.latency));
    }
  }

 private:
  Bandwidth node_bandwidth() const { return spec_.nic_bandwidth * spec_.nics_per_node; }
  int switches_for(std::int64_t ports) const {
    return static_cast<int>(ceil_div<std::int64_t>(ports, out_.switch_ports));
  }
  /// Adaptive routing loads a tier's switches equally, so one device can stand for them all.
  bool pooled() const {
    return out_.routing == PathChoice::adaptive &&
           std::ranges::all_of(spec_.faults, [](const Fault& f) { return f.node.has_value(); });
  }

  SwitchRow add_row(DeviceKind kind, int count) {
    const int first = static_cast<int>(wiring_.devices.size());
    for (int index = 0; index < count; ++index) wiring_.add(kind, -1, index);
    return {first, count};
  }

  /// Spreads the row's devices over so many more switches.
  void buy(SwitchRow row, int switches) {
    const auto edge = [&](int index) {
      return static_cast<int>(std::int64_t{index} * switches / row.count);
    };
    for (int index = 0; index < row.count; ++index) {
      Device& device = wiring_.devices[row.first + index];
      device.first_switch = wiring_.switches + edge(index);
      device.switches = std::max(1, edge(index + 1) - edge(index));
    }
    wiring_.switches += switches;
  }

  void plug(int node, int nic, int to) {
    const int device = nodes_ * spec_.gpus_per_node + node * spec_.nics_per_node + nic;
    wiring_.devices[device].port =
        wiring_.connect(device, to, spec_.nic_bandwidth, Tier::nic, out_.latency);
  }

  void plug_all(int node, int to) {
    for (int nic = 0; nic < spec_.nics_per_node; ++nic) plug(node, nic, to);
  }

  void join(int from, int to, Bandwidth capacity) {
    wiring_.connect(from, to, capacity, Tier::fabric, out_.latency);
  }

  void fan_out(int from, SwitchRow above, Uplinks uplinks) {
    const int cables = pooled() ? 1 : uplinks.cables;
    for (int cable = 0; cable < cables; ++cable) {
      join(from, above.first + cable % above.count, uplinks.total / cables);
    }
  }

  /// Half of a leaf's ports face the nodes, and a domain stays under one leaf where it fits.
  int nodes_per_leaf(int nics_per_leaf_and_node) const {
    if (out_.nodes_per_leaf > 0) return out_.nodes_per_leaf;
    if (out_.tiers == 1) return nodes_;
    const int fitting = std::max(1, out_.switch_ports / 2 / nics_per_leaf_and_node);
    const int domain = std::max(1, spec_.gpus_per_domain / spec_.gpus_per_node);
    return fitting >= domain ? fitting / domain * domain : fitting;
  }

  /// Spines that are not `bought` stand for the inside of the one switch that holds every leaf.
  void add_spines(SwitchRow leaves, Uplinks uplinks, int rails, bool bought) {
    int per_pod = out_.leaves_per_pod;
    if (per_pod == 0) {
      const bool three_tiers = out_.tiers == 3 || leaves.count > out_.switch_ports;
      per_pod = three_tiers ? round_up(out_.switch_ports / 2, rails) : leaves.count;
    }
    if (out_.tiers == 2) per_pod = leaves.count;
    per_pod = std::min(per_pod, leaves.count);
    const int pods = ceil_div(leaves.count, per_pod);

    const std::int64_t cables_in = std::int64_t{per_pod} * uplinks.cables;
    const auto cables_out = static_cast<std::int64_t>(
        pods > 1 ? std::ceil(static_cast<double>(cables_in) / out_.core_oversubscription) : 0);
    const int needed = switches_for(cables_in + cables_out);

    const int per_row = pooled() ? 1 : even_spread(uplinks.cables, needed);
    const SwitchRow spines = add_row(DeviceKind::spine, pods * per_row);
    if (bought) buy(spines, pods * needed);
    for (int leaf = 0; leaf < leaves.count; ++leaf) {
      fan_out(leaves.first + leaf, {spines.first + leaf / per_pod * per_row, per_row}, uplinks);
    }
    if (pods == 1) return;

    // The spines at one position in each pod share a plane of core switches.
    const Uplinks up = uplinks_for(static_cast<int>(cables_in / per_row),
                                   uplinks.total * per_pod / per_row, out_.core_oversubscription);
    const int per_plane =
        pooled() ? 1 : even_spread(up.cables, switches_for(std::int64_t{pods} * up.cables));
    const SwitchRow cores = add_row(DeviceKind::core, per_row * per_plane);
    if (bought) buy(cores, switches_for(pods * cables_out));
    for (int spine = 0; spine < spines.count; ++spine) {
      fan_out(spines.first + spine, {cores.first + spine % per_row * per_plane, per_plane}, up);
    }
  }

  const ClusterSpec& spec_;
  const ScaleOut& out_;
  int nodes_;
  Wiring& wiring_;
};

}  // namespace

void wire_fabric(const ClusterSpec& spec, int nodes, Wiring& wiring) {
  if (spec.nics_per_node == 0) return;
  FabricBuilder builder(spec, nodes, wiring);
  if (spec.scale_out.kind == ScaleOutKind::dragonfly) return builder.dragonfly();
  if (spec.scale_out.kind == ScaleOutKind::torus) return builder.torus();
  if (spec.scale_out.kind == ScaleOutKind::graph) return builder.graph();
  builder.tree();
}

}  // namespace rackcast
