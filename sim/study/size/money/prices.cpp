#include "sim/study/size/money/prices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::string_view usual_prices = "inferencex-2026-04";
constexpr double months = 12;

std::optional<double> priced(double count, const std::optional<double>& price) {
  if (count == 0) return 0;
  return price ? std::optional(count * *price) : std::nullopt;
}

/// Hosts, network and cooling are taken to draw as much at any load.
double mean_kw_of(double peak_kw, int gpus, double undrawn_kw_per_gpu) {
  return std::max(0.0, peak_kw - gpus * undrawn_kw_per_gpu);
}

double read_term(const Value& value) {
  const std::string text = lower_case(value.as_text());
  if (folded_name(text) == "ondemand") return 0;
  const auto words = split_words(text);
  const auto count = words.size() == 2 ? parse_number(words[0]) : std::nullopt;
  if (count > 0 && words[1].starts_with("year")) return *count;
  if (count > 0 && words[1].starts_with("month")) return *count / months;
  value.fail("expected `on_demand`, or a term such as '3 years' or '6 months'");
}

/// Memory is quoted by the gigabyte and storage by the terabyte, but either will do for both.
double read_money_per_gb(const Value& value) {
  constexpr double gb_per_tb = 1000;
  return lower_case(value.as_text()).ends_with("tb") ? setting::money("TB").read(value) / gb_per_tb
                                                     : setting::money("GB").read(value);
}

double price_of_tiers(const Equipment& equipment, const Prices& prices) {
  return equipment.memory_gb * prices.memory_per_gb.value_or(0) +
         equipment.storage_gb * prices.storage_per_gb.value_or(0);
}

const Settings<ApiPrice>& api_price_settings() {
  using namespace setting;
  static const Settings<ApiPrice> table{
      {"input", &ApiPrice::input, money("M"), "Of a million tokens, such as 0.60 USD/M", required},
      {"output", &ApiPrice::output, money("M"), "Of a million tokens", required}};
  return table;
}

const Settings<Prices>& price_settings() {
  using namespace setting;
  const Type<double> per_gb{read_money_per_gb, {}, schema::ref("quantity")};
  static const Settings<Prices> table{
      {"preset", text().schema, "What the other keys override: a preset or a file"},
      {"name", text().schema, "A label"},
      {"date", &Prices::date,
       Type<std::string>{text().read, {}, schema::type(Value::list({"string", "number"}))},
       "When the prices held"},
      {"source", &Prices::source, text(), "Where they come from"},
      {"note", &Prices::note, text(), "Shown with them"},
      {"basis", &Prices::rented, choice<bool>({"own", "rent"}), "Which cost ranks the candidates"},
      {"gpus", schema::type("object").set("additionalProperties", schema::ref("prices")),
       "Prices for each GPU, by its name"},
      {"own", &Prices::own_per_gpu_hour, money("h"), "Of owning a GPU, such as 1.40 USD/h"},
      {"rent", &Prices::rent_per_gpu_hour, money("h"), "Of renting a GPU, such as 2.50 USD/h"},
      {"rent_term", &Prices::rent_years, Type<double>{read_term, {}, text().schema},
       "How long the rent binds, such as 3 years; or `on_demand`"},
      {"power", &Prices::kw_per_gpu, kilowatts(),
       "For each GPU, with its share of hosts and cooling"},
      {"server", &Prices::server, money(), "Such as 300k USD"},
      {"rack", &Prices::rack, money(), "In place of `server`, such as 3M USD"},
      {"rack_nodes", &Prices::rack_nodes, whole(1, 1024),
       "The nodes that a rack's quote is for; by default those of a scale-up domain"},
      {"api_price", &Prices::api, api_price_settings().type(), "Of a hosted API, to compare with"},
      {"nic", &Prices::nic, money(), "Of a network card"},
      {"switch", &Prices::network_switch, money(), "Of a network switch"},
      {"memory", &Prices::memory_per_gb, per_gb, "Of buying memory for KV tiers, such as 8 USD/GB"},
      {"storage", &Prices::storage_per_gb, per_gb,
       "Of buying storage for them, such as 150 USD/TB"},
      {"depreciation_years", &Prices::depreciation_years, number(0.1, 50), "Life of the equipment"},
      {"hosting", &Prices::hosting_per_kw_month, money("kW/month"), "Such as 150 USD/kW/month"},
      {"electricity", &Prices::electricity_per_kwh, money("kWh"), "Such as 0.10 USD/kWh"},
      {"licences", &Prices::licences_per_gpu_year, money("year"),
       "For each GPU, such as 4500 USD/year"}};
  return table;
}

/// Reads the keys of the map that are a shipped preset's, or else those that are the user's. Later
/// maps override earlier ones.
void read_prices(const Value& map, bool users, Prices& prices) {
  constexpr auto labels =
      std::to_array<std::string_view>({"name", "date", "source", "note", "gpus", "preset"});
  map.allow_keys(price_settings().keys());
  const bool was_quoted = prices.is_quoted();
  Value given = Value::map();
  for (const auto& [key, value] : map.entries()) {
    if (value.is_null() || is_from_preset(value, "prices") == users) continue;
    given.set(key, value);
    if (!users) continue;
    prices.users_keys.insert(key);
    if (std::ranges::count(labels, key) == 0) prices.users_currencies.note(value);
  }
  if (given.find("server") != nullptr) {
    if (const Value* rack = given.find("rack"))
      rack->fail("and `server` are two prices of one thing; keep one");
    prices.rack.reset();
  }
  // A preset's source and term must not vouch for a price that the user has replaced.
  if (prices.is_quoted() && !was_quoted) {
    if (!prices.users_keys.contains("source"))
      prices.source = "the scenario's own prices, and otherwise " + prices.source;
    prices.note.clear();
  }
  if (prices.quotes_rent() && !prices.users_keys.contains("rent_term")) prices.rent_years.reset();
  prices = price_settings().read(given, prices);
}

bool is_name_of(const std::string& name, const Accelerator& gpu) {
  return equal_ignoring_case(name, gpu.name) || equal_ignoring_case(name, gpu.preset);
}

/// The price list, the scenario's keys beside it, and a candidate's own, which may be null.
std::array<Value, 3> price_levels(const Value& shared, const Value& own) {
  Value spec = shared.is_map() ? shared : Value::map({{"preset", shared}});
  const Value preset = spec.find("preset") != nullptr ? spec.at("preset") : Value(usual_prices);
  spec.erase("preset");
  return {resolve_preset(preset, price_presets(), "prices"), spec, own};
}

/// The server's quote, with each other part at its own quote or as assumed.
void own_from_quote(const Order& order, const Prices& prices, YearlyCost& cost) {
  const Equipment& owned = order.owned;
  std::vector<std::string> assumptions;
  cost.assumed = 0;
  const auto amount = [&](double count, const std::optional<double>& price, double assumed,
                          std::string_view key, std::string_view unit, double years) {
    if (price || count == 0) return count * price.value_or(0);
    assumptions.push_back(fmt::format("prices.{} as {} USD{}", key, number_text(assumed), unit));
    *cost.assumed += count * assumed / years;
    return count * assumed;
  };
  const double years = prices.depreciation_years;
  cost.outlay = owned.nodes * *prices.server + price_of_tiers(owned, prices);
  *cost.outlay += amount(owned.nics, prices.nic, AssumedPrices::nic, "nic", "", years);
  *cost.outlay += amount(owned.switches, prices.network_switch, AssumedPrices::network_switch,
                         "switch", "", years);
  if (assumptions.empty()) {
    cost.purchase = cost.outlay;
    cost.depreciation = *cost.outlay / years;
  }
  const double kw = owned.gpus * prices.kw_per_gpu.value_or(prices.assumed_kw_per_gpu);
  if (!prices.kw_per_gpu)
    assumptions.push_back(
        fmt::format("prices.power as {} kW", number_text(prices.assumed_kw_per_gpu)));
  double running = amount(kw * months, prices.hosting_per_kw_month,
                          AssumedPrices::hosting_per_kw_month, "hosting", "/kW/month", 1);
  running += amount(mean_kw_of(kw, owned.gpus, order.undrawn_kw_per_gpu) * hours_per_year,
                    prices.electricity_per_kwh, AssumedPrices::electricity_per_kwh, "electricity",
                    "/kWh", 1);
  cost.own = *cost.outlay / years + running;
  if (!assumptions.empty())
    cost.missing.push_back("beside the server's quote, these are assumed: " +
                           join(assumptions, ", "));
}

}  // namespace

ApiPrice read_api_price(const Value& map) { return api_price_settings().read(map); }

void settle_quotes(const ClusterSpec& cluster, const std::string& currency, Prices& prices) {
  prices.currency = currency;
  const Place place{.key = "prices"};
  if (prices.rack) {
    const int domain = cluster.gpus_per_domain / cluster.gpus_per_node;
    if (!prices.rack_nodes && domain <= 1) {
      throw InputError(
          {.key = "prices.rack"},
          cluster.name +
              " does not come in racks; say how many nodes the quote is for in prices.rack_nodes");
    }
    prices.rack_nodes = prices.rack_nodes.value_or(domain);
    prices.server = *prices.rack / *prices.rack_nodes;
  }
  if (currency == dollars_code) return;
  if (!prices.users_keys.contains("own")) prices.own_per_gpu_hour.reset();
  if (!prices.quotes_rent()) prices.rent_per_gpu_hour.reset();
  std::vector<std::string> lacking;
  for (const std::string key : {"nic", "switch", "hosting", "electricity"}) {
    if (prices.server && !prices.users_keys.contains(key)) lacking.push_back("prices." + key);
  }
  if (lacking.empty()) return;
  throw InputError(place, fmt::format("what is assumed beside a quote is in dollars, and is not "
                                      "converted; give {} for {}, as 0 {} where it is included",
                                      join(lacking, ", "), cluster.name, currency));
}

setting::Type<double> setting::kilowatts() {
  return {[](const Value& value) { return value.as_power().value / 1000; },
          {},
          schema::ref("quantity")};
}

Value prices_schema() { return schema::preset(price_presets(), price_settings().schema()); }

Prices load_prices(const Value& shared, const Value& own, const Accelerator& gpu) {
  if (const Value* nested = own.find("preset"))
    nested->fail("candidates share one price list; name it in the scenario's `prices`");
  const auto levels = price_levels(shared, own);
  Prices prices{.date = "undated",
                .source = "the price list",
                .assumed_kw_per_gpu = AssumedPrices::power_over_tdp * gpu.power.value / 1000};
  // Whatever the user says, at any level, outranks all that a shipped list does.
  for (const bool users : {false, true}) {
    for (const Value& level : levels) {
      if (level.is_null()) continue;
      read_prices(level, users, prices);
      const Value* gpus = level.find("gpus");
      if (gpus == nullptr) continue;
      for (const auto& [name, listed] : gpus->entries()) {
        listed.allow_keys(price_settings().keys());
        if (is_name_of(name, gpu)) read_prices(listed, users, prices);
      }
    }
  }
  return prices;
}

void check_priced_gpus(const Value& shared, const Value& own, const Accelerator& gpu,
                       std::span<const Accelerator> all) {
  const auto levels = price_levels(shared, own);
  for (const Value& level : levels) {
    if (level.find("gpus") == nullptr) continue;
    for (const Value::Entry& entry : level.at("gpus").entries()) {
      const auto is_named = [&](const Accelerator& one) { return is_name_of(entry.key, one); };
      const bool is_known =
          std::ranges::any_of(all, is_named) || find_embedded(gpu_presets(), lower_case(entry.key));
      if (&level == &levels.back() ? is_named(gpu) : is_known) continue;
      entry.value.fail(fmt::format(
          "{} names no GPU here, so its prices would not be used; write a GPU's name, such as {}, "
          "or give them as a candidate's own `prices`",
          in_quotes(entry.key), in_quotes(gpu.name)));
    }
  }
}

std::string unpriced_tiers(const Equipment& equipment, const Prices& prices) {
  std::vector<std::string> keys;
  if (equipment.memory_gb > 0 && !prices.memory_per_gb) keys.emplace_back("prices.memory");
  if (equipment.storage_gb > 0 && !prices.storage_per_gb) keys.emplace_back("prices.storage");
  if (keys.empty()) return "";
  return "its KV tiers are taken to come with the servers; to price and size them, give " +
         join(keys, " and ");
}

YearlyCost yearly_cost(const Order& order, const Prices& prices) {
  const Equipment& owned = order.owned;
  YearlyCost cost{.kw = priced(order.at(prices).gpus, prices.kw_per_gpu),
                  .present_kw = order.present_kw,
                  .licences = priced(order.at(prices).gpus, prices.licences_per_gpu_year)};
  if (cost.kw) cost.mean_kw = mean_kw_of(*cost.kw, order.at(prices).gpus, order.undrawn_kw_per_gpu);
  if (const auto kw = priced(owned.gpus, prices.kw_per_gpu)) {
    cost.hosting = priced(*kw * months, prices.hosting_per_kw_month);
    cost.electricity =
        priced(mean_kw_of(*kw, owned.gpus, order.undrawn_kw_per_gpu) * hours_per_year,
               prices.electricity_per_kwh);
  }
  if (prices.server) {
    own_from_quote(order, prices, cost);
  } else {
    cost.own = priced(owned.gpus * hours_per_year, prices.own_per_gpu_hour);
    if (cost.own) *cost.own += price_of_tiers(owned, prices) / prices.depreciation_years;
    cost.missing.push_back(fmt::format(
        "a cost of owning from quotes needs prices.server{}",
        cost.own ? "; the all-in figure by the GPU-hour stands in" : "; or give prices.own"));
  }
  cost.rent = priced(order.rented.gpus * hours_per_year, prices.rent_per_gpu_hour);
  if (!cost.rent) cost.missing.emplace_back("the cost of renting needs prices.rent");
  // Software is licensed on rented GPUs too.
  const double licence = prices.licences_per_gpu_year.value_or(0);
  if (cost.own) *cost.own += owned.gpus * licence + order.hired_per_year;
  if (cost.rent) {
    *cost.rent += order.rented.gpus * licence + order.hired_per_year +
                  price_of_tiers(order.rented, prices) / prices.depreciation_years;
  }
  cost.kv_tiers = price_of_tiers(order.at(prices), prices) / prices.depreciation_years;
  if (const std::string tiers = unpriced_tiers(order.at(prices), prices); !tiers.empty())
    cost.missing.push_back(tiers);
  cost.total = prices.rented ? cost.rent : cost.own;

  if (cost.own && cost.rent > 0 && prices.rent_years == 0)
    cost.break_even_share = *cost.own / *cost.rent;
  if (cost.purchase && cost.rent) {
    const double saved = *cost.rent - (*cost.own - *cost.depreciation);
    if (saved > 0) cost.break_even_months = *cost.purchase / saved * months;
  }
  return cost;
}

std::optional<double> running_cost(int gpus, double undrawn_kw_per_gpu, const Prices& prices) {
  if (prices.currency != dollars_code &&
      !(prices.hosting_per_kw_month && prices.electricity_per_kwh))
    return std::nullopt;
  const double kw = gpus * prices.kw_per_gpu.value_or(prices.assumed_kw_per_gpu);
  return kw * months * prices.hosting_per_kw_month.value_or(AssumedPrices::hosting_per_kw_month) +
         mean_kw_of(kw, gpus, undrawn_kw_per_gpu) * hours_per_year *
             prices.electricity_per_kwh.value_or(AssumedPrices::electricity_per_kwh) +
         gpus * prices.licences_per_gpu_year.value_or(0);
}

std::string buy_or_rent(const Order& order, const Prices& prices, const YearlyCost& cost) {
  if (!cost.own || !(cost.rent > 0)) return {};
  const std::string owning = fmt::format("owning {} GPUs", order.owned.gpus);
  const double ratio = *cost.own / *cost.rent;
  if (cost.break_even_share) {
    const std::string renting = fmt::format("renting {} on demand", order.rented.gpus);
    if (ratio >= 1) return owning + " costs more than " + renting + ", even all year round";
    return fmt::format("{} beats {} if they are needed for over {:.3g}% of the year", owning,
                       renting, 100 * ratio);
  }
  const std::string term =
      !prices.rent_years ? "all year, on a term that is not stated (prices.rent_term)"
      : prices.rent_years >= 1
          ? fmt::format("on a {}-year term, which is owed whether or not they are used",
                        number_text(*prices.rent_years, 3))
          : fmt::format("all year, on {}-month terms", number_text(*prices.rent_years * months, 3));
  return fmt::format("{} costs {:.0f}% {} a year than renting {} {}", owning,
                     100 * std::abs(ratio - 1), ratio < 1 ? "less" : "more", order.rented.gpus,
                     term);
}

}  // namespace rackcast
