// One op on one chip, ready to price calls: a physical model times a correction.
#pragma once

#include "base/estimate.hpp"
#include "kernels/op.hpp"

namespace rackcast::kernels {

struct Estimator {
  const Op* op;  ///< That of the table, which may be a donor's.
  Chip chip;
  Parameters parameters;
  Correction correction;
  Standing standing = Standing::calibrated;  ///< Inside the fitted range.
  /// Off for a user's own measurements, which outrank a datasheet that may be a guess.
  bool keeps_to_roofline = true;

  /// The call's time in a server.
  Estimate served(const Call& call) const;
  /// The call's time as a row of `timed` in a measurement table.
  Estimate measured(const Op& timed, const Call& call) const;
};

}  // namespace rackcast::kernels
