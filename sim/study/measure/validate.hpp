// `rackcast validate`: predictions set beside measurements.
#pragma once

#include "sim/study/measure/error_summary.hpp"
#include "sim/study/measure/timing/serving_fit.hpp"

namespace rackcast {

struct Validation {
  /// Every input row in order, with the predictions and `status` added.
  std::vector<Table> tables;
  ErrorSummary errors;
  Warnings warnings;
};

/// With `holdouts`, engine timing is fitted afresh to the serving rows of all the files, and each
/// is predicted by a fit that did not see its group: once for each of them, as `held_out` then
/// says.
Validation validate(Measurements measurements, const MeasurementOptions& options,
                    const std::vector<Holdout>& holdouts = {});

/// `names` is null, "none", or names with commas between them.
std::vector<Holdout> read_holdouts(const Value& names);

/// All tables as one, with the union of their columns.
Table joined(const std::vector<Table>& tables);

}  // namespace rackcast
