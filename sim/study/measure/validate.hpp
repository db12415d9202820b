// `rackcast validate`: predictions set beside measurements.
#pragma once

#include "sim/study/measure/error_summary.hpp"
#include "sim/study/measure/serving/serving_fit.hpp"

namespace rackcast {

struct Validation {
  /// Every input row in order, with the predictions and `status` added.
  std::vector<Table> tables;
  ErrorSummary errors;
  Warnings warnings;
};

/// With a `holdout`, engine timing is fitted afresh to the serving rows, and each is predicted
/// by a fit that did not see its group.
Validation validate(Measurements measurements, const MeasurementOptions& options,
                    Holdout holdout = Holdout::none);

/// All tables as one, with the union of their columns.
Table joined(const std::vector<Table>& tables);

}  // namespace rackcast
