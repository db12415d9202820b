// Errors of predictions against measurements.
#pragma once

#include <string>
#include <vector>

#include "base/value.hpp"

namespace rackcast {

class Score {
 public:
  void add(Duration predicted, Duration measured) { errors_.push_back(predicted / measured - 1); }

  /// Sets `<prefix>mean_pct` and `<prefix>median_pct` (absolute) and `<prefix>bias_pct` (the
  /// median signed error) in `row`; they are null where there is no sample.
  void describe(const std::string& prefix, Value& row) const;

 private:
  std::vector<double> errors_;
};

/// A share as a percentage with one decimal.
double percent(double share);

}  // namespace rackcast
