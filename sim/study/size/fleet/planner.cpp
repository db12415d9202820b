#include "sim/study/size/fleet/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <set>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/size/fleet/draw.hpp"
#include "sim/study/size/fleet/timetable.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

std::vector<Workload> days_of(std::span<const ServiceLayouts> services) {
  std::vector<Workload> days;
  for (const ServiceLayouts& service : services) days.push_back(service.day);
  return days;
}

/// What all years of one candidate's fleet share.
struct FleetSetting {
  FleetSetting(const Candidate& the_candidate, std::span<const ServiceLayouts> the_services,
               const SizingOptions& the_options)
      : candidate(the_candidate),
        services(the_services),
        options(the_options),
        day(days_of(services)),
        owned(services.front().service->owned) {
    for (std::size_t index = 0; index < services.size(); ++index) {
      levels.push_back(day.levels(services[index].day));
      if (services[index].service->deadline) batches.push_back(index);
    }
    std::ranges::stable_sort(batches, {},
                             [&](std::size_t index) { return services[index].service->deadline; });
    if (!owned) return;
    const int nodes = owned->cluster().nodes.value();
    if (is_same_kind(owned->cluster(), candidate.cluster())) {
      alike_nodes = nodes;
    } else {
      other_gpus = nodes * owned->cluster().gpus_per_node;
    }
  }

  const Candidate& candidate;
  std::span<const ServiceLayouts> services;
  const SizingOptions& options;
  Day day;
  const std::optional<Candidate>& owned;
  std::vector<std::vector<double>> levels;  ///< By service.
  std::vector<std::size_t> batches;         ///< The services with a deadline, the nearest first.
  int alike_nodes = 0;                      ///< Owned, and of the candidate's kind.
  int other_gpus = 0;                       ///< Owned, and of another.
};

/// Node counts are of the candidate's kind, with the owned ones of that kind.
class YearPlanner {
 public:
  YearPlanner(const FleetSetting& setting, double growth, double load)
      : setting_(setting),
        options_(setting.options),
        cluster_(setting.candidate.cluster()),
        growth_(growth),
        load_((1 + growth) * (1 + options_.headroom) * load),
        table_(allot(setting.services, load_, setting.other_gpus, options_), setting.day,
               setting.levels, cluster_, options_) {
    if (options_.reassign || options_.burst || !setting.batches.empty()) table_.follow_the_day(1);
    if (options_.reassign) table_.prove_busiest();
  }

  void find_draws();
  /// `like` is as in `plan_fleet`.
  FleetYear plan(int least_nodes, const FleetYear* like, std::vector<std::string>& notes);

 private:
  struct BatchPart {
    std::size_t service;
    bool is_owned;
    const BatchLayout* layout;
    BatchShare share;
  };

  int nodes_for(int gpus) const { return ceil_div(gpus, cluster_.gpus_per_node); }
  double mean_load() const {
    return options_.utilisation * (options_.years.empty() ? 1 : 1 + growth_);
  }
  Duration hiring_time() const {
    return options_.burst.value().start_time.value_or(table_.start_time());
  }
  std::int64_t batch_requests(std::size_t service) const {
    const auto stated = static_cast<double>(setting_.services[service].day.requests);
    return static_cast<std::int64_t>(std::ceil(stated * load_ - 1e-6));
  }
  void find_held();
  std::optional<std::vector<BatchPart>> place_batches(int nodes) const;
  int with_room_for_batches(int nodes) const;
  FleetYear with_nodes(int nodes, const FleetYear* like) const;
  void add_power(int nodes, double hired_gpus, std::span<const BatchPart> batches,
                 Order& order) const;
  FleetYear cheapest_base(int least_nodes, int most_nodes, const FleetYear* like) const;
  std::optional<std::vector<ScenarioSpec>> judge_hiring(int base_gpus) const;
  std::optional<FleetYear> hire_the_peak(int least_nodes, int most_nodes, const FleetYear* like,
                                         std::vector<ScenarioSpec>& days,
                                         std::vector<std::string>& notes);
  void list_services(std::span<const ScenarioSpec> days, FleetYear& year) const;

  const FleetSetting& setting_;
  const SizingOptions& options_;
  const ClusterSpec& cluster_;
  double growth_;
  double load_;
  Timetable table_;
  Shifts serving_;                  ///< Added GPUs.
  std::array<Shifts, 2> kept_;      ///< From batch work, on added GPUs and on owned ones.
  std::array<Power, 2> over_idle_;  ///< Likewise.
};

void YearPlanner::find_draws() {
  for (const Allotment& group : table_.groups) {
    ScenarioSpec scenario = group.layout.counts->scenario();
    scenario.workload = setting_.services[group.service].day;
    const std::vector<Power> pools = power_over_idle(
        scenario, group.layout.counts->policy(), group.needed, mean_load() * group.load / load_);
    for (std::size_t pool = 0; pool < pools.size(); ++pool)
      over_idle_.at(group.layout.is_owned.at(pool) ? 1 : 0) += pools[pool];
  }
}

void YearPlanner::find_held() {
  serving_ = table_.held(false, options_.burst ? std::optional(Duration()) : std::nullopt);
  if (!setting_.batches.empty())
    kept_ = {table_.held(false, table_.start_time()), table_.held(true, table_.start_time())};
}

std::optional<std::vector<YearPlanner::BatchPart>> YearPlanner::place_batches(int nodes) const {
  std::array<Shifts, 2> free = kept_;
  for (Shift& slot : free[0]) slot.count = std::max(0, nodes * cluster_.gpus_per_node - slot.count);
  for (Shift& slot : free[1]) slot.count = std::max(0, setting_.other_gpus - slot.count);
  std::vector<BatchPart> parts;
  for (const std::size_t index : setting_.batches) {
    const ServiceLayouts& service = setting_.services[index];
    std::int64_t left = batch_requests(index);
    for (const bool owned : {true, false}) {
      const std::optional<BatchLayout>& layout = owned ? service.owned_batch : service.added_batch;
      if (!layout || left == 0) continue;
      BatchShare share =
          take_room(*layout, left, service.service->deadline.value(), free.at(owned ? 1 : 0));
      left -= share.requests;
      if (share.requests > 0) parts.push_back({index, owned, &*layout, std::move(share)});
    }
    if (left > 0) return std::nullopt;
  }
  return parts;
}

int YearPlanner::with_room_for_batches(int nodes) const {
  const int most = std::max(nodes, nodes_for(options_.space.most_gpus));
  const auto found = least_passing(nodes, most, nodes,
                                   [&](int tried) { return place_batches(tried).has_value(); });
  if (!found) {
    throw Infeasible(fmt::format("no fleet of up to {} GPUs does the batch work by its deadline",
                                 with_commas(options_.space.most_gpus)));
  }
  return *found;
}

void YearPlanner::add_power(int nodes, double hired_gpus, std::span<const BatchPart> batches,
                            Order& order) const {
  std::array<Power, 2> over_idle = over_idle_;
  for (const BatchPart& part : batches) {
    const BatchLayout& layout = *part.layout;
    const Accelerator& gpu = layout.run.plan.pools.front().gpu;
    const Duration deadline = setting_.services[part.service].service->deadline.value();
    const double gpus = static_cast<double>(part.share.requests) / layout.rate / deadline.value *
                        layout.replica_gpus() * mean_load() / options_.utilisation / load_;
    over_idle.at(part.is_owned ? 1 : 0) +=
        (layout.run.use_of(0).draw - gpu.power * gpu.draw.idle) * gpus;
  }
  order.undrawn_kw_per_gpu =
      undrawn_kw(cluster_.gpu, nodes * cluster_.gpus_per_node + hired_gpus, over_idle[0]);
  if (!setting_.owned) return;
  const Candidate& owned = *setting_.owned;
  const int gpus = owned.cluster().nodes.value() * owned.cluster().gpus_per_node;
  order.present_kw = gpus * owned.prices.kw_per_gpu.value_or(owned.prices.assumed_kw_per_gpu);
  const double undrawn = setting_.other_gpus > 0
                             ? undrawn_kw(owned.cluster().gpu, gpus, over_idle[1])
                             : order.undrawn_kw_per_gpu;
  order.present_mean_kw = std::max(0.0, order.present_kw - gpus * undrawn);
  order.present_per_year = running_cost(gpus, undrawn, owned.prices);
}

/// Without its services.
FleetYear YearPlanner::with_nodes(int nodes, const FleetYear* like) const {
  const Candidate& candidate = setting_.candidate;
  FleetYear year{
      .growth = growth_,
      .order = order_of(nodes - setting_.alike_nodes, setting_.alike_nodes, candidate, options_)};
  Order& order = year.order;
  nodes = setting_.alike_nodes + order.at(candidate.prices).nodes;
  const int gpus = nodes * cluster_.gpus_per_node;
  for (const Allotment& group : table_.groups) {
    if (group.layout.is_owned[0] || gpus == 0) continue;
    const Deployment all = spared(group.needed, cluster_, options_);
    for (Equipment* equipment : {&order.owned, &order.rented}) {
      add_tiers(group.layout.counts->scenario().system, all, gpus_of(all),
                std::min(1.0, 1.0 * equipment->gpus / std::max(gpus, table_.peaks_together())),
                *equipment);
    }
  }
  if (options_.burst) {
    const int replica = table_.largest_replica();
    year.hired = started_early(
        transformed(serving_,
                    [&](int held) { return round_up(std::max(0, held - gpus), replica); }),
        hiring_time());
    order.hired_per_year = year.hired_gpu_hours() * options_.burst->rent_per_gpu_hour;
  }
  add_power(nodes, year.hired_gpu_hours() / hours_per_year, place_batches(nodes).value(), order);
  if (like != nullptr) order.undrawn_kw_per_gpu = like->order.undrawn_kw_per_gpu;
  return year;
}

/// The cheapest base ends where some slot's need does. Of equals, the larger hires less.
FleetYear YearPlanner::cheapest_base(int least_nodes, int most_nodes, const FleetYear* like) const {
  least_nodes = with_room_for_batches(least_nodes);
  most_nodes = std::max(most_nodes, least_nodes);
  std::set<int, std::greater<>> bases{least_nodes, most_nodes};
  for (const Shift& slot : serving_) {
    for (const int nodes : {slot.count / cluster_.gpus_per_node, nodes_for(slot.count)})
      bases.insert(std::clamp(nodes, least_nodes, most_nodes));
  }
  const Prices& prices = setting_.candidate.prices;
  std::vector<FleetYear> years;
  years.reserve(bases.size());
  for (const int nodes : bases) years.push_back(with_nodes(nodes, like));
  return std::ranges::min(years, {}, [&](const FleetYear& year) {
    const YearlyCost cost = yearly_cost(year.order, prices);
    const bool is_priced = yearly_cost(years.front().order, prices).total.has_value();
    return std::pair(!broken_cap(year.order.at(prices), cost, cluster_, options_).empty(),
                     is_priced ? cost.total.value_or(HUGE_VAL) : 0);
  });
}

/// Each group's scenario, if every one that hires meets its SLO through a whole day.
std::optional<std::vector<ScenarioSpec>> YearPlanner::judge_hiring(int base_gpus) const {
  const auto takes_added = [](const Allotment& group) {
    return group.layout.kind() != ReplicaGroup::Kind::owned;
  };
  // Several groups share the base, so none is sure of it.
  if (std::ranges::count_if(table_.groups, takes_added) > 1) base_gpus = 0;
  std::vector<ScenarioSpec> days(table_.groups.size());
  std::atomic<bool> met = true;
  parallel_for(days.size(), [&](std::size_t index) {
    const Allotment& group = table_.groups[index];
    const Workload& day = setting_.services[group.service].day;
    if (!takes_added(group) || !setting_.day.is_followed_by(day)) return;
    days[index] = table_.in_shifts(group, day, base_gpus, hiring_time());
    const JudgeOptions judging{{.stops_at_a_miss = true}, /*finds_sustained_rate=*/false};
    if (!judge(days[index], make_plan(days[index]), {}, judging).verdict.met()) met = false;
  });
  return met ? std::optional(days) : std::nullopt;
}

/// Nothing where owning all `most_nodes` is the cheaper. Sets `days` as `judge_hiring` gives them.
std::optional<FleetYear> YearPlanner::hire_the_peak(int least_nodes, int most_nodes,
                                                    const FleetYear* like,
                                                    std::vector<ScenarioSpec>& days,
                                                    std::vector<std::string>& notes) {
  // A replica that has just started has cold caches, and the counts between the peaks are rough.
  constexpr std::array margins{1.0, 1.08, 1.2};
  const std::vector<Allotment> owning = table_.groups;
  for (const double margin : margins) {
    if (margin > 1) table_.follow_the_day(margin);
    find_held();
    FleetYear year = cheapest_base(least_nodes, most_nodes, like);
    const int base = setting_.alike_nodes + year.order.at(setting_.candidate.prices).nodes;
    if (base >= most_nodes) break;
    if (like != nullptr) return year;
    if (auto judged = judge_hiring(base * cluster_.gpus_per_node)) {
      days = *std::move(judged);
      return year;
    }
    if (margin == margins.back())
      notes.emplace_back("nothing is hired, since no day with hired replicas met the SLO");
  }
  table_.groups = owning;
  find_held();
  return std::nullopt;
}

/// `days` has a scenario with shifts for some of the groups, or is empty.
void YearPlanner::list_services(std::span<const ScenarioSpec> days, FleetYear& year) const {
  const bool has_timetable = setting_.day.slots().size() > 1 &&
                             (options_.reassign || options_.burst || !setting_.batches.empty());
  for (std::size_t index = 0; const ServiceLayouts& layouts : setting_.services) {
    const ServiceQuestion& question = *layouts.service;
    const double load = mean_load() / (question.deadline ? options_.utilisation : 1);
    ServiceYear service{question.name, question.deadline};
    service.tokens = {layouts.tokens.input * load, layouts.tokens.output * load};
    if (const auto& api = question.api) {
      service.api_per_year =
          (service.tokens.input * api->input + service.tokens.output * api->output) *
          hours_per_year * 3600 / 1e6;
    }
    if (has_timetable) {
      service.gpus_by_time = table_.held(false, {}, index);
      for (std::size_t slot = 0; const Shift& owned : table_.held(true, {}, index))
        service.gpus_by_time[slot++].count += owned.count;
    }
    year.services.push_back(std::move(service));
    ++index;
  }
  for (std::size_t index = 0; const Allotment& group : table_.groups) {
    ScenarioSpec scenario = group.layout.counts->scenario();
    scenario.workload = scale_load(scenario.workload, group.load);
    scenario.system.deployment = group.needed;
    if (!days.empty() && !days[index].system.deployment.pools.empty()) scenario = days[index];
    Deployment most = scenario.system.deployment;
    for (PoolSpec& pool : most.pools) pool.layout.shifts.clear();
    year.services[group.service].groups.push_back(
        {group.layout.kind(), group.load / load_, scenario, spared(most, group.cluster(), options_),
         group.gpus(most, true, options_), group.gpus(most, false, options_),
         nodes_down_for(most, group.cluster(), options_)});
    ++index;
  }
  const int nodes = setting_.alike_nodes + year.order.at(setting_.candidate.prices).nodes;
  const std::vector<BatchPart> parts = place_batches(nodes).value();
  for (const BatchPart& part : parts) {
    const ScenarioSpec scenario = batch_scenario(*part.layout, part.share);
    const int gpus = gpus_of(scenario.system.deployment);
    const auto all = static_cast<double>(batch_requests(part.service));
    ServiceYear& service = year.services[part.service];
    service.groups.push_back({part.is_owned ? ReplicaGroup::Kind::owned : ReplicaGroup::Kind::added,
                              static_cast<double>(part.share.requests) / all, scenario,
                              scenario.system.deployment, part.is_owned ? gpus : 0,
                              part.is_owned ? 0 : gpus});
    for (std::size_t slot = 0; slot < service.gpus_by_time.size(); ++slot)
      service.gpus_by_time[slot].count +=
          part.share.replicas[slot].count * part.layout->replica_gpus();
  }
}

FleetYear YearPlanner::plan(int least_nodes, const FleetYear* like,
                            std::vector<std::string>& notes) {
  find_held();
  const int gpus = options_.reassign ? most_of(table_.held(false)) : table_.peaks_together();
  const int nodes = with_room_for_batches(std::max(least_nodes, nodes_for(gpus)));
  if (const int safe = nodes_for(most_of(table_.held(false, table_.start_time())));
      options_.reassign && safe > nodes && growth_ == options_.growth) {
    notes.push_back(fmt::format(
        "nodes are taken to change service at once, with both models ready; if they must load the "
        "weights first, state engine.start_time, and up to {} more are needed",
        counted(safe - nodes, "node")));
  }
  FleetYear year = with_nodes(nodes, like);
  std::vector<ScenarioSpec> days;
  if (options_.burst) {
    const Order owning_all = year.order;
    if (auto hiring = hire_the_peak(least_nodes, nodes, like, days, notes))
      year = *std::move(hiring);
    year.owning_all = owning_all;
  }
  list_services(days, year);
  return year;
}

}  // namespace

Fleet plan_fleet(const Candidate& candidate, std::span<const ServiceLayouts> services,
                 const SizingOptions& options, double load, const Fleet* like) {
  const FleetSetting setting(candidate, services, options);
  const std::vector<double> growths =
      options.years.empty() ? std::vector{options.growth} : options.years;
  std::vector<std::optional<YearPlanner>> planners(growths.size());
  parallel_for(growths.size(), [&](std::size_t year) {
    YearPlanner& planner = planners[year].emplace(setting, growths[year], load);
    if (like == nullptr) planner.find_draws();
  });
  Fleet fleet;
  for (const ServiceLayouts& service : services) {
    if (service.day.cycle() && !service.day.is_batch() &&
        !setting.day.is_followed_by(service.day) &&
        (options.reassign || options.burst || !setting.batches.empty()))
      fleet.notes.push_back(fmt::format(
          "the load of {} repeats sooner than the others' {}, so it keeps its peak's GPUs all day",
          service.service->name, to_text(setting.day.length())));
  }
  int nodes = setting.alike_nodes;
  std::vector<Order> orders;
  for (std::optional<YearPlanner>& planner : planners) {
    fleet.years.push_back(planner.value().plan(
        nodes, like != nullptr ? &like->years[orders.size()] : nullptr, fleet.notes));
    orders.push_back(fleet.years.back().order);
    nodes = setting.alike_nodes + orders.back().rented.nodes;
  }
  if (!options.years.empty())
    fleet.cash = cash_flow(orders, candidate.prices, options.discount_rate);
  return fleet;
}

}  // namespace rackcast
