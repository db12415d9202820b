// Robust non-linear least squares with bounds, for models with a few physical parameters.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace rackcast {

struct FitParameter {
  double start = 0;
  double low = -1e300;
  double high = 1e300;
  double step = 1e-4;  ///< Of the finite difference.
};

struct FitSettings {
  int iterations = 30;
  /// Residuals beyond this count linearly (soft L1), so outliers cannot steer the fit.
  double robust_scale = 0.05;
};

using Residuals = std::function<std::vector<double>(std::span<const double>)>;

/// Levenberg-Marquardt with a numerical Jacobian. Deterministic.
std::vector<double> fit_least_squares(std::span<const FitParameter> parameters,
                                      const Residuals& residuals, const FitSettings& settings = {});

/// The x for which `matrix` x = `right`. The matrix is symmetric and positive definite.
std::vector<double> solve_symmetric(std::vector<double> matrix, std::vector<double> right);

/// Where `rising` crosses zero between `low` <= 0 and `high` >= 0, or the end that comes closest.
/// Of a stretch of roots, it gives the one nearest to 0.
double root_nearest_zero(const std::function<double(double)>& rising, double low, double high);

/// Linear interpolation between order statistics, as NumPy's default. `share` is in [0, 1].
double quantile(std::vector<double> values, double share);

}  // namespace rackcast
