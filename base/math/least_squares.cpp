#include "base/math/least_squares.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace rackcast {
namespace {

using Vector = std::vector<double>;

constexpr double first_damping = 1e-3;
constexpr double most_damping = 1e8;
constexpr double least_gain = 1e-7;

/// Quadratic near zero and linear beyond `scale`; NaN where a residual is.
double soft_l1_cost(const Vector& residuals, double scale) {
  double cost = 0;
  for (const double r : residuals) cost += r * r / (1 + std::sqrt(1 + (r / scale) * (r / scale)));
  return cost;
}

/// The normal equations of the reweighted problem at one point.
struct NormalEquations {
  Eigen::MatrixXd curvature;
  Eigen::VectorXd gradient;
};

/// One column of the Jacobian, stepping away from the upper bound.
Vector slopes_along(std::size_t index, const FitParameter& parameter, Vector point,
                    const Vector& current, const Residuals& residuals) {
  Vector slopes(current.size());
  if (parameter.low >= parameter.high) return slopes;
  const double step =
      point[index] + parameter.step > parameter.high ? -parameter.step : parameter.step;
  point[index] += step;
  const Vector moved = residuals(point);
  for (std::size_t row = 0; row < current.size(); ++row) {
    const double slope = (moved.at(row) - current[row]) / step;
    slopes[row] = std::isfinite(slope) ? slope : 0;
  }
  return slopes;
}

NormalEquations linearise(std::span<const FitParameter> parameters, const Vector& point,
                          const Vector& current, const Residuals& residuals, double scale) {
  const auto size = std::ssize(parameters);
  NormalEquations system{Eigen::MatrixXd::Zero(size, size), Eigen::VectorXd::Zero(size)};
  std::vector<Vector> columns;
  for (Eigen::Index i = 0; i < size; ++i) {
    columns.push_back(slopes_along(i, parameters[i], point, current, residuals));
    Vector weighted = columns[i];
    for (std::size_t row = 0; row < current.size(); ++row) {
      weighted[row] /= std::sqrt(1 + (current[row] / scale) * (current[row] / scale));
    }
    // Summed in row order, not by Eigen's kernels, whose order depends on the processor.
    system.gradient[i] = std::inner_product(weighted.begin(), weighted.end(), current.begin(), 0.0);
    const bool held = (point[i] <= parameters[i].low && system.gradient[i] > 0) ||
                      (point[i] >= parameters[i].high && system.gradient[i] < 0);
    if (held) {
      system.gradient[i] = 0;
      std::ranges::fill(columns[i], 0.0);
      continue;
    }
    for (Eigen::Index j = 0; j <= i; ++j) {
      system.curvature(i, j) =
          std::inner_product(weighted.begin(), weighted.end(), columns[j].begin(), 0.0);
    }
  }
  return system;
}

Vector damped_step(std::span<const FitParameter> parameters, Vector point,
                   const NormalEquations& system, double damping) {
  Eigen::MatrixXd damped = system.curvature;
  for (Eigen::Index i = 0; i < damped.rows(); ++i) {
    damped(i, i) = damped(i, i) > 0 ? damped(i, i) * (1 + damping) : 1;
  }
  const Eigen::VectorXd change = Eigen::LLT<Eigen::MatrixXd>(damped).solve(system.gradient);
  for (Eigen::Index i = 0; i < change.size(); ++i) {
    if (!std::isfinite(change[i])) continue;
    point[i] = std::clamp(point[i] - change[i], parameters[i].low, parameters[i].high);
  }
  return point;
}

}  // namespace

std::vector<double> fit_least_squares(std::span<const FitParameter> parameters,
                                      const Residuals& residuals, const FitSettings& settings) {
  Vector point;
  for (const FitParameter& p : parameters) point.push_back(std::clamp(p.start, p.low, p.high));
  if (point.empty()) return point;
  const double scale = settings.robust_scale;
  Vector current = residuals(point);
  double cost = soft_l1_cost(current, scale);
  double damping = first_damping;
  for (int iteration = 0; iteration < settings.iterations; ++iteration) {
    const NormalEquations system = linearise(parameters, point, current, residuals, scale);
    const double cost_before = cost;
    while (damping < most_damping) {
      Vector trial = damped_step(parameters, point, system, damping);
      Vector trial_residuals = residuals(trial);
      const double trial_cost = soft_l1_cost(trial_residuals, scale);
      if (trial_cost < cost) {
        point = std::move(trial);
        current = std::move(trial_residuals);
        cost = trial_cost;
        damping /= 3;
        break;
      }
      damping *= 5;
    }
    if (!(cost_before - cost > least_gain * cost_before)) break;
  }
  return point;
}

std::vector<double> solve_symmetric(std::vector<double> matrix, std::vector<double> right) {
  const auto size = std::ssize(right);
  Eigen::Map<Eigen::VectorXd> answer(right.data(), size);
  answer = Eigen::Map<Eigen::MatrixXd>(matrix.data(), size, size).llt().solve(answer).eval();
  return right;
}

double root_nearest_zero(const std::function<double(double)>& rising, double low, double high) {
  constexpr int halvings = 24;
  const double at_zero = rising(0);
  if (at_zero == 0) return 0;
  double near = 0;
  double far = at_zero < 0 ? high : low;
  for (int step = 0; step < halvings; ++step) {
    const double middle = (near + far) / 2;
    (rising(middle) * at_zero > 0 ? near : far) = middle;
  }
  return far;
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const double position = std::clamp(share, 0.0, 1.0) * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::ranges::nth_element(values, below);
  const double fraction = position - std::floor(position);
  if (fraction == 0) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return above == *below ? above : *below + fraction * (above - *below);
}

}  // namespace rackcast
