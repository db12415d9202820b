#include "sim/study/size/prices.hpp"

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

double read_term(const Value& value) {
  const std::string text = lower_case(value.as_text());
  if (folded_name(text) == "ondemand") return 0;
  const auto words = split_words(text);
  const auto count = words.size() == 2 ? parse_number(words[0]) : std::nullopt;
  if (count > 0 && words[1].starts_with("year")) return *count;
  if (count > 0 && words[1].starts_with("month")) return *count / months;
  value.fail("expected `on_demand`, or a term such as '3 years' or '6 months'");
}

double read_dollars(const Value& value, std::string_view per) {
  const std::string suffix = per.empty() ? "" : "/" + lower_case(per);
  std::string text = replace_all(value.as_text(), " ", "");
  const std::string lowered = lower_case(text);
  const std::size_t slash = std::min(text.find('/'), text.size());
  const bool right_unit =
      replace_all(replace_all(lowered.substr(slash), "hour", "h"), "hr", "h") == suffix;
  text.resize(slash);
  const std::string bare =
      replace_all(replace_all(replace_all(text, "$", ""), "USD", ""), "usd", "");
  if (!right_unit || bare == text) {
    value.fail(fmt::format("expected dollars with their unit, as in \"{} USD{}{}\"",
                           per.empty() ? "300k" : "2.5", per.empty() ? "" : "/", per));
  }
  // No one quotes a server or a year to a tenth of a cent, so "300,000" cannot be 300.
  const auto groups = split(bare, ',');
  const bool is_large = per.empty() || per == "year";
  const bool grouped = is_large && groups.size() == 2 && groups.back().size() == 3 &&
                       bare.find('.') == std::string::npos;
  Value amount(grouped ? replace_all(bare, ",", "") : bare);
  amount.set_place(value.place());
  if (is_large || per.ends_with("month")) amount.refuse_grouping_point();
  return amount.as_number(0, 1e15);
}

/// Memory is quoted by the gigabyte and storage by the terabyte, but either will do for both.
double read_dollars_per_gb(const Value& value) {
  constexpr double gb_per_tb = 1000;
  return lower_case(value.as_text()).ends_with("tb") ? read_dollars(value, "TB") / gb_per_tb
                                                     : read_dollars(value, "GB");
}

double price_of_tiers(const Equipment& equipment, const Prices& prices) {
  return equipment.memory_gb * prices.memory_per_gb.value_or(0) +
         equipment.storage_gb * prices.storage_per_gb.value_or(0);
}

const Settings<Prices>& price_settings() {
  using namespace setting;
  const Type<double> per_gb{read_dollars_per_gb, {}, schema::ref("quantity")};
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
      {"own", &Prices::own_per_gpu_hour, dollars("h"), "Of owning a GPU, such as 1.40 USD/h"},
      {"rent", &Prices::rent_per_gpu_hour, dollars("h"), "Of renting a GPU, such as 2.50 USD/h"},
      {"rent_term", &Prices::rent_years, Type<double>{read_term, {}, text().schema},
       "How long the rent binds, such as 3 years; or `on_demand`"},
      {"power", &Prices::kw_per_gpu, kilowatts(),
       "For each GPU, with its share of hosts and cooling"},
      {"server", &Prices::server, dollars(), "Such as 300k USD"},
      {"nic", &Prices::nic, dollars(), "Of a network card"},
      {"switch", &Prices::network_switch, dollars(), "Of a network switch"},
      {"memory", &Prices::memory_per_gb, per_gb, "Of buying memory for KV tiers, such as 8 USD/GB"},
      {"storage", &Prices::storage_per_gb, per_gb,
       "Of buying storage for them, such as 150 USD/TB"},
      {"depreciation_years", &Prices::depreciation_years, number(0.1, 50), "Life of the equipment"},
      {"hosting", &Prices::hosting_per_kw_month, dollars("kW/month"), "Such as 150 USD/kW/month"},
      {"electricity", &Prices::electricity_per_kwh, dollars("kWh"), "Such as 0.10 USD/kWh"},
      {"licences", &Prices::licences_per_gpu_year, dollars("year"),
       "For each GPU, such as 4500 USD/year"}};
  return table;
}

/// Reads the keys of the map that are a shipped preset's, or else those that are the user's. Later
/// maps override earlier ones.
void read_prices(const Value& map, bool users, Prices& prices) {
  map.allow_keys(price_settings().keys());
  const bool was_quoted = prices.is_quoted();
  Value given = Value::map();
  for (const auto& [key, value] : map.entries()) {
    if (value.is_null() || is_from_preset(value, "prices") == users) continue;
    given.set(key, value);
    if (users) prices.users_keys.insert(key);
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
void own_from_quote(const Equipment& owned, const Prices& prices, YearlyCost& cost) {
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
  running += amount(kw * hours_per_year, prices.electricity_per_kwh,
                    AssumedPrices::electricity_per_kwh, "electricity", "/kWh", 1);
  cost.own = *cost.outlay / years + running;
  if (!assumptions.empty())
    cost.missing.push_back("beside the server's quote, these are assumed: " +
                           join(assumptions, ", "));
}

}  // namespace

setting::Type<double> setting::dollars(std::string_view per) {
  return {
      [per](const Value& value) { return read_dollars(value, per); }, {}, schema::ref("quantity")};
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
                  .licences = priced(order.at(prices).gpus, prices.licences_per_gpu_year)};
  if (const auto kw = priced(owned.gpus, prices.kw_per_gpu)) {
    cost.hosting = priced(*kw * months, prices.hosting_per_kw_month);
    cost.electricity = priced(*kw * hours_per_year, prices.electricity_per_kwh);
  }
  if (prices.server) {
    own_from_quote(owned, prices, cost);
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
  if (cost.own) *cost.own += owned.gpus * licence;
  if (cost.rent) {
    *cost.rent += order.rented.gpus * licence +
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
