#include "comm/tuning.hpp"

#include <array>
#include <map>

#include "base/document.hpp"
#include "base/presets.hpp"

namespace rackcast {

EmbeddedFolder comm_priors();

namespace {

constexpr std::array knob_table{
    Knob{"ll_base_us", &Tuning::ll_base_us, KnobSet::collective},
    Knob{"ll_hop_us", &Tuning::ll_hop_us, KnobSet::collective},
    Knob{"ll_share", &Tuning::ll_share, KnobSet::collective},
    Knob{"ll128_base_us", &Tuning::ll128_base_us, KnobSet::collective},
    Knob{"ll128_hop_us", &Tuning::ll128_hop_us, KnobSet::collective},
    Knob{"ll128_share", &Tuning::ll128_share, KnobSet::collective},
    Knob{"simple_base_us", &Tuning::simple_base_us, KnobSet::collective},
    Knob{"simple_hop_us", &Tuning::simple_hop_us, KnobSet::collective},
    Knob{"simple_efficiency", &Tuning::simple_efficiency, KnobSet::collective},
    Knob{"nvls_us", &Tuning::nvls_us, KnobSet::collective},
    Knob{"nvls_efficiency", &Tuning::nvls_efficiency, KnobSet::collective},
    Knob{"direct_base_us", &Tuning::direct_base_us, KnobSet::collective},
    Knob{"direct_peer_us", &Tuning::direct_peer_us, KnobSet::collective},
    Knob{"direct_efficiency", &Tuning::direct_efficiency, KnobSet::collective},
    Knob{"pcie_efficiency", &Tuning::pcie_efficiency, KnobSet::collective},
    Knob{"socket_efficiency", &Tuning::socket_efficiency, KnobSet::collective},
    Knob{"doubling_factor", &Tuning::doubling_factor, KnobSet::collective},
    Knob{"ll_net_hop_us", &Tuning::ll_net_hop_us, KnobSet::collective_net},
    Knob{"ll_net_share", &Tuning::ll_net_share, KnobSet::collective_net},
    Knob{"ll128_net_hop_us", &Tuning::ll128_net_hop_us, KnobSet::collective_net},
    Knob{"ll128_net_share", &Tuning::ll128_net_share, KnobSet::collective_net},
    Knob{"simple_net_hop_us", &Tuning::simple_net_hop_us, KnobSet::collective_net},
    Knob{"simple_net_efficiency", &Tuning::simple_net_efficiency, KnobSet::collective_net},
    Knob{"ll_proxy_step_us", &Tuning::ll_proxy_step_us, KnobSet::collective_net},
    Knob{"proxy_step_us", &Tuning::proxy_step_us, KnobSet::collective_net},
    Knob{"tree_hop_factor", &Tuning::tree_hop_factor, KnobSet::collective_net},
    Knob{"tree_share", &Tuning::tree_share, std::nullopt},
    Knob{"deep_tree_share", &Tuning::deep_tree_share, KnobSet::collective_net},
    Knob{"nvls_net_hop_us", &Tuning::nvls_net_hop_us, KnobSet::collective_net},
    Knob{"nvls_tree_share", &Tuning::nvls_tree_share, KnobSet::collective_net},
    Knob{"direct_net_us", &Tuning::direct_net_us, KnobSet::collective_net},
    Knob{"direct_net_peer_us", &Tuning::direct_net_peer_us, KnobSet::collective_net},
    Knob{"direct_net_efficiency", &Tuning::direct_net_efficiency, KnobSet::collective_net},
    Knob{"one_shot_us", &Tuning::one_shot_us, KnobSet::engine},
    Knob{"one_shot_efficiency", &Tuning::one_shot_efficiency, KnobSet::engine},
    Knob{"two_shot_us", &Tuning::two_shot_us, KnobSet::engine},
    Knob{"two_shot_efficiency", &Tuning::two_shot_efficiency, KnobSet::engine},
    Knob{"shot_peer_us", &Tuning::shot_peer_us, KnobSet::engine},
    Knob{"launch_us", &Tuning::launch_us, KnobSet::exchange},
    Knob{"expert_ns", &Tuning::expert_ns, KnobSet::exchange},
    Knob{"first_copy_us", &Tuning::first_copy_us, KnobSet::exchange},
    Knob{"first_token_gb_s", &Tuning::first_token_gb_s, KnobSet::exchange},
    Knob{"link_efficiency", &Tuning::link_efficiency, KnobSet::exchange},
    Knob{"copy_ns", &Tuning::copy_ns, KnobSet::exchange},
    Knob{"copy_gb_s", &Tuning::copy_gb_s, KnobSet::exchange},
    Knob{"token_ns", &Tuning::token_ns, KnobSet::exchange},
    Knob{"token_gb_s", &Tuning::token_gb_s, KnobSet::exchange},
    Knob{"block_ns", &Tuning::block_ns, KnobSet::exchange},
    Knob{"net_us", &Tuning::net_us, KnobSet::exchange_net},
    Knob{"net_doubling_us", &Tuning::net_doubling_us, KnobSet::exchange_net},
    Knob{"net_efficiency", &Tuning::net_efficiency, KnobSet::exchange_net},
    Knob{"net_doubling_factor", &Tuning::net_doubling_factor, KnobSet::exchange_net},
};

struct Priors {
  Tuning common;
  std::map<std::string, Tuning, std::less<>> libraries;
  Value engines;
};

const Priors& priors() {
  static const Priors parsed = [] {
    const Value file = parse_yaml(comm_priors().front().content, "collective priors");
    Priors read{.common = read_tuning(file.at("common"), {}), .engines = file.at("engines")};
    for (const auto& [name, changes] : file.at("libraries").entries()) {
      read.libraries[name] = read_tuning(changes, read.common);
    }
    return read;
  }();
  return parsed;
}

}  // namespace

std::span<const Knob> knobs() { return knob_table; }

const Tuning& prior_tuning(std::string_view library) {
  const auto found = priors().libraries.find(library);
  return found != priors().libraries.end() ? found->second : priors().common;
}

bool has_own_all_reduce(std::string_view library) {
  return priors().engines.find(library) != nullptr;
}

bool own_all_reduce_spans_nodes(std::string_view library) {
  return priors().engines.at(library).at("spans_nodes").as_bool();
}

Tuning read_tuning(const Value& map, Tuning tuning) {
  std::vector<std::string_view> names;
  for (const Knob& knob : knobs()) names.push_back(knob.name);
  map.allow_keys(names);
  for (const Knob& knob : knobs()) {
    if (const Value* value = map.find(knob.name)) {
      tuning.*knob.field = value->as_number(1e-9, knob.is_fraction() ? 1 : 1e9);
    }
  }
  return tuning;
}

Value describe_tuning(const Tuning& tuning, const Tuning& prior) {
  Value map = Value::map();
  for (const Knob& knob : knobs()) {
    if (tuning.*knob.field != prior.*knob.field) map.set(knob.name, tuning.*knob.field);
  }
  return map;
}

}  // namespace rackcast
