// The figures of a sized candidate that need no further simulation.
#include "sim/study/size/fleet/sizing.hpp"
#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

std::optional<double> quotient(const std::optional<double>& above,
                               const std::optional<double>& below) {
  return above && below > 0 ? std::optional(*above / *below) : std::nullopt;
}

/// At the stated load, or in a plan's last year.
TokenRates served_tokens(const SizedCandidate& sized, double utilisation) {
  if (sized.fleet) {
    const TokenRates mean = sized.fleet->years.back().tokens();
    return {mean.input / utilisation, mean.output / utilisation};
  }
  const Workload& workload = sized.minimum.workload;
  double input = sized.run->throughput().input_tokens;
  double output = sized.run->throughput().output_tokens;
  if (!workload.concurrency && !workload.is_batch()) {
    // At the stated rate: a trace's own throughput is lowered by the time in which it drains.
    const Tally& measured = sized.run->outcome.metrics.measured;
    const double per_request = *workload.offered_rate() / static_cast<double>(measured.requests());
    input = static_cast<double>(measured.input_tokens) * per_request;
    output = static_cast<double>(measured.output_tokens) * per_request;
  }
  return {input, output};
}

UnitCosts unit_costs(const SizedCandidate& sized, const SizingOptions& options) {
  constexpr double seconds_per_year = hours_per_year * 3600;
  const double utilisation = options.utilisation;
  const auto [input, output] = served_tokens(sized, utilisation);
  const YearlyCost& cost = sized.cost;
  const Order& order = sized.purchase.order;
  const auto per_million = [&](double tokens_per_s) {
    return cost.total && order.present_per_year ? quotient(*cost.total + *order.present_per_year,
                                                           tokens_per_s * seconds_per_year / 1e6)
                                                : std::nullopt;
  };
  const double stated_output = output / (options.years.empty() ? 1 : 1 + options.years.back());
  const double limit_w = sized.cluster().gpu.power.value;
  // What is hired draws its power elsewhere.
  const bool is_all_here = order.hired_per_year == 0;
  const auto mean_kw = cost.mean_kw && is_all_here
                           ? std::optional(*cost.mean_kw + order.present_mean_kw)
                           : std::nullopt;
  const auto peak_kw =
      cost.kw && is_all_here ? std::optional(*cost.kw + order.present_kw) : std::nullopt;
  const auto own_cost =
      cost.total ? std::optional(*cost.total - order.hired_per_year) : std::nullopt;
  return {
      .input_tokens_per_s = input,
      .output_tokens_per_s = output,
      .gpu_hour = quotient(own_cost, sized.purchase.equipment.gpus * hours_per_year),
      .million_output = per_million(output * utilisation),
      .million_input = per_million(input * utilisation),
      .million_tokens = per_million((input + output) * utilisation),
      .million_output_at_highest_load = per_million(stated_output * sized.highest_load.value_or(0)),
      .gpu_w = limit_w > 0 && sized.purchase.gpus_to_fill > 0
                   ? std::optional(limit_w - 1000 * order.undrawn_kw_per_gpu)
                   : std::nullopt,
      .joules_per_output_token = quotient(mean_kw, output * utilisation / 1000),
      .output_tokens_per_s_per_mw = quotient(output * utilisation * 1000, peak_kw)};
}

/// Each group gets its own. The candidate's is that of its one group, or lists those of all.
Launch launch_fleet(Fleet& fleet) {
  Launch all{.without_router =
                 "the fleet has several groups of replicas, each with its own commands"};
  std::vector<const Launch*> added;
  for (ServiceYear& service : fleet.years[&fleet.busiest() - fleet.years.data()].services) {
    for (ReplicaGroup& group : service.groups) {
      const Launch& launch = group.launch.emplace(
          launch_of(make_plan(group.scenario), group.scenario.system, group.spared));
      if (group.added_gpus > 0) added.push_back(&launch);
      all.pools.insert(all.pools.end(), launch.pools.begin(), launch.pools.end());
    }
  }
  return added.size() == 1 && fleet.busiest().services.size() == 1 ? *added.front() : all;
}

}  // namespace

void derive_figures(SizedCandidate& sized, const SizingOptions& options) {
  const Equipment& bought = sized.purchase.equipment;
  sized.low = sized.if_faster ? sized.if_faster->equipment : bought;
  if (sized.if_slower) sized.high = sized.if_slower->equipment;
  sized.unit = unit_costs(sized, options);
  sized.racking = racking_of(bought, sized.cost, sized.cluster(), options);
  sized.launch = sized.fleet
                     ? launch_fleet(*sized.fleet)
                     : launch_of(sized.run->plan, sized.minimum.system, sized.purchase.deployment);
}

Value scenario_of(const SizedCandidate& sized) {
  if (!sized.fleet) return sized_document(sized.minimum);
  const FleetYear& year = sized.fleet->busiest();
  const std::vector<ReplicaGroup>& groups = year.services.front().groups;
  const bool is_plain = sized.services.empty() && groups.size() == 1 &&
                        groups.front().kind == ReplicaGroup::Kind::added &&
                        year.order.hired_per_year == 0;
  return is_plain ? sized_document(sized.minimum) : scenario_of(year.services);
}

}  // namespace rackcast
