// The physical parameters of a communication library: latencies and efficiencies.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "base/value.hpp"
#include "topologies/cluster.hpp"

namespace rackcast {

/// How one site's links differ from those that the libraries' parameters were fitted on.
struct LinkChange {
  std::array<double, tier_count> rates{1, 1, 1, 1, 1};
  double local_delay_us = 0;  ///< For each hop inside an island.
  double net_delay_us = 0;
  double net_peer_us = 0;  ///< For each remote peer of an all-to-all, whose sends start in turn.

  /// A latency with so many hops in it. Quicker links still leave the software's share.
  double delayed(double latency_us, double local_hops, double net_hops) const {
    return std::max(latency_us / 4,
                    latency_us + local_hops * local_delay_us + net_hops * net_delay_us);
  }
  bool operator==(const LinkChange&) const = default;
};

/// comm/presets/priors.yaml explains each field and gives its value before any fit.
struct Tuning {
  // Collectives inside an island.
  double ll_base_us = 0, ll_hop_us = 0, ll_share = 0;
  double ll128_base_us = 0, ll128_hop_us = 0, ll128_share = 0;
  double simple_base_us = 0, simple_hop_us = 0, simple_efficiency = 0;
  double nvls_us = 0, nvls_efficiency = 0;
  double direct_base_us = 0, direct_peer_us = 0, direct_efficiency = 0;
  double pcie_efficiency = 0, socket_efficiency = 0, doubling_factor = 0;
  // Collectives between islands.
  double ll_net_hop_us = 0, ll_net_share = 0;
  double ll128_net_hop_us = 0, ll128_net_share = 0;
  double simple_net_hop_us = 0, simple_net_efficiency = 0;
  double ll_proxy_step_us = 0, proxy_step_us = 0;
  double tree_hop_factor = 0, tree_share = 0, deep_tree_share = 0;
  double nvls_net_hop_us = 0, nvls_tree_share = 0;
  double direct_net_us = 0, direct_net_peer_us = 0, direct_net_efficiency = 0;
  // An engine's own all-reduce.
  double one_shot_us = 0, one_shot_efficiency = 0;
  double two_shot_us = 0, two_shot_efficiency = 0, shot_peer_us = 0;
  // Expert exchange inside an island.
  double launch_us = 0, expert_ns = 0, first_copy_us = 0, first_token_gb_s = 0;
  double link_efficiency = 0, copy_ns = 0, copy_gb_s = 0;
  double token_ns = 0, token_gb_s = 0, block_ns = 0;
  // Expert exchange between islands.
  double net_us = 0, net_doubling_us = 0, net_efficiency = 0, net_doubling_factor = 0;
  // Not the library's.
  LinkChange links;
};

/// What a fit moves together.
enum class KnobSet : std::uint8_t { collective, collective_net, engine, exchange, exchange_net };

struct Knob {
  std::string_view name;
  double Tuning::*field;
  std::optional<KnobSet> set;  ///< None where no fit moves it.

  bool is_fraction() const { return name.ends_with("efficiency") || name.ends_with("share"); }
};

std::span<const Knob> knobs();

/// For a collective library ("nccl", "vllm") or an exchange kernel ("deepep_dispatch").
const Tuning& prior_tuning(std::string_view library);
/// Whether the library is an engine with an all-reduce of its own.
bool has_own_all_reduce(std::string_view library);
/// Whether that all-reduce also serves a domain that spans nodes.
bool own_all_reduce_spans_nodes(std::string_view library);

/// Lays the values in `map` over `tuning`.
Tuning read_tuning(const Value& map, Tuning tuning);
/// The values that differ from `prior`.
Value describe_tuning(const Tuning& tuning, const Tuning& prior);

}  // namespace rackcast
