#include "sim/study/explain/fix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/explain/inputs.hpp"
#include "sim/study/explain/moves.hpp"
#include "sim/study/size/search/search.hpp"

namespace rackcast {
namespace {

/// How far a run is from its SLO: 0 where it is met, and 0.7 for a limit that is missed by a factor
/// of two. Misses add as squares, so that one limit is not bought with a worse miss of another.
double distance_from_slo(const Verdict& verdict) {
  constexpr double of_overload = 10;
  constexpr double of_rejections = 100;
  double distance = 0;
  for (const LimitCheck& check : verdict.limits) {
    if (check.met() || (verdict.saturated && includes_waiting(check.limit.metric))) continue;
    distance =
        std::hypot(distance, std::isinf(check.ratio()) ? of_rejections : std::log(check.ratio()));
  }
  if (verdict.rejects_too_many()) distance += of_rejections * (1 + verdict.rejected_share());
  if (!verdict.saturated) return distance;
  return distance + of_overload * (verdict.sustained_rate > 0
                                       ? verdict.offered_rate.value() / *verdict.sustained_rate
                                       : 1);
}

class FixSearch {
 public:
  FixSearch(const ScenarioSpec& scenario, const RunResult& missed, const Progress& progress)
      : scenario_(scenario), missed_(missed), progress_(progress) {}

  Fix run() {
    std::optional<Deployment> found = descend();
    if (found) found = with_fewest_replicas(plainest(*found));
    Fix fix{.changes = Value::map(), .gpus = missed_.plan.gpus};
    if (found) {
      fix.changes = without_needless(changes_to(*found));
      const Proof& proof = prove(fix.changes);
      fix.gpus = proof.gpus;
      fix.limits = proof.verdict.value().limits;
    }
    fix.simulations = simulations_;
    fix.text = text_of(fix);
    if (progress_) progress_(task, most_rounds, most_rounds);
    return fix;
  }

 private:
  static constexpr std::string_view task = "looking for a change that meets the SLO";
  static constexpr std::size_t most_rounds = 10;

  /// A short run of a deployment, or of a stand-in for it.
  struct Glance {
    Deployment deployment;
    double distance = HUGE_VAL;  ///< That where it cannot run.
    bool is_stand_in = false;
    std::vector<Deployment> on_same_gpus;  ///< What to try next.
    std::vector<Deployment> with_more_gpus;
  };
  struct Proof {
    int gpus = 0;
    std::optional<Verdict> verdict;

    bool met() const { return verdict && verdict->met(); }
  };

  Value changes_to(const Deployment& deployment) const {
    const ClusterSpec& cluster = scenario_.system.cluster;
    Value changes = changes_between(scenario_.system.deployment, deployment);
    // GPUs that are placed by hand suit no other count or layout, which the loader will say.
    const bool is_placed = std::ranges::any_of(
        deployment.pools, [](const PoolSpec& pool) { return !pool.layout.gpus.empty(); });
    if (!cluster.nodes || changes.entries().empty() || is_placed) return changes;
    const int encoders = deployment.encode ? deployment.encode->layout.total_gpus() : 0;
    if (gpus_of(deployment) > max_cluster_gpus / 2) return changes;
    const int nodes = ceil_div(footprint(deployment, cluster) + encoders, cluster.gpus_per_node);
    return nodes > *cluster.nodes ? changes.set("cluster.nodes", nodes) : changes;
  }

  /// Calls `use` with the changed scenario and its plan, unless it is refused or would not start.
  void with_changes(const Value& changes, const auto& use) {
    try {
      Value document = scenario_.document;
      apply_overrides(document, assignments_of(changes));
      const ScenarioSpec changed = read_scenario(document, &scenario_);
      if (const Plan plan = make_plan(changed); plan.may_serve) use(changed, plan);
    } catch (const InputError&) {
      return;
    } catch (const Infeasible&) {
      return;
    }
  }

  Glance glance_at(const Deployment& deployment) {
    Glance glance{deployment};
    with_changes(changes_to(deployment), [&](const ScenarioSpec& changed, const Plan& plan) {
      ScenarioSpec load = changed;
      if (!load.workload.is_batch()) load.workload = without_length(load.workload);
      const TrialPolicy policy;
      const StandIns stand_ins(load, policy);
      auto [cell, patience] = stand_ins.sample_of(load.system.deployment);
      // A stand-in has no failures, and keeps no timetable.
      if (!load.system.cluster.failures.empty() || deployment.has_shifts()) cell = {changed};
      patience.stops_at_a_miss = false;
      const JudgedRun run = judge(cell.scenario, cell.share < 1 ? make_plan(cell.scenario) : plan,
                                  {.series_steps = usual_series_steps},
                                  {.patience = patience, .finds_sustained_rate = false});
      count(run);
      const std::vector<Cause> causes = causes_of(run.outcome.metrics, run.verdict);
      const Miss miss{deployment, changed, plan, run.verdict, causes};
      glance = {deployment, distance_from_slo(run.verdict), stand_ins.is_large(),
                moves_on_same_gpus(miss), moves_with_more_gpus(miss, most_gpus_)};
    });
    return glance;
  }

  const Proof& prove(const Value& changes) {
    const auto [known, is_new] = proofs_.try_emplace(changes_text(changes));
    Proof& proof = known->second;
    if (!is_new || changes.entries().empty()) return proof;
    with_changes(changes, [&](const ScenarioSpec& changed, const Plan& plan) {
      const JudgedRun run =
          judge(changed, plan, {},
                {.patience = {.stops_at_a_miss = true}, .finds_sustained_rate = false});
      count(run);
      proof = {plan.gpus, run.verdict};
    });
    return proof;
  }
  bool passes(const Deployment& deployment) { return prove(changes_to(deployment)).met(); }

  void count(const JudgedRun& run) {
    ++simulations_;
    requests_ += run.outcome.metrics.counters().arrived;
  }

  /// Those not tried before, side by side; the nearest to the SLO first.
  std::vector<Glance> glance_at_all(std::vector<Deployment> moves) {
    std::erase_if(moves, [&](const Deployment& move) {
      return !tried_.insert(changes_text(changes_to(move))).second;
    });
    std::vector<Glance> glances(moves.size());
    parallel_for(moves.size(),
                 [&](std::size_t index) { glances[index] = glance_at(moves[index]); });
    std::ranges::stable_sort(glances, {}, &Glance::distance);
    return glances;
  }

  /// Takes the best move in each round, until one passes or none helps.
  std::optional<Deployment> descend() {
    constexpr double worth_a_setting = 0.8;  // Shares of the distance that is left.
    constexpr double beyond_chance = 0.98;
    constexpr std::int64_t most_requests = 3'000'000;
    Glance at = glance_at_all({scenario_.system.deployment}).front();
    // The whole run knows the causes best, and it may miss where its short run passes.
    const std::vector<Cause>& causes = missed_.explanation.value().causes;
    const Miss miss{at.deployment, scenario_, missed_.plan, missed_.verdict, causes};
    at.on_same_gpus = moves_on_same_gpus(miss);
    at.with_more_gpus = moves_with_more_gpus(miss, most_gpus_);
    for (std::size_t round = 0; round < most_rounds && requests_ < most_requests; ++round) {
      if (progress_) progress_(task, round, most_rounds);
      std::vector<Glance> glances = glance_at_all(at.on_same_gpus);
      for (const Glance& glance : glances) {
        if (glance.distance == 0 && passes(glance.deployment)) return glance.deployment;
      }
      std::erase_if(glances, [](const Glance& glance) { return glance.distance == 0; });
      if (glances.empty() || glances.front().distance > at.distance * worth_a_setting) {
        std::vector<Glance> larger = glance_at_all(at.with_more_gpus);
        for (const Glance& glance : larger) {
          is_large_ = glance.is_stand_in;
          if (glance.distance == 0 && passes(glance.deployment)) return glance.deployment;
        }
        std::ranges::move(larger, std::back_inserter(glances));
      }
      const auto best = std::ranges::min_element(glances, {}, &Glance::distance);
      if (best == glances.end() ||
          (best->distance > 0 && best->distance > at.distance * beyond_chance))
        break;
      at = std::move(*best);
    }
    return std::nullopt;
  }

  /// A setting or a layout that helped on the way may not be needed on as many nodes.
  Deployment plainest(const Deployment& found) {
    const Deployment& given = scenario_.system.deployment;
    const int gpus = prove(changes_to(found)).gpus;
    const int per_node = scenario_.system.cluster.gpus_per_node;
    const double growth =
        1.0 * (gpus > per_node ? round_up(gpus, per_node) : gpus) / missed_.plan.gpus;
    Deployment plain = given;
    for (Layout* layout : layouts_in(plain))
      layout->replicas = static_cast<int>(layout->replicas * growth);
    if (gpus > missed_.plan.gpus && passes(plain)) return plain;
    if (found.pools.size() != given.pools.size()) return found;
    plain = found;
    for (std::size_t pool = 0; pool < plain.pools.size(); ++pool)
      plain.pools[pool].engine = given.pools[pool].engine;
    return passes(plain) ? plain : found;
  }

  /// No pool gets fewer GPUs than it had. A large fleet's count is found to within a 32nd.
  Deployment with_fewest_replicas(Deployment found) {
    constexpr int count_steps = 32;
    Deployment given = scenario_.system.deployment;
    const std::vector<Layout*> had = layouts_in(given);
    const std::size_t pools = layouts_in(found).size();
    for (std::size_t pool = 0; pool < pools; ++pool) {
      const Layout layout = *layouts_in(found)[pool];
      const int gpus = pools == had.size() ? had[pool]->total_gpus() : missed_.plan.gpus;
      const int least = std::min(layout.replicas, ceil_div(gpus, layout.replica_gpus()));
      const int step = std::max(1, least / count_steps);
      const auto with = [&](int replicas) {
        Deployment tried = found;
        layouts_in(tried)[pool]->replicas = replicas;
        return tried;
      };
      const auto least_that = [&](int guess, const auto& works) {
        return least_passing(
                   least, layout.replicas, guess,
                   [&](int replicas) {
                     return replicas == layout.replicas || works(with(replicas));
                   },
                   step)
            .value();
      };
      int guess = (least + layout.replicas) / 2;
      if (is_large_)
        guess =
            least_that(guess, [&](const Deployment& one) { return glance_at(one).distance == 0; });
      found = with(least_that(guess, [&](const Deployment& one) { return passes(one); }));
    }
    return found;
  }

  Value without_needless(Value changes) {
    const Value all = changes;
    for (const auto& [key, value] : all.entries()) {
      // The counts are the fewest already, and a degree changes with its count.
      if (key.find("engine.") == std::string::npos && !key.ends_with(".router")) continue;
      Value fewer = changes;
      fewer.erase(key);
      if (prove(fewer).met()) changes = fewer;
    }
    return changes;
  }

  std::string text_of(const Fix& fix) const {
    if (fix.limits.empty()) {
      return fmt::format(
          "No change of settings, tp or replicas, on up to {}, was found to meet it in {}; "
          "`rackcast size` tries every layout and count.",
          counted(most_gpus_, "GPU"), counted(fix.simulations, "simulation"));
    }
    std::vector<std::string> figures;
    for (const LimitCheck& check : fix.limits) {
      if (!check.limit.implied && check.observed)
        figures.push_back(to_text(check.limit) + " is " + to_text(*check.observed));
    }
    const int had = missed_.plan.gpus;
    return fmt::format("The smallest change found that meets it is {}, on {}. Simulated so, {}.",
                       changes_text(fix.changes),
                       fix.gpus == had ? "the same GPUs"
                                       : fmt::format("{} instead of {}", counted(fix.gpus, "GPU"),
                                                     with_commas(had)),
                       figures.empty() ? "the load is served" : join(figures, " and "));
  }

  const ScenarioSpec& scenario_;
  const RunResult& missed_;
  const Progress& progress_;
  /// More would be no small change, and would take far longer to simulate than the run did.
  const int most_gpus_ = std::max(64, 8 * missed_.plan.gpus);
  std::set<std::string> tried_;
  std::map<std::string, Proof> proofs_;
  std::atomic<int> simulations_ = 0;
  std::atomic<std::int64_t> requests_ = 0;
  bool is_large_ = false;
};

}  // namespace

std::optional<Fix> find_fix(const ScenarioSpec& scenario, const RunResult& missed,
                            const Progress& progress) {
  if (scenario.slo.limits.empty() || missed.verdict.met() || !missed.verdict.may_serve)
    return std::nullopt;
  return FixSearch(scenario, missed, progress).run();
}

}  // namespace rackcast
