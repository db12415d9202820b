#include "sim/plan/deployment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

using namespace std::string_view_literals;
constexpr std::array context_mode_names{"ring"sv, "ulysses"sv, "helix"sv};
constexpr std::array phase_names{"both"sv, "prefill"sv, "decode"sv};
constexpr std::array router_names{"least_load"sv, "round_robin"sv, "cache_affinity"sv, "dynamo"sv,
                                  "llm_d"sv};
constexpr std::array routing_names{"balanced"sv, "uniform"sv};
constexpr int most_gpus = 1'000'000;
/// Each scheduler, and each stage of a replica, takes about 6 kB.
constexpr int most_schedulers = 1 << 18;
constexpr int most_replica_gpus = 4096;

setting::Type<Routing> routing_type() {
  using namespace setting;
  using Kind = Routing::Kind;
  const auto named = choice<Kind>(routing_names);
  const Settings<Routing> skewed{
      {"power_law", &Routing::exponent, number(0.1, 3), "The exponent"},
      {"counts", &Routing::counts, list_of(number(0, 1e18)), "Tokens for each expert"}};
  const auto read = [=](const Value& spec) {
    if (!spec.is_map()) return Routing{.kind = named.read(spec)};
    const bool listed = spec.find("counts") != nullptr;
    Routing routing = skewed.read(spec, {.kind = listed ? Kind::counts : Kind::power_law});
    if (listed == (spec.find("power_law") != nullptr))
      spec.fail(listed ? "give power_law or counts, not both" : "missing key 'power_law'");
    return routing;
  };
  const auto write = [=](const Routing& routing) {
    if (routing.kind == Kind::power_law) return Value::map({{"power_law", routing.exponent}});
    if (routing.kind == Kind::counts)
      return Value::map({{"counts", Value::list_of(routing.counts)}});
    return named.write(routing.kind);
  };
  return {read, write, schema::any_of({named.schema, skewed.schema()})};
}

const Settings<Layout>& layout_settings() {
  using namespace setting;
  static const auto degree = whole(1, most_replica_gpus);
  static const auto mode = choice<ContextMode>(context_mode_names);
  static const auto axes = list_of(choice<Axis>({"tp", "cp", "dp", "pp"}));
  static const Settings<Layout> placement{
      {"order", &Layout::order, axes, "Axes, the closest first", omit_default},
      {"gpus", &Layout::gpus, list_of(whole(0, most_gpus)), "A GPU for each rank", omit_default}};
  static const Settings<Shift> shift{
      {"duration", &Shift::length, quantity<Duration>("s", 1e-3, 1e9), "Such as 8 h", required},
      {"replicas", &Shift::count, whole(0, most_gpus), "Those that are there", required}};
  static const Settings<Layout> table{
      {"replicas", &Layout::replicas, whole(1, most_gpus), "Copies of the model"},
      {"tp", &Layout::tp, degree, "Tensor parallelism"},
      {"pp", &Layout::pp, degree, "Pipeline stages", omit_default},
      {"cp", &Layout::cp, degree, "Context parallelism", omit_default},
      {"dp", &Layout::dp, degree, "Data-parallel attention", omit_default},
      {"ep", &Layout::ep, degree, "Expert parallelism", omit_default},
      {"dcp", &Layout::dcp, degree, "Decode context parallelism, on the GPUs of tp", omit_default},
      {"cp_mode", mode.schema, "The kind of context parallelism",
       [](const Value& name, Layout& layout) { layout.cp_mode = mode.read(name); },
       [](const Layout& layout) { return layout.cp > 1 ? mode.write(layout.cp_mode) : Value(); }},
      {"stage_layers", &Layout::stage_layers, list_of(whole(1, 100'000)),
       "Layers in each pipeline stage", omit_default},
      {"expert_routing", &Layout::routing, routing_type(), "How tokens spread over experts"},
      {"redundant_experts", &Layout::redundant_experts, whole(0, 4096),
       "Extra copies of busy experts", omit_default},
      {"expert_balancing", &Layout::expert_balancing, flag(), "Experts are placed to even the load",
       omit_default},
      {"placement", placement, "Which GPU each rank has", omit_default},
      {"shifts", &Layout::shifts, list_of(shift.type()),
       "How many of the replicas are there through a repeating day", omit_default}};
  return table;
}

const Settings<PoolSpec>& pool_settings() {
  using setting::unread;
  static const Settings<PoolSpec> own{
      {"engine", &PoolSpec::engine, unread(schema::ref("engine")), "This pool's own settings"},
      {"gpu", &PoolSpec::gpu, unread(schema::ref("gpu")), "This pool's own accelerator"}};
  static const auto table = layout_settings().inside(&PoolSpec::layout) + own;
  return table;
}

const Settings<PoolSpec>& encode_settings() {
  static const Settings<PoolSpec> table{
      {"replicas", [](auto& pool) -> auto& { return pool.layout.replicas; },
       setting::whole(1, most_schedulers), "GPUs that each hold the vision tower"},
      {"gpu", &PoolSpec::gpu, setting::unread(schema::ref("gpu")), "This pool's own accelerator"}};
  return table;
}

/// A deployment with one pool has that pool's keys among its own.
const Settings<PoolSpec>& single_pool_settings() {
  static const Settings<PoolSpec> own{
      {"phase", &PoolSpec::phase, setting::choice<Phase>(phase_names), "What a single pool does"},
      {"router", router_type().schema, "How requests choose a replica"},
      {"prefill", pool_settings().schema(), "The prefill pool of a disaggregated deployment"},
      {"decode", pool_settings().schema(), "Its decode pool"},
      {"encode", encode_settings().schema(), "A pool of its own for images"}};
  static const auto table = pool_settings() + own;
  return table;
}

PoolSpec checked_pool(PoolSpec pool, const Value& spec, const Model& model) {
  const Layout& layout = pool.layout;
  const double replica = 1.0 * layout.tp * layout.pp * layout.cp * layout.dp;
  if (replica > most_replica_gpus || replica * layout.replicas > most_gpus) {
    spec.fail(fmt::format("is past the limits of {} GPUs in a replica and {} in a pool",
                          with_commas(most_replica_gpus), with_commas(most_gpus)));
  }
  for (auto axis = layout.order.begin(); axis != layout.order.end(); ++axis) {
    if (std::find(layout.order.begin(), axis, *axis) != axis)
      spec.at("placement").at("order").items()[axis - layout.order.begin()].fail("is listed twice");
  }
  if (const Value* shifts = spec.find("shifts"); shifts != nullptr && !layout.shifts.empty()) {
    constexpr std::size_t most_shifts = 2000;
    if (layout.shifts.size() > most_shifts)
      shifts->fail("is past the limit of " + counted(most_shifts, "shift"));
    if (most_of(layout.shifts) != layout.replicas) {
      shifts->fail(fmt::format("the largest has {}, so set `replicas` to that",
                               counted(most_of(layout.shifts), "replica")));
    }
  }
  const Value* gpus = spec.find_path("placement.gpus");
  if (gpus != nullptr && std::ssize(layout.gpus) != layout.total_gpus()) {
    gpus->fail(fmt::format("lists {} GPUs, but the pool has {} ranks", layout.gpus.size(),
                           layout.total_gpus()));
  }
  if (const auto fault = find_fault(layout, model)) {
    const Value* blamed = spec.find(fault->key);
    (blamed != nullptr ? *blamed : spec).fail(fault->message);
  }
  return pool;
}

}  // namespace

std::string_view name_of(ContextMode mode) {
  return context_mode_names.at(static_cast<std::size_t>(mode));
}

std::string_view name_of(Phase phase) { return phase_names.at(static_cast<std::size_t>(phase)); }

setting::Type<RouterKind> router_type() { return setting::choice<RouterKind>(router_names); }

std::string_view name_of(RouterKind router) {
  return router_names.at(static_cast<std::size_t>(router));
}

std::string to_text(const Layout& layout) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, int degree) {
    if (degree > 1) parts.push_back(fmt::format("{} {}", name, degree));
  };
  add("dp", layout.dp);
  add("tp", layout.tp);
  add(layout.cp_mode == ContextMode::ring ? "cp" : fmt::format("{} cp", name_of(layout.cp_mode)),
      layout.cp);
  add("pp", layout.pp);
  std::string text = parts.empty() ? "tp 1" : join(parts, " x ");
  if (layout.dcp > 1) text += fmt::format(", dcp {}", layout.dcp);
  if (layout.ep > 1) text += fmt::format(", ep {}", layout.ep);
  return layout.replicas > 1 ? fmt::format("{} replicas of {}", layout.replicas, text) : text;
}

Value describe(const Layout& layout) { return layout_settings().describe(layout); }

Value describe_encode_pool(const PoolSpec& pool) { return encode_settings().describe(pool); }

Value deployment_schema() { return single_pool_settings().schema(); }

Deployment load_deployment(const Value& spec, const Model& model) {
  const Value map = spec.is_null() ? Value::map() : spec;
  Deployment deployment;
  if (map.find("prefill") != nullptr || map.find("decode") != nullptr) {
    map.allow_keys({"prefill", "decode", "encode", "router"});
    for (const Phase phase : {Phase::prefill, Phase::decode}) {
      const Value* pool = map.find(name_of(phase));
      if (pool == nullptr) {
        map.fail(
            fmt::format("has no `{}` pool; to run one phase alone, give one layout with `phase:`",
                        name_of(phase)));
      }
      deployment.pools.push_back(checked_pool(pool_settings().read(*pool, {phase}), *pool, model));
    }
  } else {
    deployment.pools.push_back(checked_pool(single_pool_settings().read(map), map, model));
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
  if (const Value* encode = map.find("encode"))
    deployment.encode = encode_settings().read(*encode, {Phase::prefill});
  if (const Value* router = map.find("router")) {
    deployment.router = router_type().read(*router);
  }
  return deployment;
}

}  // namespace rackcast
