#include "sim/study/size/fleet/fields.hpp"

#include "base/text.hpp"

namespace rackcast {
namespace {

Value text_unless_empty(const std::string& text) { return text.empty() ? Value() : Value(text); }

Value timetable_fields(const Shifts& slots) {
  Value list = Value::list();
  Duration start;
  for (const Shift& shift : slots.empty() ? slots : transformed(slots, std::identity())) {
    list.push(Value::map({{"from_s", to_digits(start.value, 9)}, {"gpus", shift.count}}));
    start += shift.length;
  }
  return list;
}

Value group_fields(const ReplicaGroup& group) {
  Value fields = Value::map({{"on", name_of(group.kind)},
                             {"share", group.share},
                             {"layout", to_text(group.spared)},
                             {"owned_gpus", group.owned_gpus},
                             {"added_gpus", group.added_gpus}});
  if (group.launch) fields.merge(describe(*group.launch));
  return fields;
}

Value service_fields(const ServiceYear& service) {
  return Value::map({{"name", text_unless_empty(service.name)},
                     {"gpus", service.gpus()},
                     {"deadline_s", service.deadline ? Value(service.deadline->value) : Value()},
                     {"groups", Value::list_of(service.groups, group_fields)},
                     {"gpus_by_time", timetable_fields(service.gpus_by_time)},
                     {"api_usd_per_year", service.api_per_year},
                     {"scenario", scenario_of({&service, 1})}});
}

Value burst_fields(const FleetYear& year, const Prices& prices) {
  if (!year.owning_all) return {};
  return Value::map({{"most_hired_gpus", most_of(year.hired)},
                     {"hired_gpus_by_time", timetable_fields(year.hired)},
                     {"hired_gpu_hours_per_year", year.hired_gpu_hours()},
                     {"hired_usd_per_year", year.order.hired_per_year},
                     {"owning_all_gpus", year.owning_all->at(prices).gpus},
                     {"owning_all_usd_per_year", yearly_cost(*year.owning_all, prices).total}});
}

Value year_fields(const SizedCandidate& sized, std::size_t index) {
  const Fleet& fleet = sized.fleet.value();
  const FleetYear& year = fleet.years[index];
  const Equipment& added = year.order.at(sized.prices);
  const int before = index > 0 ? fleet.years[index - 1].order.at(sized.prices).nodes : 0;
  const std::optional<YearOfCash> cash =
      fleet.cash ? std::optional(fleet.cash->years[index]) : std::nullopt;
  const auto of_cash = [&](auto member) {
    return cash ? Value(std::invoke(member, *cash)) : Value();
  };
  const YearlyCost cost = yearly_cost(year.order, sized.prices);
  return Value::map({{"year", index + 1},
                     {"growth", year.growth},
                     {"gpus", added.gpus},
                     {"nodes", added.nodes},
                     {"nodes_bought", added.nodes - before},
                     {"nodes_replaced", of_cash(&YearOfCash::nodes_replaced)},
                     {"usd", of_cash(&YearOfCash::cash)},
                     {"purchase_usd", of_cash(&YearOfCash::outlay)},
                     {"running_usd", of_cash(&YearOfCash::running)},
                     {"cost_usd", cost.total},
                     {"present_cluster_usd", year.order.present_per_year},
                     {"output_tokens_per_s", year.tokens().output},
                     {"usd_per_million_output_tokens", per_million_output(year, cost.total)},
                     {"kw", cost.kw},
                     {"burst", burst_fields(year, sized.prices)},
                     {"api_usd", year.api_per_year()},
                     {"scenario", scenario_of(year.services)}});
}

Value pool_launch_fields(const PoolLaunch& launch) {
  return Value::map({{"pool", name_of(launch.pool)},
                     {"replicas", launch.replicas},
                     {"command", launch.line.command},
                     {"note", join(launch.line.notes, "; ")},
                     {"release", text_unless_empty(launch.release)},
                     {"image", text_unless_empty(launch.image)},
                     {"nodes", launch.nodes},
                     {"gpus_per_node", launch.gpus_per_node}});
}

}  // namespace

Value describe(const Launch& launch) {
  Value router;
  if (launch.router) {
    router = Value::map({{"command", launch.router->line.command},
                         {"note", join(launch.router->line.notes, "; ")},
                         {"image", text_unless_empty(launch.router->image)}});
  }
  return Value::map(
      {{"launch", Value::list_of(launch.pools, pool_launch_fields)}, {"router", router}});
}

void add_fleet_fields(const SizedCandidate& sized, Value& fields) {
  const Fleet& fleet = sized.fleet.value();
  const FleetYear& busiest = fleet.busiest();
  if (sized.services.empty()) {
    fields.set("groups", Value::list_of(busiest.services.front().groups, group_fields));
  } else {
    Value services = Value::list();
    for (std::size_t index = 0; index < sized.services.size(); ++index)
      services.push(
          service_fields(busiest.services[index]).set("run", describe(*sized.services[index].run)));
    fields.set("services", services);
  }
  fields.set("burst", burst_fields(fleet.years.back(), sized.prices))
      .set("api_usd_per_year", fleet.years.back().api_per_year());
  if (sized.purchase.years.empty()) return;
  Value years = Value::list();
  for (std::size_t index = 0; index < fleet.years.size(); ++index)
    years.push(year_fields(sized, index));
  fields.set("years", years)
      .set("present_value_usd", fleet.cash ? Value(fleet.cash->present_value) : Value())
      .set("book_value_usd", fleet.cash ? Value(fleet.cash->book_value) : Value());
}

}  // namespace rackcast
