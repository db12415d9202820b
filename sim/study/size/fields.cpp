#include "sim/study/size/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/plan/engines/launch_flags.hpp"
#include "sim/study/size/advice.hpp"
#include "sim/study/size/caps.hpp"

namespace rackcast {
namespace {

constexpr double seconds_per_year = hours_per_year * 3600;

Value quotient(const std::optional<double>& above, const std::optional<double>& below) {
  return above && below && *below > 0 ? Value(*above / *below) : Value();
}

Value optional_ms(const std::optional<Duration>& time) {
  return time ? Value(in_ms(*time)) : Value();
}

Value limit_fields(const Sizing& sizing) {
  const Deployment& deployment = sizing.minimum.system.deployment;
  std::vector<std::string> reasons;
  for (const Shortfall& shortfall : sizing.shortfalls) {
    const std::string which =
        most_replicas(deployment) == 1 ? fmt::format("on the most promising smaller layout ({})",
                                                     to_text(shortfall.deployment))
        : shortfall.pool == Phase::both
            ? "with one replica fewer"
            : fmt::format("with one {} replica fewer", name_of(shortfall.pool));
    reasons.push_back(which + ", " + shortfall.reason);
  }
  if (!reasons.empty())
    return Value::map({{"name", sizing.shortfalls.front().limit}, {"text", join(reasons, "; ")}});
  if (gpus_of(deployment) != sizing.search.smallest_fit) {
    return Value::map(
        {{"name", "layout"}, {"text", "one replica of this layout is enough for the stated load"}});
  }
  return Value::map(
      {{"name", "memory"},
       {"text", fmt::format("this is the smallest layout that holds the model in "
                            "memory, with {} of weights on each GPU",
                            to_text(sizing.run->plan.tightest_pool().memory.weights))}});
}

Value shortfall_fields(const Sizing& sizing) {
  Value list = Value::list();
  if (most_replicas(sizing.minimum.system.deployment) == 1) return list;
  for (const Shortfall& shortfall : sizing.shortfalls) {
    list.push(Value::map({{"pool", name_of(shortfall.pool)},
                          {"layout", to_text(shortfall.deployment)},
                          {"gpus", gpus_of(shortfall.deployment)},
                          {"seed", shortfall.seed},
                          {"requests", shortfall.requests},
                          {"limit", shortfall.limit},
                          {"limit_ms", optional_ms(shortfall.allowed)},
                          {"observed_ms", optional_ms(shortfall.observed)}}));
  }
  return list;
}

Value count_fields(const Sizing& sizing, const ClusterSpec& cluster) {
  Value counts;
  const auto add = [&](std::string_view step, const Deployment& deployment) {
    counts.push(
        Value::map({{"step", step},
                    {"layout", to_text(deployment)},
                    {"gpus", gpus_of(deployment)},
                    {"nodes", ceil_div(footprint(deployment, cluster), cluster.gpus_per_node)}}));
  };
  add("minimum", sizing.minimum.system.deployment);
  add("planned", sizing.planned);
  add("with_spares", sizing.purchase.deployment);
  const Equipment& bought = sizing.purchase.equipment;
  return counts.push(Value::map({{"step", "bought"},
                                 {"layout", to_text(sizing.purchase.deployment)},
                                 {"gpus", bought.gpus},
                                 {"nodes", bought.nodes}}));
}

Value degraded_fields(const Sizing& sizing, const SizingOptions& options) {
  if (!sizing.degraded) return {};
  return Value::map({{"nodes", options.nodes_down},
                     {"met", sizing.degraded->verdict.met()},
                     {"attainment", sizing.degraded->attainment}});
}

Value range_fields(const Assessment& assessment) {
  const Equipment& bought = assessment.sizing.purchase.equipment;
  const auto& fast = assessment.purchase_if(Doubt::faster);
  const auto& slow = assessment.purchase_if(Doubt::slower);
  const Equipment& low = fast && fast->equipment.gpus < bought.gpus ? fast->equipment : bought;
  const Equipment& high = slow && slow->equipment.gpus > bought.gpus ? slow->equipment : bought;
  return Value::map({{"low_gpus", low.gpus},
                     {"high_gpus", slow ? Value(high.gpus) : Value()},
                     {"low_nodes", low.nodes},
                     {"high_nodes", slow ? Value(high.nodes) : Value()}});
}

Value curve_fields(const std::vector<CurvePoint>& curve) {
  Value points;
  for (const auto& [load, result] : curve) {
    const auto& ttft = result.latency(Metric::ttft);
    const auto& tpot = result.latency(Metric::tpot);
    points.push(Value::map(
        {{"load_factor", load},
         {"requests_per_s", result.throughput().requests},
         {"output_tokens_per_s_per_gpu", result.throughput().output_tokens / result.plan.gpus},
         {"output_tokens_per_s_per_user", tpot ? Value(1 / tpot->mean.value) : Value()},
         {"ttft_p99_ms", ttft ? Value(in_ms(ttft->p99)) : Value()},
         {"tpot_p99_ms", tpot ? Value(in_ms(tpot->p99)) : Value()},
         {"slo_met", result.verdict.met()},
         {"chosen", load == 1}}));
  }
  return points;
}

Value hardware_fields(const Purchase& purchase, const ClusterSpec& cluster,
                      const std::optional<Racking>& racking) {
  const Equipment& bought = purchase.equipment;
  return Value::map(
      {{"gpus_per_node", cluster.gpus_per_node},
       {"gpus_per_domain", cluster.gpus_per_domain},
       {"nodes_per_rack", racking ? Value(racking->nodes_per_rack) : Value()},
       {"racks", racking ? Value(ceil_div(bought.nodes, racking->nodes_per_rack)) : Value()},
       {"nics", bought.nics},
       {"nic_gbps", cluster.nic_bandwidth.value * 8 / 1e9},
       {"switches", bought.switches},
       {"scale_out", name_of(cluster.scale_out.kind)},
       {"oversubscription", cluster.scale_out.oversubscription},
       {"gpu_memory_gb", cluster.gpu.memory.value / 1e9}});
}

struct TokenRates {
  double input = 0;
  double output = 0;
};

/// At the stated rate: a trace's own throughput is lowered by the time in which it drains.
TokenRates served_tokens(const Sizing& sizing) {
  const RunResult& result = *sizing.run;
  const Tally& measured = result.outcome.metrics.measured;
  const Workload& workload = sizing.minimum.workload;
  if (workload.concurrency || workload.is_batch())
    return {result.throughput().input_tokens, result.throughput().output_tokens};
  const double per_request = *workload.offered_rate() / static_cast<double>(measured.requests());
  return {static_cast<double>(measured.input_tokens) * per_request,
          static_cast<double>(measured.output_tokens) * per_request};
}

Value cost_fields(const YearlyCost& cost, const Prices& prices, const SizingOptions& options,
                  const Assessment& assessment) {
  const TokenRates tokens = served_tokens(assessment.sizing);
  const auto per_million = [&](double tokens_per_s) {
    return quotient(cost.total, tokens_per_s * seconds_per_year / 1e6);
  };
  const Order& order = assessment.sizing.purchase.order;
  const char* method = prices.rented ? "rent" : prices.server ? "quote" : "own_estimate";
  return Value::map(
      {{"method", cost.total ? Value(method) : Value()},
       {"output_tokens_per_s", tokens.output},
       {"input_tokens_per_s", tokens.input},
       {"purchase_usd", cost.purchase},
       {"depreciation_usd_per_year", cost.depreciation},
       {"hosting_usd_per_year", cost.hosting},
       {"electricity_usd_per_year", cost.electricity},
       {"licences_usd_per_year", cost.licences},
       {"assumed_usd_per_year", cost.assumed},
       {"owned", Value::map({{"nodes", order.owned.nodes},
                             {"nics", order.owned.nics},
                             {"switches", order.owned.switches}})},
       {"rented_nodes", order.rented.nodes},
       {"own_usd_per_year", cost.own},
       {"rent_usd_per_year", cost.rent},
       {"usd_per_year", cost.total},
       {"usd_per_gpu_hour",
        quotient(cost.total, assessment.sizing.purchase.equipment.gpus * hours_per_year)},
       {"usd_per_million_output_tokens", per_million(tokens.output * options.utilisation)},
       {"usd_per_million_input_tokens", per_million(tokens.input * options.utilisation)},
       {"usd_per_million_tokens",
        per_million((tokens.input + tokens.output) * options.utilisation)},
       {"usd_per_million_output_tokens_at_max_load",
        per_million(tokens.output * assessment.highest_load.value_or(0))},
       {"buy_or_rent", buy_or_rent(order, prices, cost)},
       {"break_even_share", cost.break_even_share},
       {"break_even_months", cost.break_even_months},
       {"missing", Value::list({cost.missing.begin(), cost.missing.end()})}});
}

Value power_fields(const YearlyCost& cost, const Sizing& sizing, double utilisation,
                   const std::optional<Racking>& racking) {
  const double tokens_per_s = served_tokens(sizing).output * utilisation;
  return Value::map({{"kw", cost.kw},
                     {"kw_per_rack", racking ? Value(racking->kw_per_rack) : Value()},
                     {"joules_per_output_token", quotient(cost.kw, tokens_per_s / 1000)},
                     {"output_tokens_per_s_per_mw", quotient(tokens_per_s * 1000, cost.kw)}});
}

Value launch_fields(const Sizing& sizing) {
  Value list;
  for (std::size_t index = 0; index < sizing.run->plan.pools.size(); ++index) {
    const Pool& pool = sizing.run->plan.pools[index];
    const LaunchCommand launch = launch_command(pool, sizing.minimum.system);
    const Layout& bought = sizing.purchase.deployment.pools[index].layout;
    list.push(Value::map({{"pool", name_of(pool.phase)},
                          {"replicas", bought.total_gpus() / pool.layout.replica_gpus()},
                          {"command", launch.command},
                          {"note", launch.note}}));
  }
  return list;
}

double sequences_per_scheduler(const Sizing& sizing) {
  const Workload& workload = sizing.minimum.workload;
  const KvLayout& kv = sizing.run->plan.pools.back().memory.kv_layout;
  const double tokens = std::min<double>(
      workload.mean_input_tokens() + workload.mean_output_tokens(), sizing.run->plan.max_context);
  return std::floor(static_cast<double>(kv.capacity_units) /
                    static_cast<double>(kv.units_for(static_cast<std::int32_t>(tokens))));
}

}  // namespace

Value describe(const Candidate& candidate, const SizingOptions& options,
               const Assessment& assessment) {
  const Sizing& sizing = assessment.sizing;
  const SearchOutcome& search = sizing.search;
  const System& system = candidate.scenario.system;
  Value fields =
      Value::map({{"cluster", candidate.name},
                  {"feasible", false},
                  {"reason", search.reason},
                  {"nodes", {}},
                  {"gpus", {}},
                  {"usd_per_million_output_tokens", {}},
                  {"scenario", {}},
                  {"gpu", system.cluster.gpu.name},
                  {"precision", fmt::format("{} weights, {} KV", name_of(system.precisions.weights),
                                            name_of(system.precisions.kv))},
                  {"engine", shape_pool(system, system.deployment.pools.front()).engine.name},
                  {"search", Value::map({{"layouts", search.layouts},
                                         {"settings", search.settings},
                                         {"ruled_out_by_bounds", search.ruled_out_by_bounds},
                                         {"simulations", sizing.simulations}})}});
  if (!sizing.found()) return fields;

  const Equipment& bought = sizing.purchase.equipment;
  const YearlyCost yearly = yearly_cost(sizing.purchase.order, candidate.prices);
  const Value cost = cost_fields(yearly, candidate.prices, options, assessment);
  const std::string broken = broken_cap(bought, yearly, system.cluster, options);
  const std::optional<Racking> racking = racking_of(bought, yearly, system.cluster, options);
  fields.set("feasible", broken.empty()).set("reason", broken.empty() ? Value() : Value(broken));
  fields.set("nodes", bought.nodes)
      .set("gpus", bought.gpus)
      .set("scenario", sized_document(sizing.minimum));
  if (const Value* price = cost.find("usd_per_million_output_tokens"))
    fields.set("usd_per_million_output_tokens", *price);
  fields.set("layout", to_text(sizing.minimum.system.deployment))
      .set("limit", limit_fields(sizing));
  fields.set("one_fewer", shortfall_fields(sizing))
      .set("counts", count_fields(sizing, system.cluster));
  fields.set("nodes_down", degraded_fields(sizing, options));
  Value replicas;
  const Deployment all = filled(sizing.purchase, system.cluster);
  for (const PoolSpec& pool : all.pools) replicas.push(pool.layout.replicas);
  fields.set("replicas_bought", replicas).set("rejections", rejections_of(*sizing.run));
  fields.set("sequences_per_scheduler", sequences_per_scheduler(sizing))
      .set("range", range_fields(assessment));
  fields.set("max_load", describe_load(candidate.scenario.workload, assessment.highest_load));
  fields.set("run", describe(*sizing.run)).set("curve", curve_fields(assessment.curve));
  fields.set("hardware", hardware_fields(sizing.purchase, system.cluster, racking));
  fields.set("prices", describe(candidate.prices)).set("cost", cost);
  fields.set("power", power_fields(yearly, sizing, options.utilisation, racking));
  fields.set("starved", starvation(*sizing.run, system)).set("remedies", assessment.remedies);
  return fields.set("launch", launch_fields(sizing));
}

}  // namespace rackcast
