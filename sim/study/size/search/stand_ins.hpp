// What a trial simulates, and for how long. For a large fleet or a long day, a cell of the fleet at
// the load's peak stands in for all but the proof.
#pragma once

#include "sim/study/judge/cell.hpp"
#include "sim/study/size/question.hpp"
#include "sim/study/size/search/finding.hpp"

namespace rackcast {

/// How much evidence a pass needs, from the least to the most.
enum class Rigour : std::uint8_t {
  screen,     ///< The next, on a smaller cell.
  lenient,    ///< The next, but a close miss passes and a stand-in has less load. It rules out.
  glance,     ///< The shortest steady run on one seed.
  all_seeds,  ///< Each seed, until its verdict is clear or `sizing.max_requests` is reached.
  proof,      ///< Each seed, for as long as `run` goes on. What is bought passes this.
};

Effort effort_of(Rigour rigour);
/// What a prefill pool alone is held to, if its requests then take `handover` to be handed over.
Slo before_handover(Slo slo, Duration handover);

/// Trials with equal stand-ins share their findings. The default is the whole.
struct StandIn {
  bool at_peak = false;
  CellSize size;
  double share = 1;
  double load = 1;    ///< On top of its share.
  Duration handover;  ///< For which a prefill pool alone must leave time.

  Extent extent() const {
    return share < 1 ? Extent::cell : at_peak ? Extent::peak : Extent::whole;
  }
  /// Of a scenario that already has the peak's workload.
  Cell cell_of(ScenarioSpec scenario) const;
};

class StandIns {
 public:
  /// Both must outlive this.
  StandIns(const ScenarioSpec& scenario, const TrialPolicy& policy);

  /// Whether so many users are served at once that every run is long.
  bool is_crowded() const;
  /// Whether whole runs take long: the load is crowded, or a day with a peak.
  bool is_large() const { return peak_ || is_crowded(); }
  bool has_peak() const { return peak_.has_value(); }
  /// The peak, where there is one.
  const Workload& workload() const { return peak_ ? *peak_ : scenario_.workload; }
  /// An estimate from the SLO. A deployment without pools stands for any that serves whole
  /// requests.
  double open_requests(const Deployment& deployment) const;

  /// Below this, its trials would tell nothing.
  Rigour least_rigour(const Deployment& deployment) const;
  StandIn of(const Deployment& deployment, Rigour rigour) const;
  Patience patience_for(Rigour rigour) const;
  /// A small cell at the load's peak, or a small question whole, and how long a glance runs it.
  std::pair<Cell, Patience> sample_of(const Deployment& deployment) const;

 private:
  Duration lifetime_in(const Deployment& deployment) const;

  const ScenarioSpec& scenario_;
  const TrialPolicy& policy_;
  std::optional<Workload> peak_;
};

}  // namespace rackcast
