#include "sim/study/size/money/prices.hpp"

#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

constexpr Equipment two_nodes{.nodes = 2, .gpus = 16, .nics = 16, .switches = 1};

Prices h200_prices(const std::string& own) {
  return load_prices(yaml("{hosting: 100 USD/kW/month, electricity: $0.10/kWh, depreciation_years: "
                          "5, nic: 1k USD}"),
                     yaml(own), load_accelerator("h200"));
}

TEST(Prices, QuotesGiveTheYearlyCost) {
  const YearlyCost cost = yearly_cost(
      {two_nodes, two_nodes},
      h200_prices("{server: '$300,000', switch: 20000 USD, power: 1.25 kW, rent: 3 USD/h}"));
  EXPECT_DOUBLE_EQ(*cost.purchase, 636'000);
  const double running = 20 * (100 * 12 + 0.1 * 8760);
  EXPECT_DOUBLE_EQ(*cost.total, 636'000 / 5.0 + running);
  EXPECT_DOUBLE_EQ(*cost.break_even_months, 636'000 / (16 * 3 * 8760 - running) * 12);
}

TEST(Prices, APointThatMayPartThousandsIsRefused) {
  EXPECT_TRUE(
      contains(error_of([] { h200_prices("{server: 300.000 USD}"); }), "write 300000 or 300"));
  EXPECT_EQ(error_of([] { h200_prices("{server: 300000.00 USD, rent: 2.125 USD/h}"); }), "");
}

TEST(Prices, AServersQuoteCountsInFullWhereAnotherIsMissingAndThatIsNamed) {
  const auto cost_of = [](const std::string& server) {
    return yearly_cost({two_nodes, two_nodes}, h200_prices("{server: " + server + "}"));
  };
  const YearlyCost cheap = cost_of("300k USD");
  EXPECT_FALSE(cheap.purchase);
  EXPECT_TRUE(contains(cheap.missing.at(0), "prices.switch"));
  EXPECT_DOUBLE_EQ(*cheap.assumed, AssumedPrices::network_switch / 5);
  EXPECT_NEAR(*cost_of("900k USD").total - *cheap.total, 2 * 600'000 / 5.0, 1e-6);
}

TEST(Prices, OnlyARentThatCanBeSwitchedOffHasAShareOfTheYear) {
  const Order order{{.nodes = 18, .gpus = 72}, {.nodes = 2, .gpus = 8}};
  const Prices bound = h200_prices("{own: 1 USD/h, rent: 18 USD/h, rent_term: 3 years}");
  const YearlyCost cost = yearly_cost(order, bound);
  EXPECT_DOUBLE_EQ(*cost.rent, 8 * 18 * 8760);
  EXPECT_FALSE(cost.break_even_share);
  EXPECT_TRUE(contains(buy_or_rent(order, bound, cost),
                       "owning 72 GPUs costs 50% less a year than renting 8 on a 3-year term"));
  const Prices hourly = h200_prices("{own: 1 USD/h, rent: 18 USD/h, rent_term: on_demand}");
  EXPECT_DOUBLE_EQ(*yearly_cost(order, hourly).break_even_share, 0.5);
}

TEST(Prices, NeedTheirUnit) {
  for (const char* wrong : {"{rent: 3}", "{rent: 3 USD}", "{server: 3 EUR/h}", "{rent: 3 USD/day}"})
    EXPECT_TRUE(contains(error_of([&] { h200_prices(wrong); }), "with their unit")) << wrong;
  EXPECT_TRUE(contains(error_of([] { h200_prices("{rent_term: 3}"); }), "3 years"));
}

}  // namespace
}  // namespace rackcast::testing
