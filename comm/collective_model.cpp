// NCCL's algorithms and protocols, and the engines' own all-reduce.
#include <algorithm>
#include <cmath>

#include "comm/cost_model.hpp"

namespace rackcast {
namespace {

/// An island's links are as full as they get with this many GPUs.
constexpr int saturating_gpus = 8;
/// Up to here, measured all-reduces run at a ring's rate even where the switch could reduce.
constexpr int largest_ring_only_island = 4;

struct Protocol {
  std::string_view ring_name;
  std::string_view tree_name;
  double base_us, hop_us, efficiency, net_hop_us, net_efficiency, proxy_step_us;
  bool pipelined = true;
};

std::vector<Protocol> protocols(const Tuning& t, const GroupShape& shape) {
  std::vector<Protocol> allowed{
      {"ring LL", "tree LL", t.ll_base_us, t.ll_hop_us, t.ll_share * t.simple_efficiency,
       t.ll_net_hop_us, t.ll_net_share * t.simple_net_efficiency, t.ll_proxy_step_us, false},
      {"ring Simple", "tree Simple", t.simple_base_us, t.simple_hop_us, t.simple_efficiency,
       t.simple_net_hop_us, t.simple_net_efficiency, t.proxy_step_us}};
  if (shape.all_linked) {  // LL128 relies on NVLink's 128-byte stores.
    allowed.push_back({"ring LL128", "tree LL128", t.ll128_base_us, t.ll128_hop_us,
                       t.ll128_share * t.simple_efficiency, t.ll128_net_hop_us,
                       t.ll128_net_share * t.simple_net_efficiency, t.proxy_step_us});
  }
  return allowed;
}

CostLine line(std::string_view name, double latency_us, const Pattern& pattern, double volume,
              const ByTier& efficiency) {
  const double slope = volume * pattern.seconds_per_unit(efficiency);
  return {name, latency_us * 1e-6, slope, slope, &pattern, volume};
}

class CollectiveModel final : public CostModel {
 public:
  CollectiveModel(Collective kind, const GroupSet& groups, std::string_view owner)
      : CostModel(owner, name_of(kind), groups.shape()), kind_(kind) {
    if (kind == Collective::all_to_all || kind == Collective::send_receive) {
      direct_ = kind == Collective::all_to_all ? groups.all_pairs() : groups.shift();
      return;
    }
    ring_ = groups.ring();
    if (kind == Collective::all_reduce && shape.islands > 1) tree_ = groups.tree();
    if (groups.cluster().spec().scale_up.reduction && shape.all_linked &&
        shape.per_island > largest_ring_only_island &&
        (kind == Collective::all_reduce || shape.islands == 1)) {
      nvls_ = groups.switch_reduction();
    }
    if (has_own_all_reduce(library)) direct_ = groups.all_pairs();
  }

  std::vector<CostLine> lines(const Tuning& tuning) const override {
    if (kind_ == Collective::all_to_all || kind_ == Collective::send_receive)
      return {direct(tuning)};
    std::vector<CostLine> found;
    for (const Protocol& protocol : protocols(tuning, shape)) {
      found.push_back(ring(tuning, protocol));
      if (!tree_.loads.empty()) found.push_back(tree(tuning, protocol));
    }
    if (!nvls_.loads.empty()) found.push_back(nvls(tuning));
    if (kind_ != Collective::all_reduce && shape.per_island == 1) found.push_back(pat(tuning));
    if (direct_.loads.empty()) return found;
    // The engine's own kernels.
    const double peers_us = tuning.shot_peer_us * (shape.ranks - 1);
    found.push_back(line("one-shot", tuning.links.delayed(tuning.one_shot_us + peers_us, 1, 0),
                         direct_, shape.ranks,
                         efficiencies(tuning, tuning.one_shot_efficiency, 1)));
    found.push_back(line("two-shot", tuning.links.delayed(tuning.two_shot_us + 2 * peers_us, 2, 0),
                         direct_, 2, efficiencies(tuning, tuning.two_shot_efficiency, 1)));
    return found;
  }

 private:
  ByTier efficiencies(const Tuning& tuning, double local, double net) const {
    return tier_efficiencies(tuning, shape, local, net);
  }
  double tree_depth() const { return std::log2(shape.islands); }
  double depth_share(const Tuning& t) const { return shape.islands > 2 ? t.deep_tree_share : 1; }

  CostLine direct(const Tuning& t) const {
    const bool to_all = kind_ == Collective::all_to_all;
    double latency = t.direct_base_us + t.direct_peer_us * (to_all ? shape.per_island - 1 : 1);
    if (shape.islands > 1) {
      const int remote_peers = to_all ? shape.ranks - shape.per_island : 1;
      latency += t.direct_net_us + in_us(direct_.latency) + t.direct_net_peer_us * remote_peers;
      if (to_all) latency += t.links.net_peer_us * remote_peers;
    }
    return line("direct", t.links.delayed(latency, shape.islands == 1, shape.islands > 1), direct_,
                1, efficiencies(t, t.direct_efficiency, t.direct_net_efficiency));
  }

  CostLine ring(const Tuning& t, const Protocol& protocol) const {
    const double laps = kind_ == Collective::all_reduce ? 2 : 1;
    const double hop_us = protocol.hop_us + (shape.islands > 1 ? protocol.proxy_step_us : 0);
    const int hops = shape.ranks - shape.islands - shape.saved_hops;
    const double lap_us =
        hops * hop_us + (shape.islands - 1) * (protocol.net_hop_us + in_us(ring_.latency));
    // Every step of a ring that leaves its island sends over the network, and waits for that.
    const double latency = t.links.delayed(protocol.base_us + laps * lap_us, laps * hops,
                                           shape.islands > 1 ? laps * (shape.ranks - 1) : 0);
    return line(protocol.ring_name, latency, ring_, laps,
                efficiencies(t, protocol.efficiency, protocol.net_efficiency));
  }

  CostLine tree(const Tuning& t, const Protocol& protocol) const {
    const double net_hop = protocol.net_hop_us * t.tree_hop_factor + in_us(tree_.latency);
    // A chain's hops are pipelined, so each costs no more than under LL.
    const double one_way = (shape.per_island - 1) * t.ll_hop_us + tree_depth() * net_hop;
    const double latency = t.links.delayed(protocol.base_us + 2 * one_way,
                                           2 * (shape.per_island - 1), 2 * tree_depth());
    CostLine cost = line(protocol.tree_name, latency, tree_, 1,
                         efficiencies(t, protocol.efficiency * t.tree_share * depth_share(t),
                                      protocol.net_efficiency * t.tree_share));
    // LL's messages are too short to pipeline, so each level sends them in turn. The pattern's
    // loads already count two levels.
    if (!protocol.pipelined) cost.slope *= std::max(1.0, tree_depth() / 2);
    return cost;
  }

  CostLine nvls(const Tuning& t) const {
    ByTier efficiency = efficiencies(t, t.nvls_efficiency, t.simple_net_efficiency);
    // The switch sets the rate, however many GPUs hang from it.
    constexpr auto tier = static_cast<std::size_t>(Tier::scale_up);
    double& in_switch = efficiency[tier] = t.nvls_efficiency * t.links.rates[tier];
    if (shape.islands == 1)
      return line("NVLS", t.links.delayed(t.nvls_us, 2, 0), nvls_, 1, efficiency);
    in_switch *= t.nvls_tree_share * depth_share(t);
    const double latency =
        t.nvls_us + 2 * tree_depth() * (t.nvls_net_hop_us + in_us(nvls_.latency));
    return line("NVLS tree", t.links.delayed(latency, 2, 2 * tree_depth()), nvls_, 1, efficiency);
  }

  /// Parallel aggregated trees send a ring's bytes in a logarithmic number of steps.
  CostLine pat(const Tuning& t) const {
    constexpr double bandwidth_over_ring = 0.75;  // NCCL's own figure.
    const double latency =
        t.simple_base_us + tree_depth() * (t.simple_net_hop_us + in_us(ring_.latency));
    return line(
        "PAT", t.links.delayed(latency, 0, tree_depth()), ring_, 1,
        efficiencies(t, t.simple_efficiency, t.simple_net_efficiency * bandwidth_over_ring));
  }

  Collective kind_;
  Pattern ring_, tree_, nvls_, direct_;  ///< Those that the kind cannot use are empty.
};

/// The engines' kernels map their peers' memory: any two GPUs of a node, or more where all have
/// scale-up links.
bool runs_own_all_reduce(Collective kind, const GroupSet& groups, std::string_view engine) {
  const GroupShape& shape = groups.shape();
  return kind == Collective::all_reduce && shape.islands == 1 &&
         groups.cluster().spec().gpu.architecture != "cpu" &&
         groups.cluster().spec().scale_up.kind != ScaleUpKind::torus &&
         (shape.all_linked || shape.ranks == 2) &&
         (shape.nodes == 1 || own_all_reduce_spans_nodes(engine));
}

}  // namespace

const CostLine& cheapest(std::span<const CostLine> lines, double units) {
  return *std::ranges::min_element(lines, {}, [&](const CostLine& each) { return each.at(units); });
}

ByTier tier_efficiencies(const Tuning& tuning, const GroupShape& shape, double local, double net) {
  const double doublings = std::log2(std::clamp(shape.per_island, 2, saturating_gpus) / 2.0);
  const double inside = std::min(1.0, local * std::pow(tuning.doubling_factor, doublings));
  // Where scale-up links join the GPUs, PCIe only leads to the NICs.
  const double pcie = shape.all_linked && shape.islands > 1 ? net : inside * tuning.pcie_efficiency;
  ByTier efficiency{inside, pcie, pcie * tuning.socket_efficiency, net, net};
  for (std::size_t tier = 0; tier < tier_count; ++tier)
    efficiency[tier] = std::min(1.0, efficiency[tier] * tuning.links.rates[tier]);
  return efficiency;
}

std::unique_ptr<CostModel> model_operation(const Operation& operation, const GroupSet& groups) {
  if (!operation.collective && !operation.is_grouped_sends())
    return model_exchange(operation.exchange, groups);
  const Collective kind = operation.collective.value_or(Collective::all_to_all);
  std::string_view library = operation.library;
  if (has_own_all_reduce(library) && !runs_own_all_reduce(kind, groups, library)) library = "nccl";
  return std::make_unique<CollectiveModel>(kind, groups, library);
}

}  // namespace rackcast
