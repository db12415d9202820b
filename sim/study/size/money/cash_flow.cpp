#include "sim/study/size/money/cash_flow.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {

std::optional<CashFlow> cash_flow(std::span<const Order> orders, const Prices& prices,
                                  double discount_rate) {
  const double life = prices.depreciation_years;
  const auto kept = static_cast<std::size_t>(std::ceil(life));
  const bool is_bought = !prices.rented && prices.server;
  const auto years = static_cast<double>(orders.size());
  CashFlow flow;
  int nodes = 0;
  double paid = 0;
  for (const Order& order : orders) {
    const YearlyCost cost = yearly_cost(order, prices);
    if (!cost.total) return std::nullopt;
    const double price = is_bought ? cost.outlay.value() : 0;
    YearOfCash year{.nodes_bought = order.at(prices).nodes - nodes,
                    .outlay = price - paid,
                    .running = *cost.total - price / life,
                    .cost = *cost.total};
    if (is_bought && flow.years.size() >= kept) {
      const YearOfCash& worn = flow.years[flow.years.size() - kept];
      year.nodes_replaced = worn.nodes_bought + worn.nodes_replaced;
      year.outlay += worn.outlay;
    }
    const auto past = static_cast<double>(flow.years.size());
    flow.present_value += year.cash() / std::pow(1 + discount_rate, past);
    flow.book_value +=
        year.outlay * std::max(0.0, 1 - (years - past) / life) / std::pow(1 + discount_rate, years);
    flow.years.push_back(year);
    nodes = order.at(prices).nodes;
    paid = price;
  }
  return flow;
}

}  // namespace rackcast
