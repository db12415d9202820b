#include "sim/study/size/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/plan/placement.hpp"
#include "sim/study/size/search/settings.hpp"

namespace rackcast {
namespace {

/// So many settings are probed side by side. It is fixed, so that threads cannot change the path.
constexpr std::size_t probe_wave = 4;
/// So many settings for each of two pools are tried together, or all in a small space.
constexpr std::size_t pool_finalists = 6;
constexpr std::size_t small_space_settings = 16;

/// A crowded question gives up on a pool's settings after so many in a row were no better. They
/// come in order of their bounds, and hundreds may lie under the ceiling.
constexpr int large_patience = 24;

ScenarioSpec prefill_scenario(const Trials& trials) {
  ScenarioSpec scenario = trials.scenario();
  scenario.slo = before_handover(
      scenario.slo, seconds(shape_pool(scenario.system, {}).engine.timing.handover_latency));
  const auto tpot = std::ranges::find(scenario.slo.limits, Metric::tpot, &Limit::metric);
  if (trials.is_crowded() && scenario.workload.concurrency && tpot != scenario.slo.limits.end()) {
    // In a pair, a client also waits for its reply before it sends another prompt.
    for (RequestClass& kind : scenario.workload.classes)
      kind.think_time += tpot->limit * kind.output.mean();
  }
  return scenario;
}

class CheapestSearch {
 public:
  CheapestSearch(const Trials& trials, const SearchSpace& space, int nodes_down, Rigour rigour)
      : trials_(trials),
        prefill_trials_(prefill_scenario(trials), trials.policy()),
        space_(space),
        cluster_(trials.scenario().system.cluster),
        nodes_down_(nodes_down),
        rigour_(rigour),
        settings_(trials.scenario(), space, trials.is_crowded()),
        most_gpus_(space.most_gpus_on(cluster_)) {}

  /// The ceiling starts a little above the lowest bound and doubles until something under it
  /// passes. From then on it lies just below the best so far.
  SearchOutcome run() {
    // In a crowded question a trial that fails costs about as much as one that passes.
    const double first_margin = trials_.is_crowded() ? 2.5 : 1.5;
    constexpr int rounds_at_usual_size = 2;
    constexpr int most_rounds = 7;
    int ceiling = most_gpus_;
    while (settings_.next_size() <= ceiling &&
           (settings_.next_size() <= settings_.usual_size() || lowest_bound() > most_gpus_)) {
      settings_.widen(settings_.next_size());
      ceiling = static_cast<int>(std::min<double>(most_gpus_, lowest_bound() * first_margin));
    }
    for (int round = 0; !best_; ++round, ceiling = std::min(2 * ceiling, most_gpus_)) {
      settings_.widen(std::min(ceiling, settings_.usual_size()
                                            << std::clamp(round - rounds_at_usual_size, 0, 2)));
      ceiling_ = ceiling;
      is_patient_ = !trials_.is_crowded() || (round >= rounds_at_usual_size && !space_.is_wanted);
      // What is found first lowers the ceiling, under which few others need a trial.
      const bool pairs_lead = lowest_bound() < lowest_bound(Phase::both);
      if (pairs_lead) search_two_pools(true);
      // One pool is the simpler, so it wins a tie.
      for (const Deployment& found :
           cheapest_pools(Phase::both, best_ ? cost(*best_) : ceiling_, true))
        accept(found);
      if (!pairs_lead) search_two_pools(true);
      if (least_prefill_gpus_ > 0) search_two_pools(false);
      const bool is_last = ceiling == most_gpus_ || lowest_bound() > most_gpus_ ||
                           (round == most_rounds && settings_.demand.rate > 0);
      if (is_last && (round > rounds_at_usual_size + 1 || (space_.is_wanted && !is_patient_)))
        break;
    }
    return outcome();
  }

 private:
  RouterKind router() const { return trials_.scenario().system.deployment.router; }

  Deployment deployment_of(const PoolSetting& setting, int replicas) const {
    return with_replicas({{setting.pool}, router()}, 0, replicas);
  }

  bool is_wanted(const PoolSpec& pool) const { return !space_.is_wanted || space_.is_wanted(pool); }

  /// Whether some pool of two is wanted, and its bound leaves room for the other under the ceiling.
  bool has_wanted_pair() {
    const auto has_one = [&](Phase phase, Phase other) {
      const int room = ceiling_ - lowest_bound(other);
      return std::ranges::any_of(settings_.of(phase), [&](const PoolSetting& setting) {
        return !setting.fails_at_any_count && least_cost(setting) <= room &&
               is_wanted(setting.pool);
      });
    };
    return has_one(Phase::prefill, Phase::decode) || has_one(Phase::decode, Phase::prefill);
  }

  int cost(const Deployment& deployment) const {
    return footprint(with_spares(deployment, cluster_, nodes_down_), cluster_);
  }

  /// The most that a deployment may cost to be better.
  int below(const Deployment& deployment) const {
    return cost(deployment) - trials_.step_of(cost(deployment));
  }

  /// Without gaps, so never above the true cost.
  int least_cost(const PoolSetting& setting) const {
    return gpus_of(
        with_spares(deployment_of(setting, setting.least_replicas), cluster_, nodes_down_));
  }

  int lowest_bound(Phase phase) {
    int lowest = most_gpus_ + 1;
    for (const PoolSetting& setting : settings_.of(phase)) {
      if (!setting.fails_at_any_count) lowest = std::min(lowest, least_cost(setting));
    }
    return lowest;
  }

  int lowest_bound() {
    return std::min(lowest_bound(Phase::both),
                    lowest_bound(Phase::prefill) + lowest_bound(Phase::decode));
  }

  /// The most replicas that the pool can have under the ceiling; 0 where one is too many.
  int affordable(const Deployment& deployment, std::size_t pool, int ceiling) const {
    const int most = ceiling / deployment.pools[pool].layout.replica_gpus();
    const auto too_many = [&](int replicas) {
      return cost(with_replicas(deployment, pool, replicas)) > ceiling;
    };
    return least_passing(1, most, most, too_many).value_or(most + 1) - 1;
  }

  /// The fewest replicas of a pool, given that `most` may pass.
  static std::optional<Deployment> fewest(const Trials& trials, const Deployment& one, int least,
                                          int most, Rigour rigour) {
    constexpr double usual_share_of_bound = 0.8;
    if (most < least) return std::nullopt;
    const auto passes = [&](int replicas) {
      const Deployment tried = with_replicas(one, 0, replicas);
      return rigour == Rigour::lenient ? trials.glance(tried).may_be_met()
                                       : trials.passes(tried, rigour);
    };
    const auto glance = [&](int replicas) {
      return trials.glance(with_replicas(one, 0, replicas));
    };
    // Where even the most are close, they settle it sooner than a bisection does.
    const bool is_in_doubt = !glance(most).met || (glance(most).is_close() && !trials.is_crowded());
    if (is_in_doubt && !passes(most)) return std::nullopt;
    // Those that are close cost the most, so they are tried from where a glance puts the edge.
    const int step = trials.step_of(least);
    const auto likely = least_passing(
        least, most, static_cast<int>(std::ceil(least / usual_share_of_bound)),
        [&](int replicas) { return glance(replicas).met; }, step);
    const auto count = least_passing(least, most, likely.value_or(most), passes, step);
    return count ? std::optional(with_replicas(one, 0, *count)) : std::nullopt;
  }

  /// Branch and bound over one phase's settings. Each is tried once, with as many replicas as would
  /// still improve on what is kept; only one that passes is bisected.
  std::vector<Deployment> cheapest_pools(Phase phase, int ceiling, bool only_best) {
    const std::size_t settings = settings_.of(phase).size();
    const std::size_t keep = only_best                          ? 1
                             : trials_.is_crowded()             ? pool_finalists / 2
                             : settings <= small_space_settings ? settings
                                                                : pool_finalists;
    const Trials& trials = phase == Phase::prefill ? prefill_trials_ : trials_;
    // A small decode pool that just misses alone may pass in a pair.
    const bool may_just_miss = phase == Phase::decode && !trials.is_crowded();
    std::multimap<int, PoolSetting*> order;  // By least cost, and then as they are listed.
    for (PoolSetting& setting : settings_.of(phase)) {
      if (!setting.fails_at_any_count && (phase != Phase::both || is_wanted(setting.pool)))
        order.emplace(least_cost(setting), &setting);
    }
    std::vector<Deployment> kept;
    int in_vain = 0;
    for (auto next = order.begin(); next != order.end() && in_vain < large_patience;) {
      std::vector<std::pair<PoolSetting*, int>> wave;
      for (; next != order.end() && wave.size() < probe_wave; ++next) {
        const auto [least, setting] = *next;
        if (least > ceiling) continue;
        const int most = affordable(deployment_of(*setting, 1), 0, ceiling);
        if (most >= setting->least_replicas) wave.emplace_back(setting, most);
      }
      std::vector<Finding> findings(wave.size());
      parallel_for(wave.size(), [&](std::size_t index) {
        findings[index] = probe(trials, *wave[index].first, wave[index].second);
      });
      for (std::size_t index = 0; index < wave.size(); ++index) {
        const auto [setting, tried] = wave[index];
        note(*setting, tried, findings[index]);
        if (!is_patient_ || (trials_.is_crowded() && (best_ || !kept.empty()))) ++in_vain;
        if (!findings[index].may_be_met()) continue;
        const Deployment one = deployment_of(*setting, 1);
        const auto found = fewest(trials, one, setting->least_replicas, affordable(one, 0, ceiling),
                                  may_just_miss ? Rigour::lenient : rigour_);
        // A limit on the batch that saves no decode replica would only repeat the trials of pairs.
        const auto repeats = [&](const Deployment& old) { return to_text(old) == to_text(*found); };
        if (!found || (phase == Phase::decode && std::ranges::any_of(kept, repeats))) continue;
        if (kept.empty() || cost(*found) < cost(kept.front())) in_vain = 0;
        kept.push_back(*found);
        std::ranges::stable_sort(kept, {}, [&](const Deployment& each) { return cost(each); });
        kept.resize(std::min(kept.size(), keep));
        if (phase == Phase::both && space_.on_best) space_.on_best(kept.front());
        if (kept.size() == keep) ceiling = below(kept.back());
      }
    }
    return kept;
  }

  /// A setting that fails under a second, higher ceiling may be too slow at any count.
  Finding probe(const Trials& trials, const PoolSetting& setting, int replicas) const {
    const Deployment deployment = deployment_of(setting, replicas);
    Finding finding = trials.screen(deployment);
    if (!finding.may_be_met() && !finding.fails_at_any_count && setting.probes == 1)
      finding.fails_at_any_count = trials.fails_when_idle(deployment);
    return finding;
  }

  void note(PoolSetting& setting, int replicas, const Finding& finding) {
    ++setting.probes;
    if (finding.may_be_met()) return;
    setting.least_replicas = replicas + 1;
    setting.fails_at_any_count =
        finding.fails_at_any_count || replicas >= trials_.most_useful_replicas();
    if (setting.pool.phase == Phase::both || !space_.has_pools(1)) {
      last_failure_ = fmt::format("with the last one tried, {}, {}",
                                  to_text(deployment_of(setting, replicas)), finding.reason);
    }
  }

  void accept(const Deployment& deployment) {
    best_ = deployment;
    ceiling_ = below(deployment);
    if (space_.on_best) space_.on_best(deployment);
  }

  /// Each pool is taken to need as many replicas beside the other as may pass alone.
  void search_two_pools(bool only_best) {
    const int least_prefills =
        std::max(std::exchange(least_prefill_gpus_, 0), lowest_bound(Phase::prefill));
    if (!has_wanted_pair()) return;
    const std::vector<Deployment> decodes =
        cheapest_pools(Phase::decode, ceiling_ - least_prefills, only_best);
    if (decodes.empty()) return;
    const std::vector<Deployment> prefills =
        cheapest_pools(Phase::prefill, ceiling_ - cost(decodes.front()), only_best);
    if (only_best && !prefills.empty()) least_prefill_gpus_ = cost(prefills.front());
    std::vector<Deployment> pairs;
    for (const Deployment& prefill : prefills) {
      for (const Deployment& decode : decodes) {
        const Deployment pair{{prefill.pools.front(), decode.pools.front()}, router()};
        if (is_wanted(pair.pools.front()) || is_wanted(pair.pools.back())) pairs.push_back(pair);
      }
    }
    std::ranges::stable_sort(pairs, {}, [&](const Deployment& pair) { return cost(pair); });
    for (const Deployment& pair : pairs) {
      if (trials_.may_part(pair)) {
        grow_pair(pair);
      } else {
        search_split(pair);
      }
    }
  }

  /// Large pools need little more together than alone. Where that holds, no other pair can win.
  void grow_pair(const Deployment& alone) {
    constexpr double little_more = 1.04;
    Deployment pair = alone;
    for (int misses = 0; cost(pair) <= ceiling_; ++misses) {
      const Finding finding = trials_.test(pair, trials_.seeds().front(), rigour_);
      if (finding.met) {
        accept(trimmed(trials_, pair, rigour_));
        if (cost(*best_) <= little_more * gpus_of(with_spares(alone, cluster_, nodes_down_)))
          least_prefill_gpus_ = 0;
        return;
      }
      if (last_failure_.empty() || !space_.has_pools(1))
        last_failure_ =
            fmt::format("with the last one tried, {}, {}", to_text(pair), finding.reason);
      if (finding.fails_at_any_count || finding.limit == "memory") return;
      pair = grown(trials_, pair, finding, misses);
    }
  }

  /// Where the pools need more together than alone, one gets the fewest that pass while the other
  /// has all that the ceiling allows, and then the other does.
  void search_split(const Deployment& pair) {
    const auto count_of = [](const Deployment& of, std::size_t pool) {
      return of.pools[pool].layout.replicas;
    };
    for (const std::size_t first : {0, 1}) {
      if (cost(pair) > ceiling_) return;
      std::optional<Deployment> found = with_replicas(
          with_replicas(pair, 0, affordable(pair, 0, ceiling_)), 1, affordable(pair, 1, ceiling_));
      if (!trials_.passes(*found, Rigour::lenient)) return;
      if (trials_.passes(pair, rigour_)) return accept(trimmed(trials_, pair, rigour_));
      for (const std::size_t pool : {first, 1 - first}) {
        const int least = count_of(pair, pool);
        const auto count = least_passing(
            least, pool == first ? count_of(*found, pool) : affordable(*found, pool, ceiling_),
            least,
            [&](int replicas) {
              return trials_.passes(with_replicas(*found, pool, replicas), rigour_);
            },
            trials_.step_of(least));
        if (!count && pool == first) return;
        found = count ? std::optional(with_replicas(*found, pool, *count)) : std::nullopt;
      }
      if (!found) continue;
      accept(trimmed(trials_, *found, rigour_));
      if (count_of(*found, 1 - first) == count_of(pair, 1 - first)) return;
    }
  }

  std::string reason() {
    if (settings_.smallest_fit == 0) {
      if (!settings_.refusal.empty()) return settings_.refusal;
      return fmt::format("no layout of up to {} GPUs holds the model and its longest request",
                         std::min(most_gpus_, settings_.usual_size()));
    }
    const std::vector<PoolSetting>& settings =
        settings_.of(space_.has_pools(1) ? Phase::both : Phase::decode);
    if (settings.empty()) return settings_.refusal;
    const std::string start =
        std::ranges::all_of(settings, &PoolSetting::fails_at_any_count)
            ? "no layout meets the SLO"
            : fmt::format("no deployment of up to {} GPUs meets the SLO", with_commas(ceiling_));
    if (!last_failure_.empty()) return start + "; " + last_failure_;

    if (std::ranges::any_of(settings,
                            [](const PoolSetting& setting) { return setting.bound.rate > 0; })) {
      return fmt::format("no deployment of up to {} GPUs can serve this load",
                         with_commas(most_gpus_));
    }
    const PoolSetting& fastest = *std::ranges::min_element(
        settings, {}, [](const PoolSetting& setting) { return setting.bound.shortfall; });
    return fmt::format("{}; the nearest, {}, {}", start, to_text(fastest.pool.layout),
                       fastest.bound.reason);
  }

  SearchOutcome outcome() {
    SearchOutcome outcome{.smallest_fit = settings_.smallest_fit,
                          .layouts = settings_.fitting_layouts};
    if (best_) {
      outcome.best = trimmed(trials_, *best_, rigour_);
    } else {
      outcome.reason = reason();
      if (settings_.refuses_plain_layout && outcome.reason != settings_.refusal)
        outcome.reason += "; " + settings_.refusal;
    }
    const PoolSetting* smaller = nullptr;
    for (const Phase phase : {Phase::both, Phase::prefill, Phase::decode}) {
      for (const PoolSetting& setting : settings_.of(phase)) {
        ++outcome.settings;
        outcome.ruled_out_by_bounds += setting.probes == 0 ? 1 : 0;
        if (phase != Phase::both || !best_ ||
            setting.pool.layout.replica_gpus() >= gpus_of(*outcome.best))
          continue;
        if (smaller == nullptr || setting.bound.rate > smaller->bound.rate) smaller = &setting;
      }
    }
    if (smaller != nullptr) outcome.next_smaller = deployment_of(*smaller, 1);
    return outcome;
  }

  const Trials& trials_;
  const Trials prefill_trials_;
  const SearchSpace& space_;
  const ClusterSpec& cluster_;
  const int nodes_down_;
  const Rigour rigour_;
  PoolSettings settings_;
  const int most_gpus_;
  int ceiling_ = 0;
  bool is_patient_ = true;      ///< Until a setting has passed, all under the ceiling are tried.
  int least_prefill_gpus_ = 0;  ///< Of the best pair's, while other pairs are still to be tried.
  std::optional<Deployment> best_;
  std::string last_failure_;
};

}  // namespace

Deployment with_spares(Deployment deployment, const ClusterSpec& cluster, int nodes_down) {
  for (PoolSpec& pool : deployment.pools) {
    const int size = pool.layout.replica_gpus();
    const bool aligned = cluster.gpus_per_node % size == 0 || size % cluster.gpus_per_node == 0;
    pool.layout.replicas +=
        nodes_down * (ceil_div(cluster.gpus_per_node, size) + (aligned ? 0 : 1));
  }
  return deployment;
}

int footprint(const Deployment& deployment, const ClusterSpec& cluster) {
  std::vector<Layout> layouts;
  layouts.reserve(deployment.pools.size());
  for (const PoolSpec& pool : deployment.pools) layouts.push_back(pool.layout);
  const Placement placement = place(layouts, {.gpus_per_node = cluster.gpus_per_node,
                                              .gpus_per_domain = cluster.gpus_per_domain});
  int last = 0;
  for (const Group& stage : placement.pools.back().back())
    last = std::max(last, std::ranges::max(stage));
  return last + 1;
}

int nodes_of(const Deployment& deployment, const ClusterSpec& cluster) {
  return ceil_div(footprint(deployment, cluster), cluster.gpus_per_node);
}

SearchOutcome find_cheapest(const Trials& trials, const SearchSpace& space, int nodes_down,
                            Rigour rigour) {
  return CheapestSearch(trials, space, nodes_down, rigour).run();
}

}  // namespace rackcast
