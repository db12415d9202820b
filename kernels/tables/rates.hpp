// What a user's rows show of a chip's rates, beside the shipped kernels of the same kind.
#pragma once

#include <optional>
#include <span>

#include "base/value.hpp"
#include "kernels/op.hpp"

namespace rackcast::kernels {

struct MeasuredRates {
  /// Over the expected ones. Unset where no row waits for that limit.
  std::optional<double> compute;
  std::optional<double> bandwidth;
  /// The least of the rows' times over the expected ones, and 1.
  double fastest = 1;
  /// The shipped kernel at these rates predicts the rows, so their own table adds nothing.
  bool explain_rows = false;
};

/// Each of `expected` is a kernel that a healthy chip might have run for these rows, so a rate
/// counts only once it lies beyond them all. Far beyond, it is the rate over the first one's.
MeasuredRates rates_shown(const Op& op, std::span<const Measurement> rows,
                          std::span<const Estimator> expected);

Value describe(const MeasuredRates& rates);
MeasuredRates read_rates(const Value& map);

}  // namespace rackcast::kernels
