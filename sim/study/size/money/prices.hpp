// Dated prices, and what a purchase costs and draws. A price that is not known is never zero.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/settings/types.hpp"
#include "sim/plan/cache/kv_tiers.hpp"
#include "sim/study/size/money/currency.hpp"
#include "topologies/cluster_spec.hpp"

namespace rackcast {

inline constexpr double hours_per_year = 8760;

/// Of a hosted API, for a million tokens.
struct ApiPrice {
  double input = 0;
  double output = 0;
};

struct Prices {
  std::string currency{dollars_code};
  Currencies users_currencies;
  std::string date;
  std::string source;
  std::string note;
  bool rented = false;               ///< Else owned.
  std::set<std::string> users_keys;  ///< Those that the user gives, and not a shipped list.

  std::optional<double> own_per_gpu_hour;
  std::optional<double> rent_per_gpu_hour;
  std::optional<double> rent_years;  ///< For how long the rent is owed; 0 on demand.
  std::optional<double> kw_per_gpu;  ///< With its share of hosts, network and cooling.
  double assumed_kw_per_gpu = 0;

  std::optional<double> server;
  std::optional<double> rack;  ///< Where it is quoted, `server` is a node's share of it.
  std::optional<int> rack_nodes;
  std::optional<double> nic;
  std::optional<double> network_switch;
  double depreciation_years = 4;
  std::optional<double> hosting_per_kw_month;
  std::optional<double> electricity_per_kwh;
  std::optional<double> licences_per_gpu_year;

  std::optional<double> memory_per_gb;  ///< To buy, for KV tiers; like the next.
  std::optional<double> storage_per_gb;
  std::optional<ApiPrice> api;

  std::optional<double> per_gb(Medium medium) const {
    return medium == Medium::memory ? memory_per_gb : storage_per_gb;
  }
  const char* basis() const { return rented ? "rent" : "own"; }
  bool quotes_rent() const { return users_keys.contains("rent"); }
  bool quotes_owning() const {
    return users_keys.contains("own") || users_keys.contains("server") ||
           users_keys.contains("rack");
  }
  bool is_quoted() const { return quotes_rent() || quotes_owning(); }
};

/// What stands in beside a server's quote for the parts that have none. They are round figures of
/// our own choice.
struct AssumedPrices {
  static constexpr double nic = 1500;
  static constexpr double network_switch = 30'000;
  static constexpr double hosting_per_kw_month = 150;
  static constexpr double electricity_per_kwh = 0.10;
  static constexpr double power_over_tdp = 2;
};

EmbeddedFolder price_presets();
Value prices_schema();
/// `shared` is a scenario's `prices` and `own` a candidate's; either may be null.
Prices load_prices(const Value& shared, const Value& own, const Accelerator& gpu);
/// Refuses a name under `gpus` that is no GPU preset and none of `all`, or for a candidate's own
/// prices, that is not its `gpu`.
void check_priced_gpus(const Value& shared, const Value& own, const Accelerator& gpu,
                       std::span<const Accelerator> all);

/// Turns a rack's quote into a server's, and sets the currency. Shipped prices are in dollars, so
/// another currency leaves none of them. Throws an InputError for what is then lacking.
void settle_quotes(const ClusterSpec& cluster, const std::string& currency, Prices& prices);
ApiPrice read_api_price(const Value& map);

namespace setting {
Type<double> kilowatts();
}  // namespace setting

struct Equipment {
  int nodes = 0;
  int gpus = 0;
  int nics = 0;
  int switches = 0;
  double memory_gb = 0;  ///< Of the KV tiers, like the next.
  double storage_gb = 0;
};

/// What serves a deployment either way: a rack that is bought whole is rented by the node.
struct Order {
  Equipment owned;
  Equipment rented;
  /// By which a GPU's mean draw through the year is below its power limit.
  double undrawn_kw_per_gpu = 0;
  double hired_per_year = 0;  ///< What is paid for GPUs that are hired by the hour.
  /// Of the cluster that is there already: its peak and mean power, and its running cost for a
  /// year.
  double present_kw = 0;
  double present_mean_kw = 0;
  std::optional<double> present_per_year = 0;

  const Equipment& at(const Prices& prices) const { return prices.rented ? rented : owned; }
};

struct YearlyCost {
  std::optional<double> kw;  ///< At the peak, on the prices' basis.
  std::optional<double> mean_kw;
  double present_kw = 0;  ///< As in the order.
  std::optional<double> purchase;
  std::optional<double> depreciation;
  std::optional<double> hosting;
  std::optional<double> electricity;
  std::optional<double> licences;
  double kv_tiers = 0;  ///< The depreciation of those that have a price, on the prices' basis.
  std::optional<double> outlay;   ///< The purchase, with what is assumed of it.
  std::optional<double> assumed;  ///< The part of `own` that AssumedPrices stand for.
  std::optional<double> own;  ///< From the server's quote if there is one, else by the GPU-hour.
  std::optional<double> rent;
  std::optional<double> total;             ///< `own` or `rent`, as the prices say.
  std::optional<double> break_even_share;  ///< Only of a rent that can be switched off.
  std::optional<double> break_even_months;
  std::vector<std::string> missing;
};

/// Says which prices of KV tiers are lacking; empty where none is.
std::string unpriced_tiers(const Equipment& equipment, const Prices& prices);
YearlyCost yearly_cost(const Order& order, const Prices& prices);
/// Hosting, electricity and licences for a year, of GPUs that are paid for already. Nothing where
/// that would need a rate in a currency that is not given.
std::optional<double> running_cost(int gpus, double undrawn_kw_per_gpu, const Prices& prices);
/// Owning against renting in a sentence; empty where either cost is unknown.
std::string buy_or_rent(const Order& order, const Prices& prices, const YearlyCost& cost);

}  // namespace rackcast
