// Whether a load is served within an SLO, and why not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/plan/plan.hpp"
#include "sim/serving/metrics/tally.hpp"

namespace rackcast {

/// How long a run goes on after its ramp is over.
enum class Effort : std::uint8_t {
  glance,   ///< No longer.
  verdict,  ///< Until chance would not change the verdict.
  figures,  ///< Until the latencies are precise too.
};

struct LimitCheck {
  Limit limit;
  /// Of all requests or of the worst window, whichever is higher. Infinite where rejections or a
  /// growing queue decide it; nothing where no request has the metric.
  std::optional<Duration> observed;
  std::optional<WindowFigure> window;  ///< The worst, where there are several.
  /// The figure in a steady state, where `observed` may be that of a shorter, stated run.
  std::optional<Duration> steady;

  double ratio() const;
  bool met() const { return !observed || *observed <= limit.limit; }
};

struct Verdict {
  std::vector<LimitCheck> limits;
  std::int64_t requests = 0;     ///< Those that it rests on...
  RejectionCounts rejections{};  ///< ...and of them, the rejected.
  double rejections_allowed = Slo::usual_max_rejected;
  bool may_serve = true;                 ///< As the plan says: it starts, or is a what-if.
  bool saturated = false;                ///< The queue grows without end.
  std::optional<double> offered_rate;    ///< Requests a second, where it is saturated.
  std::optional<double> sustained_rate;  ///< The same, where it was asked for.
  Effort holds_up_to = Effort::figures;  ///< The most effort that would end with this same verdict.
  bool cut_short = false;  ///< The run stopped at a first miss or at a cap on requests.
  bool is_rough = false;   ///< It stopped at that cap, or without its stragglers, and may be wrong.

  double rejected_share() const;
  bool rejects_too_many() const { return rejected_share() > rejections_allowed; }
  bool met() const;
  /// The limit that is missed by the largest factor, or is nearest to it. Needs a limit.
  const LimitCheck& tightest() const;
  /// The same among those that have a worst window; null where none has.
  const LimitCheck* tightest_in_a_window() const;
};

/// With no limit on waiting, any number of clients could queue for one replica and meet the SLO. So
/// an SLO without one gets one, except for a batch.
Slo with_limit_on_waiting(Slo slo, const Workload& workload);

/// Checks the limits and the rejections. A tally cannot show whether the queue grows.
Verdict check_tally(const Tally& tally, const ServiceLevel& level);

/// One class's own figures over the whole tally, against each limit that covers it.
std::vector<LimitCheck> check_class(const Tally& tally, const Slo& slo, std::size_t request_class);

/// Marks the verdict as that of a queue that grows without end.
void declare_saturated(Verdict& verdict, double offered_rate);

std::string rejection_cause(Rejection reason, const Plan& plan);
/// "3.1% of requests are rejected: ...", with the commonest cause. Needs a rejection.
std::string rejection_text(const Verdict& verdict, const Plan& plan);
/// "ttft p99 is 3.1 s against 2 s"
std::string to_text(const LimitCheck& check);
/// One for each thing that is missed, the gravest first.
std::vector<std::string> reasons_of(const Verdict& verdict, const Plan& plan);

}  // namespace rackcast
