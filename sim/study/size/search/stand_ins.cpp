#include "sim/study/size/search/stand_ins.hpp"

#include <algorithm>
#include <array>

#include "sim/study/size/search/counts.hpp"
#include "sim/workload/peak.hpp"

namespace rackcast {
namespace {

/// A steady run takes about ten times as many requests as are open at once, so that
/// number sets the size of a cell.
constexpr double few_open = 1000;

struct CellRule {
  double open_requests;
  int least_schedulers;
  double rounding;
  /// A fleet evens out bursts better than its cell. Where a miss is to rule the fleet out, the cell
  /// is relieved of more than that was seen to gain.
  double load;
};
/// By Rigour, without the proof.
constexpr std::array<CellRule, 4> cell_rules{
    {{500, 8, 0.05, 0.8}, {2000, 4, 0.02, 0.9}, {2000, 4, 0.02, 1}, {5000, 4, 0.005, 1}}};

/// A prefill pool's queue takes longer to show than a glance lasts, and its requests cost little.
/// So it has one rule, with a run that is long for its cell.
constexpr CellRule prefill_rule{1200, 8, 0, 1};

/// Prompts that queue for 13 schedulers were seen to need 24% more of them than a fleet's do, for
/// 34 schedulers 8% more, and for 106 about 1%. A cell that sets a count has so many in a prefill
/// pool, and a third of that where prompts join the decodes' steps.
constexpr double counting_prefillers = 96;

bool only_prefills(const Deployment& deployment) {
  return deployment.pools.back().phase == Phase::prefill;
}

/// Nothing where the SLO lets a queue carry a peak's requests over to quieter times.
std::optional<Workload> deciding_peak(const ScenarioSpec& scenario) {
  const Slo slo = with_limit_on_waiting(scenario.slo, scenario.workload);
  const auto bounds_waiting = [](const Limit& limit) {
    return includes_waiting(limit.metric) && limit.limit <= usual_window / 10;
  };
  if (slo.window == Slo::whole || slo.window > usual_window ||
      std::ranges::none_of(slo.limits, bounds_waiting))
    return std::nullopt;
  return peak_of(scenario.workload, usual_window);
}

}  // namespace

Effort effort_of(Rigour rigour) {
  // Near capacity, a verdict that looks sure may be the luck of a run's start.
  if (rigour == Rigour::proof) return Effort::figures;
  return rigour >= Rigour::all_seeds ? Effort::verdict : Effort::glance;
}

Slo before_handover(Slo slo, Duration handover) {
  for (Limit& limit : slo.limits) {
    if (limit.metric == Metric::ttft)
      limit.limit = std::max(limit.limit - handover, microseconds(1));
  }
  return slo;
}

Cell StandIn::cell_of(ScenarioSpec scenario) const {
  if (load != 1) scenario.workload = scale_load(scenario.workload, load);
  scenario.slo = before_handover(std::move(scenario.slo), handover);
  return rackcast::cell_of(std::move(scenario), size);
}

StandIns::StandIns(const ScenarioSpec& scenario, const TrialPolicy& policy)
    : scenario_(scenario), policy_(policy), peak_(deciding_peak(scenario)) {}

/// If requests took nearly as long as they may.
Duration StandIns::lifetime_in(const Deployment& deployment) const {
  constexpr double share_of_limit = 0.7;
  const auto limit_on = [&](Metric metric, Duration most) {
    for (const Limit& limit : scenario_.slo.limits) {
      if (limit.metric == metric) most = std::min(most, limit.limit);
    }
    return most * share_of_limit;
  };
  const bool decodes = deployment.pools.empty() || !only_prefills(deployment);
  return limit_on(Metric::ttft, seconds(2)) +
         limit_on(Metric::tpot, milliseconds(50)) *
             (decodes ? scenario_.workload.mean_output_tokens() : 0);
}

double StandIns::open_requests(const Deployment& deployment) const {
  const Workload& load = workload();
  if (load.is_batch()) return 0;
  const Duration lifetime = lifetime_in(deployment);
  return load.concurrency ? *load.concurrency * (lifetime / (lifetime + load.mean_think_time()))
                          : *load.offered_rate() * lifetime.value;
}

/// Users between their turns lengthen a run as those with a request open do.
bool StandIns::is_crowded() const {
  return open_requests({}) * (1 + scenario_.workload.mean_think_time() / lifetime_in({})) >
         few_open;
}

Rigour StandIns::least_rigour(const Deployment& deployment) const {
  return is_crowded() && only_prefills(deployment) ? Rigour::all_seeds : Rigour::screen;
}

StandIn StandIns::of(const Deployment& deployment, Rigour rigour) const {
  if (rigour == Rigour::proof) return {};
  const CellRule& rule =
      only_prefills(deployment) ? prefill_rule : cell_rules.at(static_cast<std::size_t>(rigour));
  // A pool's count is no finer than one replica.
  const double rounding = std::max(rule.rounding, 0.4 / most_replicas(deployment));
  StandIn stand_in{peak_.has_value(),
                   {rule.open_requests / std::max(1.0, open_requests(deployment)),
                    rule.least_schedulers, rounding}};
  if (const PoolSpec& first = deployment.pools.front();
      rigour == Rigour::all_seeds && first.phase != Phase::decode) {
    const double least =
        first.phase == Phase::prefill ? counting_prefillers : counting_prefillers / 3;
    stand_in.size.share =
        std::max(stand_in.size.share, least / first.layout.replicas / first.layout.dp);
  }
  if (!is_crowded() || !policy_.has_cells) stand_in.size = {};
  stand_in.share = cell_share(deployment, stand_in.size);
  if (stand_in.extent() != Extent::whole) stand_in.load = rule.load;
  if (rigour == Rigour::glance && stand_in.share < 1) stand_in.load *= policy_.glance_load;
  return stand_in;
}

/// Near its capacity a queue takes very long to settle. Only a proof, or the verdict in a small
/// question, waits for that.
Patience StandIns::patience_for(Rigour rigour) const {
  Patience patience{.effort = effort_of(rigour),
                    .stops_at_a_miss = rigour != Rigour::proof || is_large()};
  if (rigour == Rigour::proof) return patience;
  patience.most_requests = policy_.most_requests;
  patience.leaves_stragglers = is_crowded();
  const Workload& load = workload();
  if (policy_.most_requests || load.cycle() || load.mean_turns() > 1) return patience;
  if (rigour < Rigour::all_seeds) {
    patience.most_requests = 6000;
    patience.least_lifetimes = 8;
  } else if (is_crowded()) {
    patience.most_requests = 32'000;
    patience.least_lifetimes = 12;
  }
  return patience;
}

std::pair<Cell, Patience> StandIns::sample_of(const Deployment& deployment) const {
  ScenarioSpec scenario = scenario_;
  scenario.system.deployment = deployment;
  scenario.workload = workload();
  const CellSize size{is_crowded() && policy_.has_cells ? few_open / open_requests(deployment) : 1,
                      8, 0.04};
  return {cell_of(std::move(scenario), size), patience_for(Rigour::glance)};
}

}  // namespace rackcast
