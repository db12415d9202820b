// What a plan costs in each of its years, and its present value.
#pragma once

#include "sim/study/size/money/prices.hpp"

namespace rackcast {

struct YearOfCash {
  int nodes_bought = 0;    ///< Or rented from then on.
  int nodes_replaced = 0;  ///< Bought again, at the end of their life.
  double outlay = 0;
  double running = 0;  ///< Of all that the plan has added so far, with what is hired.
  double cost = 0;     ///< The same with the year's depreciation.

  double cash() const { return outlay + running; }
};

struct CashFlow {
  std::vector<YearOfCash> years;
  /// Each year's cash is paid at its start, so the first year's is not discounted.
  double present_value = 0;
  double book_value = 0;  ///< What is not yet depreciated at the plan's end, discounted.
};

/// Each order holds all that has been added up to its year. Nothing where a cost is unknown.
std::optional<CashFlow> cash_flow(std::span<const Order> orders, const Prices& prices,
                                  double discount_rate);

}  // namespace rackcast
