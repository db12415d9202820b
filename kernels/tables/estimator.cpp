#include "kernels/tables/estimator.hpp"

#include <cmath>

namespace rackcast::kernels {
namespace {

Estimate corrected(const Estimator& estimator, double time, double roofline,
                   const Correction::Answer& answer, double weight) {
  time *= std::exp(static_cast<float>(answer.log_factor * weight));
  return {
      microseconds(estimator.keeps_to_roofline ? std::max(time, roofline) : time),
      answer.inside ? estimator.standing : std::max(estimator.standing, Standing::extrapolated)};
}

}  // namespace

Estimate Estimator::served(const Call& call) const {
  const Timing timing = call.time_on(chip, parameters);
  // Where the benchmark waited for its host, the correction is mostly of that wait. That of a
  // whole block says nothing of the attention kernel alone.
  const double weight = op->whole_block ? 0 : std::min(1.0, timing.served / timing.measured);
  return corrected(*this, timing.served, timing.served_roofline,
                   correction.at(call.coordinates(timing)), weight);
}

Estimate Estimator::measured(const Op& timed, const Call& call) const {
  const Timing timing = call.time_on(chip, parameters);
  return corrected(*this, timing.measured, timing.measured_roofline,
                   correction.at(call.coordinates(timing)),
                   op->whole_block == timed.whole_block ? 1 : 0);
}

}  // namespace rackcast::kernels
