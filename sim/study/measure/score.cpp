#include "sim/study/measure/score.hpp"

#include <cmath>

#include "base/math/least_squares.hpp"

namespace rackcast {

double percent(double share) { return std::round(share * 1000) / 10 + 0.0; }

void Score::describe(const std::string& prefix, Value& row) const {
  if (errors_.empty()) {
    row.set(prefix + "mean_pct", {}).set(prefix + "median_pct", {}).set(prefix + "bias_pct", {});
    return;
  }
  std::vector<double> sizes;
  double sum = 0;
  for (const double error : errors_) sum += sizes.emplace_back(std::abs(error));
  row.set(prefix + "mean_pct", percent(sum / static_cast<double>(sizes.size())));
  row.set(prefix + "median_pct", percent(quantile(sizes, 0.5)));
  row.set(prefix + "bias_pct", percent(quantile(errors_, 0.5)));
}

}  // namespace rackcast
