#include "sim/study/size/caps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace rackcast {

Racking racking_of(const Equipment& equipment, const YearlyCost& cost, const ClusterSpec& cluster,
                   const SizingOptions& options) {
  constexpr double usual_rack_kw = 40;
  constexpr double most_nodes = 1000;
  if (equipment.nodes == 0) return {.racks = 0};
  const double node_kw = cost.kw.value_or(0) / equipment.nodes;
  int nodes = cluster.gpus_per_domain / cluster.gpus_per_node;
  if (nodes <= 1) {
    if (node_kw <= 0) return {};
    nodes = static_cast<int>(
        std::clamp(options.rack_kw.value_or(usual_rack_kw) / node_kw + 1e-9, 1.0, most_nodes));
  }
  return {nodes, ceil_div(equipment.nodes, nodes),
          cost.kw ? std::optional(node_kw * std::min(equipment.nodes, nodes)) : std::nullopt};
}

std::string broken_cap(const Equipment& equipment, const YearlyCost& cost,
                       const ClusterSpec& cluster, const SizingOptions& options) {
  const auto over = [](const std::optional<double>& amount, const std::optional<double>& cap) {
    return amount && cap && *amount > *cap * (1 + 1e-9);
  };
  if (over(cost.outlay, options.budget))
    return fmt::format("it costs {} to buy, over the budget of {}",
                       sum_text(*cost.outlay, options.currency),
                       sum_text(*options.budget, options.currency));
  if (over(cost.total, options.yearly_budget)) {
    return fmt::format("it costs {} a year, over the budget of {}",
                       sum_text(*cost.total, options.currency),
                       sum_text(*options.yearly_budget, options.currency));
  }
  if (cost.kw && over(*cost.kw + cost.present_kw, options.power_cap_kw)) {
    return fmt::format("{}it draws {:.1f} kW, over the power cap of {} kW",
                       cost.present_kw > 0 ? "with the present cluster " : "",
                       *cost.kw + cost.present_kw, number_text(*options.power_cap_kw));
  }
  const Racking racking = racking_of(equipment, cost, cluster, options);
  if (!over(racking.kw_per_rack, options.rack_kw)) return "";
  return fmt::format("{} draws {:.1f} kW and cannot be split, over the rack_power of {} kW",
                     racking.nodes_per_rack > 1 ? "one scale-up domain" : "one node",
                     *racking.kw_per_rack, number_text(*options.rack_kw));
}

void require_checkable_caps(const Candidate& candidate, const YearlyCost& cost,
                            const SizingOptions& options) {
  const Prices& prices = candidate.prices;
  const Place& place = options.place;
  const auto refuse = [&](const std::string& key, const std::string& needs) {
    throw InputError({place.file, place.line, key},
                     fmt::format("cannot be checked for {} without {}", candidate.name, needs));
  };
  if (options.budget && prices.rented) {
    refuse("sizing.budget",
           "a purchase: it is rented, so give a budget for each year, as in 500k USD/year, or "
           "prices.basis: own");
  }
  if (options.budget && !cost.purchase) {
    std::vector<std::string> lacking;
    for (const auto& [key, price] : {std::pair{"prices.server", &prices.server},
                                     {"prices.nic", &prices.nic},
                                     {"prices.switch", &prices.network_switch}}) {
      if (!*price) lacking.emplace_back(key);
    }
    refuse("sizing.budget", join(lacking, ", ") + "; give each, as 0 USD where it is included");
  }
  if (options.yearly_budget && !cost.total)
    refuse("sizing.budget", prices.rented ? "prices.rent" : "prices.own or prices.server");
  if (options.power_cap_kw && !cost.kw) refuse("sizing.power_cap", "prices.power");
  if (options.rack_kw && !cost.kw) refuse("sizing.rack_power", "prices.power");
  const double running = cost.hosting.value_or(0) + cost.electricity.value_or(0);
  if (!prices.rented && !prices.server && cost.own && running > *cost.own) {
    throw InputError(
        {place.file, 0, "prices"},
        fmt::format("the hosting and electricity of {} alone cost more than the all-in "
                    "figure by the GPU-hour; give prices.server",
                    candidate.name));
  }
}

}  // namespace rackcast
