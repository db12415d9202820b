#include "sim/study/size/question/options.hpp"

#include <fmt/core.h>

#include "base/settings.hpp"

namespace rackcast {
namespace {

/// The values to try: one, or a list.
setting::Type<std::vector<int>> choices_up_to(int most) {
  static constexpr std::size_t most_choices = 16;
  auto type = setting::one_or_list(setting::whole(1, most));
  type.read = [read = type.read](const Value& given) {
    std::vector<int> choices = read(given);
    if (choices.empty() || choices.size() > most_choices)
      given.fail(fmt::format("list from 1 to {} values", most_choices));
    return choices;
  };
  return type;
}

setting::Type<std::vector<Bytes>> tier_sizes_type() {
  return setting::one_or_list(setting::quantity<Bytes>("GB", 0, 1e18));
}

void read_tier_sizes(const Value& map, SearchSpace& space) {
  constexpr std::size_t most_sizes = 16;
  for (const auto& [name, list] : map.entries()) {
    const std::vector<Bytes>& sizes = space.tier_sizes[name] = tier_sizes_type().read(list);
    if (sizes.empty() || sizes.size() > most_sizes)
      list.fail(fmt::format("list from 1 to {} sizes", most_sizes));
  }
}

Settings<SearchSpace> search_space_settings() {
  using namespace setting;
  const auto degrees = choices_up_to(1024);
  const auto batches = choices_up_to(10'000'000);
  return {{"tp", &SearchSpace::tp, degrees, "The degrees to try"},
          {"pp", &SearchSpace::pp, degrees, "The degrees to try"},
          {"cp", &SearchSpace::cp, degrees, "The degrees to try"},
          {"dp", &SearchSpace::dp, degrees, "The degrees to try"},
          {"ep", &SearchSpace::ep, degrees, "The degrees to try"},
          {"dcp", &SearchSpace::dcp, degrees, "The degrees to try"},
          {"pools", &SearchSpace::pools, choices_up_to(2), "1 for one pool, 2 for disaggregated"},
          {"max_batch_tokens", &SearchSpace::max_batch_tokens, batches, "The token budgets to try"},
          {"max_batch_size", &SearchSpace::max_batch_size, batches, "The batch limits to try"},
          {"max_replica_gpus", &SearchSpace::replica_gpus, whole(1, 1024),
           "The largest replica to try"},
          {"max_gpus", &SearchSpace::most_gpus, whole(1, 100'000), "The largest deployment to try"},
          {"router", &SearchSpace::routers, one_or_list(router_type()), "The routers to try"},
          {"kv_tiers", schema::type("object").set("additionalProperties", tier_sizes_type().schema),
           "The sizes to try, by a tier's name", read_tier_sizes}};
}

void read_budget(const Value& budget, SizingOptions& options) {
  const bool yearly = budget.as_text().find('/') != std::string::npos;
  (yearly ? options.yearly_budget : options.budget) =
      setting::money(yearly ? "year" : "").read(budget);
}

setting::Type<std::vector<double>> growth_type() {
  return setting::one_or_list(setting::share(0, 1000));
}

void read_growth(const Value& given, SizingOptions& options) {
  constexpr std::size_t most_years = 10;
  const std::vector<double> shares = growth_type().read(given);
  if (shares.empty() || shares.size() > most_years)
    given.fail(fmt::format("list from 1 to {} years", most_years));
  options.growth = std::ranges::max(shares);
  if (given.is_list()) options.years = shares;
}

Settings<SizingOptions> fleet_settings() {
  using namespace setting;
  const Settings<Burst> burst{
      {"rent", &Burst::rent_per_gpu_hour, money("h"), "Of a GPU, such as 6 USD/h", required},
      {"start_time", &Burst::start_time, quantity<Duration>("s", 0, 86400),
       "From hiring a replica until it serves"}};
  const Settings<Availability> availability{
      {"target", &Availability::target, share(0.5, 1 - 1e-9), "Such as 99.9%", required},
      {"failures_per_year", &Availability::failures_per_year, number(0, 1000), "Of one node",
       required},
      {"repair_time", &Availability::repair_time, quantity<Duration>("s", 0, 1e8), "Such as 48 h",
       required}};
  return {
      {"discount_rate", &SizingOptions::discount_rate, share(0, 1), "For a plan's present value"},
      {"burst", &SizingOptions::burst, burst.type(), "GPUs that may be hired for the peaks"},
      {"reassign", &SizingOptions::reassign, flag(), "Nodes may change service during the day"},
      {"availability", &SizingOptions::availability, availability.type(),
       "From which the spares are worked out"}};
}

Settings<SizingOptions> sizing_settings() {
  using namespace setting;
  const Settings<SizingOptions> margins_and_caps{
      {"growth", growth_type().schema, "Added to the load, such as 50%; a list has each year's",
       read_growth},
      {"headroom", &SizingOptions::headroom, share(0, 4), "Spare capacity, such as 10%"},
      {"nodes_down", &SizingOptions::nodes_down, whole(0, 100),
       "Nodes that may fail with the SLO still met"},
      {"utilisation", &SizingOptions::utilisation, share(0.001, 1),
       "Mean load over the load sized for"},
      {"quality", &SizingOptions::quality, share(0.5, 1),
       "Of the model's scores, what a quantised bid must keep"},
      {"whole_racks", &SizingOptions::whole_racks, flag(), "Round up to whole racks"},
      {"budget", money().schema, "Such as 2M USD, or 500k USD/year", read_budget},
      {"power_cap", &SizingOptions::power_cap_kw, kilowatts(), "Such as 120 kW"},
      {"rack_power", &SizingOptions::rack_kw, kilowatts(), "What one rack may draw"}};
  const Settings<TrialPolicy> trials{
      {"seeds", &TrialPolicy::seeds, whole(1, 100), "Seeds on which an answer must hold"},
      {"max_requests", &TrialPolicy::most_requests, whole64(1, 1'000'000'000),
       "Bound on one simulation of the search"}};
  return margins_and_caps + fleet_settings() + trials.inside(&SizingOptions::policy) +
         search_space_settings().inside(&SizingOptions::space);
}

}  // namespace

SizingOptions load_sizing_options(const Value& sizing) {
  if (sizing.is_null()) return {};
  SizingOptions options = sizing_settings().read(sizing, {.place = sizing.place()});
  if (const Value* rate = sizing.find("discount_rate"); rate != nullptr && options.years.empty())
    rate->fail("needs a plan; give `growth` as a list, with a share for each year");
  return options;
}

Value sizing_schema() { return sizing_settings().schema(); }

}  // namespace rackcast
