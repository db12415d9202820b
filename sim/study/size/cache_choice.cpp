#include "sim/study/size/cache_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

std::string decimal_size(Bytes size) {
  constexpr int digits = 9;
  return size.value >= 1e12 ? number_text(size.value / 1e12, digits) + " TB"
                            : number_text(size.value / 1e9, digits) + " GB";
}

/// With host memory in front where the question asks about it and the scenario has none.
std::vector<KvTier> tiers_to_size(const Candidate& candidate, const SearchSpace& space) {
  std::vector<KvTier> tiers = stated_tiers_of(candidate.scenario);
  const KvTier host{.size = usual_host_memory};
  const bool is_asked = candidate.prices.memory_per_gb || space.tier_sizes.contains(host.name);
  if (is_asked && (tiers.empty() || !tiers.front().is_host_memory()) &&
      std::ranges::count(tiers, host.name, &KvTier::name) == 0 && tiers.size() < most_kv_tiers)
    tiers.insert(tiers.begin(), host);
  return tiers;
}

/// The largest first. A stated size is taken for the most that can be had.
std::vector<Bytes> sizes_to_try(const KvTier& tier, const Prices& prices,
                                const SearchSpace& space) {
  std::vector<Bytes> sizes{tier.size};
  if (const auto listed = space.tier_sizes.find(tier.name); listed != space.tier_sizes.end()) {
    sizes = listed->second;
  } else if (prices.per_gb(tier.medium)) {
    sizes = {tier.size, tier.size / 2, tier.size / 4, Bytes()};
  }
  std::ranges::sort(sizes, std::greater());
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  return sizes;
}

/// The tiers are sized one after another, from the slowest up, and then the routers are tried. The
/// layouts are those of a full search with the largest tiers and of one with the smallest.
class CacheSearch {
 public:
  CacheSearch(const Candidate& candidate, const SizingOptions& options)
      : candidate_(candidate), options_(options), tiers_(stated_tiers_of(candidate.scenario)) {
    const ScenarioSpec& scenario = candidate.scenario;
    if (!scenario.workload.shares_prefixes() ||
        !shape_pool(scenario.system, {}).engine.prefix_caching)
      return;
    tiers_ = tiers_to_size(candidate, options.space);
    for (KvTier& tier : tiers_) {
      sizes_.push_back(sizes_to_try(tier, candidate.prices, options.space));
      tier.size = sizes_.back().front();
    }
  }

  struct Tried {
    CacheOption option;
    Candidate candidate;
    std::shared_ptr<const Trials> trials;
    SearchOutcome search;
  };

  std::vector<Tried> tried;
  std::size_t best = 0;

  void run() {
    const RouterKind router = candidate_.scenario.system.deployment.router;
    std::vector<CacheOption> ends{{router, tiers_}, {router, tiers_}};
    for (std::size_t tier = 0; tier < sizes_.size(); ++tier)
      ends.back().tiers[tier].size = sizes_[tier].back();
    try_all(ends);
    for (const Tried& end : tried) {
      if (end.search.best) layouts_.push_back(end.search);
    }
    // From the largest, so that a tier is dropped only where those above it can do without it.
    std::size_t current = 0;
    for (std::size_t tier = sizes_.size(); tier-- > 0;) {
      std::vector<CacheOption> options(sizes_[tier].size(), tried[current].option);
      for (std::size_t size = 0; size < options.size(); ++size)
        options[size].tiers[tier].size = sizes_[tier][size];
      current = try_all(options);
    }
    std::vector<CacheOption> options;
    options.reserve(candidate_.routers.size());
    for (const RouterKind other : candidate_.routers)
      options.push_back({other, tried[best].option.tiers});
    const std::optional<Deployment>& found = tried[best].search.best;
    if (!found || most_replicas(*found) > 1 || found->pools.front().layout.dp > 1) try_all(options);
  }

 private:
  /// Returns the cheapest of them.
  std::size_t try_all(const std::vector<CacheOption>& options) {
    const std::size_t known = tried.size();
    std::vector<std::size_t> numbers;
    for (const CacheOption& option : options) {
      const auto is_same = [&](const Tried& old) {
        return old.option.router == option.router &&
               to_text(old.option.tiers) == to_text(option.tiers);
      };
      numbers.push_back(std::ranges::find_if(tried, is_same) - tried.begin());
      if (numbers.back() == tried.size()) tried.push_back({option, candidate_});
    }
    parallel_for(tried.size() - known, [&](std::size_t index) { count(tried[known + index]); });
    std::size_t cheapest = numbers.empty() ? best : numbers.front();
    for (const std::size_t number : numbers) {
      if (cost_of(tried[number]) < cost_of(tried[cheapest])) cheapest = number;
    }
    if (cost_of(tried[cheapest]) < cost_of(tried[best])) best = cheapest;
    return cheapest;
  }

  static std::pair<double, double> cost_of(const Tried& one) {
    return {one.option.cost.value_or(HUGE_VAL), one.option.gpus ? *one.option.gpus : HUGE_VAL};
  }

  void count(Tried& one) const {
    ScenarioSpec& scenario = one.candidate.scenario;
    if (to_text(one.option.tiers) != to_text(stated_tiers_of(scenario)))
      scenario = with_tiers(scenario, one.option.tiers);
    scenario.system.deployment.router = one.option.router;
    one.trials = std::make_shared<const Trials>(scenario, options_.policy, options_.planned_load());
    if (layouts_.empty()) one.search = search_candidate(one.candidate, *one.trials, options_);
    for (SearchOutcome layout : layouts_) {
      layout.best->router = one.option.router;
      if (layout.next_smaller) layout.next_smaller->router = one.option.router;
      layout.best = resized(*one.trials, *layout.best, 1, Rigour::all_seeds);
      if (layout.best && (!one.search.best || gpus_of(*layout.best) < gpus_of(*one.search.best)))
        one.search = std::move(layout);
    }
    if (!one.search.best) return;
    const Purchase purchase =
        purchase_of(with_spares(*one.search.best, candidate_.cluster(), options_.nodes_down),
                    one.candidate, options_);
    one.option.gpus = purchase.equipment.gpus;
    one.option.order = purchase.order;
    one.option.cost = yearly_cost(purchase.order, candidate_.prices).total;
  }

  const Candidate& candidate_;
  const SizingOptions& options_;
  std::vector<KvTier> tiers_;
  std::vector<std::vector<Bytes>> sizes_;  ///< By tier.
  std::vector<SearchOutcome> layouts_;
};

/// Sets the chosen tiers against the smallest that were tried, or if those are chosen, the largest.
std::string tier_advice(const CacheOption& chosen, const CacheOption& largest,
                        const CacheOption& smallest, const std::string& currency) {
  const bool is_smallest = to_text(chosen.tiers) == to_text(smallest.tiers);
  if (to_text(largest.tiers) == to_text(smallest.tiers) || !chosen.cost) return "";
  const CacheOption& other = is_smallest ? largest : smallest;
  const std::string outcome = other.cost ? fmt::format("it takes {} GPUs and {} a year",
                                                       *other.gpus, sum_text(*other.cost, currency))
                                         : "no deployment was found";
  return fmt::format("{}: with {}, {}.",
                     is_smallest ? "More room for KV is no better a buy than GPUs"
                                 : fmt::format("Room for KV ({}) is a better buy than more GPUs",
                                               to_text(chosen.tiers)),
                     to_text(other.tiers), outcome);
}

}  // namespace

std::vector<KvTier> stated_tiers_of(const ScenarioSpec& scenario) {
  return shape_pool(scenario.system, {}).engine.stated_tiers();
}

ScenarioSpec with_tiers(ScenarioSpec scenario, const std::vector<KvTier>& tiers) {
  Value list = Value::list();
  for (const KvTier& tier : tiers) {
    if (tier.size == Bytes()) continue;
    Value map = kv_tiers_type().write({tier}).items().front();
    list.push(map.set("size", decimal_size(tier.size)));
  }
  scenario.document.set_path("engine.kv_tiers", list);
  if (shape_pool(scenario.system, {}).engine.kv_offload)
    scenario.document.set_path("engine.kv_offload", decimal_size(tiers.front().size));
  scenario.system.engine = scenario.document.at("engine");
  return scenario;
}

std::string to_text(const std::vector<KvTier>& tiers) {
  std::vector<std::string> parts;
  for (const KvTier& tier : tiers) {
    if (tier.size > Bytes())
      parts.push_back(
          fmt::format("{} {}{}", tier.name, decimal_size(tier.size), tier.shared ? "" : " a GPU"));
  }
  return parts.empty() ? "no KV tier" : join(parts, " and ");
}

void check_tier_sizes(const Candidate& candidate, const SizingOptions& options) {
  const std::vector<KvTier> tiers = tiers_to_size(candidate, options.space);
  for (const auto& [name, sizes] : options.space.tier_sizes) {
    const auto tier = std::ranges::find(tiers, name, &KvTier::name);
    if (tier == tiers.end()) {
      throw InputError(options.place,
                       fmt::format("kv_tiers lists sizes for {}, which is not among the "
                                   "engine.kv_tiers of {}",
                                   in_quotes(name), candidate.name));
    }
  }
  for (const KvTier& tier : tiers) {
    if (candidate.prices.per_gb(tier.medium)) continue;
    const std::string needs = fmt::format(
        "{} needs prices.{}", in_quotes(tier.name),
        tier.medium == Medium::memory ? "memory, such as 8 USD/GB" : "storage, such as 150 USD/TB");
    const std::vector<Bytes> sizes = sizes_to_try(tier, candidate.prices, options.space);
    if (sizes.size() > 1) throw InputError(options.place, "choosing a size for " + needs);
    if (tier.shared && sizes.front() > Bytes()) {
      throw InputError(options.place, "no server's price covers a shared tier, so " + needs +
                                          ", or 0 USD/GB if you have the store already");
    }
  }
}

std::shared_ptr<const Trials> choose_caches(SizedCandidate& sized, const SizingOptions& options) {
  CacheSearch search(sized, options);
  search.run();
  for (const CacheSearch::Tried& one : search.tried) {
    sized.simulations += one.trials->simulations();
    if (search.tried.size() > 1) sized.cache_options.push_back(one.option);
  }
  const CacheSearch::Tried& best = search.tried[search.best];
  if (search.tried.size() > 1) sized.cache_options[search.best].is_chosen = true;
  sized.scenario = best.candidate.scenario;
  sized.search = best.search;
  return best.trials;
}

void price_cache_options(SizedCandidate& sized) {
  std::vector<CacheOption>& options = sized.cache_options;
  if (options.empty()) return;
  CacheOption& chosen = *std::ranges::find(options, true, &CacheOption::is_chosen);
  chosen.gpus = sized.purchase.equipment.gpus;
  chosen.order = sized.purchase.order;
  for (CacheOption& option : options) {
    option.order.undrawn_kw_per_gpu = chosen.order.undrawn_kw_per_gpu;
    if (option.gpus) option.cost = yearly_cost(option.order, sized.prices).total;
  }
  sized.cache_advice = tier_advice(chosen, options[0], options[1], sized.prices.currency);
}

}  // namespace rackcast
