// When open-loop requests arrive: the gaps between them, and a rate that changes with time.
#pragma once

#include <span>
#include <vector>

#include "base/math/random.hpp"
#include "base/units.hpp"

namespace rackcast {

inline constexpr double least_rate = 1e-6;
inline constexpr double most_rate = 1e9;

/// The rate moves in a straight line from `rate` to `final_rate`.
struct RatePhase {
  Duration length;
  double rate = 0;
  double final_rate = 0;
};

struct Arrivals {
  enum class Kind : std::uint8_t { poisson, uniform, all_at_once, trace };
  Kind kind = Kind::poisson;
  double burstiness = 1;            ///< Shape of the gamma gaps: below 1 is burstier than Poisson.
  std::vector<RatePhase> schedule;  ///< Repeats. It gives the shape; a workload's rate is the mean.
};

Duration cycle_length(std::span<const RatePhase> schedule);
double cycle_requests(std::span<const RatePhase> schedule);
/// The time in which the schedule's mean rate brings as many requests as its first `span` does.
Duration at_mean_rate(std::span<const RatePhase> schedule, Duration span);

/// The schedule's own rate at `time`.
double rate_at(std::span<const RatePhase> schedule, Duration time);

/// Arrivals without end, `rate` a second. As in `vllm bench serve`, the gaps of the first `count`
/// are scaled to fill their time exactly, so that the offered load does not depend on the seed; so
/// are those of each doubling after that. A schedule then bends the clock.
class ArrivalClock {
 public:
  ArrivalClock(Arrivals arrivals, double rate, std::int64_t count, Random random);

  Duration next();
  /// Of the latest arrival: how many are expected by then, and the schedule's steps before its own.
  double expected() const { return even_.value * rate_; }
  std::int64_t step() const { return step_; }

 private:
  double draw_gap(Random& random) const;
  void scale_next(std::int64_t count);
  Duration on_schedule(Duration even);

  Arrivals arrivals_;
  double rate_;
  Random random_;
  std::int64_t drawn_ = 0;
  std::int64_t scaled_ = 0;
  Duration scaled_from_;
  double elapsed_gaps_ = 0;  ///< Since `scaled_from_`.
  Duration gap_unit_;
  Duration even_;                        ///< The latest arrival, before the schedule bends it.
  std::vector<double> requests_before_;  ///< In one cycle, at each phase's start and at its end.
  std::vector<Duration> time_before_;
  Duration latest_;
  std::int64_t step_ = 0;
};

}  // namespace rackcast
