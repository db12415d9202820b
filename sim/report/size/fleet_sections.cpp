// A plan's first page, and which of a fleet's GPUs serve what.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/report/size/size_sections.hpp"

namespace rackcast {
namespace {

double cash_in_all(const CashFlow& flow) {
  double total = 0;
  for (const YearOfCash& year : flow.years) total += year.cash();
  return total;
}

void add_plan_figures(const SizedCandidate& one, double discount_rate, Page& page) {
  const Fleet& fleet = one.fleet.value();
  const Equipment& first = fleet.years.front().order.at(one.prices);
  const std::string years = counted(fleet.years.size(), "year");
  const auto& cash = fleet.cash;
  page.figures(
      {{counted(first.nodes, "node"),
        fmt::format("to add now; {} over {}", amount_text(one.purchase.equipment.nodes), years)},
       {money_text(one, cash ? Figure(cash->years.front().cash()) : Figure()),
        "to pay in the first year"},
       {money_text(one, cash ? Figure(cash_in_all(*cash)) : Figure()), "to pay over " + years},
       {money_text(one, cash ? Figure(cash->present_value) : Figure()),
        "present value, at " + percent_text(discount_rate) + " a year"}});
}

void add_years(const SizedCandidate& one, Page& page) {
  const Fleet& fleet = one.fleet.value();
  CellRows rows{{one.name}};
  for (std::size_t year = 1; year <= fleet.years.size(); ++year)
    rows.front().push_back(fmt::format("Year {}", year));
  const auto add = [&](const std::string& label, const auto& text_of) {
    rows.push_back({label});
    for (std::size_t year = 0; year < fleet.years.size(); ++year)
      rows.back().push_back(text_of(fleet.years[year], year));
  };
  const auto add_cash = [&](const std::string& label, auto member) {
    add(label, [&](const FleetYear&, std::size_t year) {
      return money_text(
          one, fleet.cash ? Figure(std::invoke(member, fleet.cash->years[year])) : Figure());
    });
  };
  const auto add_yearly = [&](const std::string& label, const auto& text_of) {
    add(label, [&](const FleetYear& year, std::size_t) { return text_of(year); });
  };
  add_yearly("Load, over today's",
             [](const FleetYear& year) { return "+" + percent_text(year.growth); });
  add("Nodes to add", [&](const FleetYear& year, std::size_t index) {
    const int before = index > 0 ? fleet.years[index - 1].order.at(one.prices).nodes : 0;
    const int worn = fleet.cash ? fleet.cash->years[index].nodes_replaced : 0;
    return amount_text(year.order.at(one.prices).nodes - before) +
           (worn > 0 ? fmt::format(", and {} to replace", worn) : "");
  });
  add_yearly("GPUs added so far",
             [&](const FleetYear& year) { return amount_text(year.order.at(one.prices).gpus); });
  const bool is_bought = !one.prices.rented && one.prices.server;
  if (is_bought) add_cash("Purchases", &YearOfCash::outlay);
  if (is_bought) add_cash("Hosting, electricity and other running costs", &YearOfCash::running);
  add_cash(is_bought ? "Cash to pay" : "Cash to pay, by the GPU-hour", &YearOfCash::cash);
  const std::size_t stressed = rows.size() - 1;
  const FleetYear& last = fleet.years.back();
  if (last.owning_all)
    add_yearly("Of that, for hired GPUs",
               [&](const FleetYear& year) { return money_text(one, year.order.hired_per_year); });
  if (last.order.present_kw > 0)
    add_yearly("Beside that, to run the present cluster",
               [&](const FleetYear& year) { return money_text(one, year.order.present_per_year); });
  add_yearly("Cost of a million output tokens", [&](const FleetYear& year) {
    return money_text(one, per_million_output(year, yearly_cost(year.order, one.prices).total));
  });
  if (last.api_per_year())
    add_yearly("A hosted API instead of all of it",
               [&](const FleetYear& year) { return money_text(one, year.api_per_year()); });
  add_yearly("Power for the site to provide, kW", [&](const FleetYear& year) {
    const Figure kw = yearly_cost(year.order, one.prices).kw;
    return amount_text(kw ? Figure(*kw + year.order.present_kw) : Figure());
  });
  page.heading("What to buy, and when");
  page.table(rows, stressed);
  page.note(
      fmt::format("Each year is paid for at its start, at today's prices. The cost of tokens has "
                  "{}the running of the whole fleet.",
                  is_bought ? fmt::format("purchases spread over {}, and ",
                                          counted(one.prices.depreciation_years, "year"))
                            : ""));
}

std::string group_words(const ReplicaGroup& group) {
  if (group.kind == ReplicaGroup::Kind::mixed)
    return fmt::format("{} owned and {} added", amount_text(group.owned_gpus),
                       amount_text(group.added_gpus));
  return amount_text(group.owned_gpus + group.added_gpus) +
         (group.kind == ReplicaGroup::Kind::owned ? " owned" : "");
}

void add_groups(const SizedCandidate& one, Page& page) {
  const Fleet& fleet = one.fleet.value();
  CellRows rows{{fleet.years.size() > 1 ? "Year" : "", one.services.empty() ? "" : "Service",
                 "Share", "GPUs at its peak", "Layout, with spares"}};
  for (std::size_t year = 0; year < fleet.years.size(); ++year) {
    std::string number = fleet.years.size() > 1 ? std::to_string(year + 1) : "";
    for (const ServiceYear& service : fleet.years[year].services) {
      std::string name = service.name + (service.deadline ? " (in the troughs)" : "");
      for (const ReplicaGroup& group : service.groups) {
        std::string layout = to_text(group.spared);
        if (group.kind == ReplicaGroup::Kind::mixed)
          layout += group.spared.pools.front().gpu.is_null() ? "; the owned GPUs prefill"
                                                             : "; the owned GPUs decode";
        rows.push_back({std::exchange(number, ""), std::exchange(name, ""),
                        percent_text(group.share), group_words(group), layout});
      }
    }
  }
  page.table(rows);
  if (std::ranges::any_of(
          rows, [](const auto& row) { return row[3].find("owned") != std::string::npos; }))
    page.note(
        "A service's router sends each group of replicas its share of the users, and each group "
        "meets the SLO by itself.");
}

ChartSeries steps_of(const std::string& name, int colour, const Shifts& gpus) {
  ChartSeries series{name, colour, ChartSeries::Style::line};
  for (double hour = 0; const Shift& shift : transformed(gpus, std::identity())) {
    const std::string detail =
        fmt::format("{}: {} from hour {}", name, counted(shift.count, "GPU"), amount_text(hour));
    series.points.push_back({hour, 1.0 * shift.count, detail});
    series.points.push_back({hour += shift.length.value / 3600, 1.0 * shift.count, detail});
  }
  return series;
}

void add_day(const FleetYear& year, Page& page) {
  Chart chart{"GPUs in use through the busiest year's day", {"Hours"}, {"GPUs"}};
  const auto add = [&](const std::string& name, const Shifts& gpus) {
    if (!gpus.empty())
      chart.series.push_back(
          steps_of(name, static_cast<int>(chart.series.size()) % chart_colours, gpus));
  };
  for (const ServiceYear& service : year.services)
    add(service.name.empty() ? "needed" : service.name, service.gpus_by_time);
  if (year.order.hired_per_year > 0) add("of those, hired", year.hired);
  if (!chart.series.empty()) page.charts({chart});
}

void add_ways(const SizedCandidate& one, Page& page) {
  const FleetYear& year = one.fleet->years.back();
  CellRows rows{{one.purchase.years.empty() ? "" : "In the last year", "GPUs added",
                 "GPU-hours hired", "A year, with the present cluster's running"}};
  if (year.order.present_kw == 0) rows.front().back() = "A year";
  const auto add = [&](const std::string& name, const Order& order, double hours) {
    const Figure cost = yearly_cost(order, one.prices).total;
    rows.push_back(
        {name, amount_text(order.at(one.prices).gpus), amount_text(hours),
         money_text(one, cost && order.present_per_year ? Figure(*cost + *order.present_per_year)
                                                        : Figure())});
  };
  if (year.order.hired_per_year > 0)
    add("Own the base and hire the peak", year.order, year.hired_gpu_hours());
  add(one.prices.rented ? "Rent all of it all year" : "Own all of it",
      year.owning_all.value_or(year.order), 0);
  if (const Figure api = year.api_per_year())
    rows.push_back({"A hosted API", "0", "0", money_text(one, api)});
  if (rows.size() == 2) return;
  page.subheading("Own, hire or call an API");
  page.table(rows, 1);
}

}  // namespace

void add_plan_section(const SizeResult& result, const ShownCandidates& shown, Page& page) {
  if (const SizedCandidate* winner = result.winner()) {
    add_plan_figures(*winner, result.options.discount_rate, page);
    add_years(*winner, page);
  }
  CellRows rows{{"Candidate", "Nodes, year by year", "GPUs", "80% range", "First year", "All years",
                 "Present value"}};
  for (const SizedCandidate* one : shown) {
    std::string name = one->feasible() ? one->name : one->name + " (ruled out)";
    if (one == result.winner() && shown.size() > 1) name += " (cheapest)";
    std::vector<std::string> nodes;
    for (int before = 0; const Order& order : one->purchase.years) {
      nodes.push_back(amount_text(order.at(one->prices).nodes - before));
      before = order.at(one->prices).nodes;
    }
    const auto& cash = one->fleet->cash;
    const Figure value = result.ranking.costs[one - result.candidates.data()];
    rows.push_back(
        {name, join(nodes, " + "), amount_text(one->purchase.equipment.gpus), gpu_range_words(*one),
         money_text(*one, cash ? Figure(cash->years.front().cash()) : Figure()),
         money_text(*one, cash ? Figure(cash_in_all(*cash)) : Figure()), money_text(*one, value)});
  }
  if (result.ranking.credits_book_value)
    rows.front().back() = "Present value, less what is not yet depreciated";
  page.heading("The candidates");
  page.table(rows, result.winner() != nullptr ? 1 : 0);
}

void add_fleet_section(const SizedCandidate& one, Page& page) {
  page.heading("Which GPUs serve what");
  add_groups(one, page);
  add_day(one.fleet->busiest(), page);
  add_ways(one, page);
}

}  // namespace rackcast
