#include "sim/plan/deployment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace rackcast {
namespace {

using namespace std::string_view_literals;
constexpr std::array context_mode_names{"ring"sv, "ulysses"sv, "helix"sv};
constexpr std::array phase_names{"both"sv, "prefill"sv, "decode"sv};
constexpr std::array router_names{"least_load"sv, "round_robin"sv, "cache_affinity"sv};
constexpr std::array axis_names{"tp"sv, "cp"sv, "dp"sv, "pp"sv};
constexpr std::array routing_names{"balanced"sv, "uniform"sv};
constexpr std::array all_pool_keys{"replicas"sv,
                                   "tp"sv,
                                   "pp"sv,
                                   "cp"sv,
                                   "dp"sv,
                                   "ep"sv,
                                   "cp_mode"sv,
                                   "stage_layers"sv,
                                   "expert_routing"sv,
                                   "redundant_experts"sv,
                                   "expert_balancing"sv,
                                   "placement"sv,
                                   "engine"sv,
                                   "gpu"sv};
constexpr int most_gpus = 1'000'000;
/// Each scheduler, and each stage of a replica, takes about 6 kB.
constexpr int most_schedulers = 1 << 18;
constexpr int most_replica_gpus = 4096;

Routing read_routing(const Value& spec) {
  Routing routing;
  if (!spec.is_map()) {
    routing.kind = static_cast<Routing::Kind>(spec.as_choice(routing_names));
    return routing;
  }
  spec.allow_keys({"power_law", "counts"});
  if (const Value* counts = spec.find("counts")) {
    if (spec.find("power_law") != nullptr) spec.fail("give power_law or counts, not both");
    routing.kind = Routing::Kind::counts;
    for (const Value& count : counts->items()) routing.counts.push_back(count.as_number(0, 1e18));
  } else {
    routing.kind = Routing::Kind::power_law;
    routing.exponent = spec.at("power_law").as_number(0.1, 3);
  }
  return routing;
}

Value describe_routing(const Routing& routing) {
  if (routing.kind == Routing::Kind::power_law)
    return Value::map({{"power_law", routing.exponent}});
  if (routing.kind != Routing::Kind::counts)
    return routing_names.at(static_cast<std::size_t>(routing.kind));
  return Value::map({{"counts", Value::list({routing.counts.begin(), routing.counts.end()})}});
}

void read_placement(const Value& spec, Layout& layout) {
  spec.allow_keys({"order", "gpus"});
  if (const Value* order = spec.find("order")) {
    for (const Value& name : order->items()) {
      const auto axis = static_cast<Axis>(name.as_choice(axis_names));
      if (std::ranges::count(layout.order, axis) > 0) name.fail("is listed twice");
      layout.order.push_back(axis);
    }
  }
  if (const Value* gpus = spec.find("gpus")) {
    for (const Value& gpu : gpus->items()) layout.gpus.push_back(gpu.as_int(0, most_gpus));
    if (std::ssize(layout.gpus) != layout.total_gpus()) {
      gpus->fail(fmt::format("lists {} GPUs, but the pool has {} ranks", layout.gpus.size(),
                             layout.total_gpus()));
    }
  }
}

Layout read_layout(const Value& spec, const Model& model) {
  Layout layout;
  const auto degree = [&](std::string_view key, int most) {
    const Value* given = spec.find(key);
    return given != nullptr ? given->as_int(1, most) : 1;
  };
  layout.replicas = degree("replicas", most_gpus);
  layout.tp = degree("tp", most_replica_gpus);
  layout.pp = degree("pp", most_replica_gpus);
  layout.cp = degree("cp", most_replica_gpus);
  layout.dp = degree("dp", most_replica_gpus);
  layout.ep = degree("ep", most_replica_gpus);
  const double replica = 1.0 * layout.tp * layout.pp * layout.cp * layout.dp;
  if (replica > most_replica_gpus || replica * layout.replicas > most_gpus) {
    spec.fail(fmt::format("is past the limits of {} GPUs in a replica and {} in a pool",
                          with_commas(most_replica_gpus), with_commas(most_gpus)));
  }
  if (const Value* mode = spec.find("cp_mode")) {
    layout.cp_mode = static_cast<ContextMode>(mode->as_choice(context_mode_names));
  }
  if (const Value* stages = spec.find("stage_layers")) {
    for (const Value& count : stages->items())
      layout.stage_layers.push_back(count.as_int(1, 100'000));
  }
  if (const Value* routing = spec.find("expert_routing")) layout.routing = read_routing(*routing);
  if (const Value* extra = spec.find("redundant_experts"))
    layout.redundant_experts = extra->as_int(0, 4096);
  if (const Value* balance = spec.find("expert_balancing"))
    layout.expert_balancing = balance->as_bool();
  if (const Value* placement = spec.find("placement")) read_placement(*placement, layout);
  if (const auto fault = find_fault(layout, model)) {
    const Value* blamed = spec.find(fault->key);
    (blamed != nullptr ? *blamed : spec).fail(fault->message);
  }
  return layout;
}

PoolSpec read_pool(const Value& spec, Phase phase, const Model& model) {
  PoolSpec pool{phase, read_layout(spec, model), {}, {}};
  if (const Value* engine = spec.find("engine")) pool.engine = *engine;
  if (const Value* gpu = spec.find("gpu")) pool.gpu = *gpu;
  return pool;
}

}  // namespace

std::string_view name_of(Phase phase) { return phase_names.at(static_cast<std::size_t>(phase)); }

std::string_view name_of(RouterKind router) {
  return router_names.at(static_cast<std::size_t>(router));
}

std::span<const std::string_view> pool_keys() { return all_pool_keys; }

std::string to_text(const Layout& layout) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, int degree) {
    if (degree > 1) parts.push_back(fmt::format("{} {}", name, degree));
  };
  add("dp", layout.dp);
  add("tp", layout.tp);
  add(layout.cp_mode == ContextMode::ring
          ? "cp"
          : fmt::format("{} cp", context_mode_names.at(static_cast<std::size_t>(layout.cp_mode))),
      layout.cp);
  add("pp", layout.pp);
  std::string text = parts.empty() ? "tp 1" : join(parts, " x ");
  if (layout.ep > 1) text += fmt::format(", ep {}", layout.ep);
  return layout.replicas > 1 ? fmt::format("{} replicas of {}", layout.replicas, text) : text;
}

Value describe(const Layout& layout) {
  Value map = Value::map({{"replicas", layout.replicas}, {"tp", layout.tp}});
  for (const auto& [key, degree] :
       {std::pair{"pp", layout.pp}, {"cp", layout.cp}, {"dp", layout.dp}, {"ep", layout.ep}}) {
    if (degree > 1) map.set(key, degree);
  }
  if (layout.cp > 1)
    map.set("cp_mode", context_mode_names.at(static_cast<std::size_t>(layout.cp_mode)));
  if (!layout.stage_layers.empty()) {
    map.set("stage_layers", Value::list({layout.stage_layers.begin(), layout.stage_layers.end()}));
  }
  if (layout.routing) map.set("expert_routing", describe_routing(*layout.routing));
  if (layout.redundant_experts > 0) map.set("redundant_experts", layout.redundant_experts);
  if (layout.expert_balancing) map.set("expert_balancing", true);
  Value order;
  for (const Axis axis : layout.order) order.push(axis_names.at(static_cast<std::size_t>(axis)));
  if (!order.is_null()) map.set_path("placement.order", order);
  if (!layout.gpus.empty())
    map.set_path("placement.gpus", Value::list({layout.gpus.begin(), layout.gpus.end()}));
  return map;
}

Deployment load_deployment(const Value& spec, const Model& model) {
  const Value map = spec.is_null() ? Value::map() : spec;
  Deployment deployment;
  if (map.find("prefill") != nullptr || map.find("decode") != nullptr) {
    map.allow_keys({"prefill", "decode", "router"});
    for (const Phase phase : {Phase::prefill, Phase::decode}) {
      const Value* pool = map.find(name_of(phase));
      if (pool == nullptr) {
        map.fail(
            fmt::format("has no `{}` pool; to run one phase alone, give one layout with `phase:`",
                        name_of(phase)));
      }
      pool->allow_keys(all_pool_keys);
      deployment.pools.push_back(read_pool(*pool, phase, model));
    }
  } else {
    std::vector<std::string_view> keys(all_pool_keys.begin(), all_pool_keys.end());
    keys.insert(keys.end(), {"phase", "router", "prefill", "decode"});
    map.allow_keys(keys);
    const Value* phase = map.find("phase");
    deployment.pools.push_back(read_pool(
        map, phase != nullptr ? static_cast<Phase>(phase->as_choice(phase_names)) : Phase::both,
        model));
  }
  double schedulers = 0;
  for (const PoolSpec& pool : deployment.pools)
    schedulers += 1.0 * pool.layout.replicas * pool.layout.dp * pool.layout.pp;
  if (schedulers > most_schedulers) {
    map.fail(fmt::format(
        "has {} replicas times dp times pp, past the limit of {}; simulate a part of the fleet "
        "with its share of the load",
        with_commas(schedulers), with_commas(most_schedulers)));
  }
  if (const Value* router = map.find("router")) {
    deployment.router = static_cast<RouterKind>(router->as_choice(router_names));
  }
  return deployment;
}

}  // namespace rackcast
