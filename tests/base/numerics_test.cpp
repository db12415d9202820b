#include <cmath>

#include "base/math/least_squares.hpp"
#include "base/math/random.hpp"
#include "base/parallel.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

void expect_moments(const std::function<double()>& draw, double mean, double variance) {
  constexpr int count = 100'000;
  double sum = 0;
  double squares = 0;
  for (int index = 0; index < count; ++index) {
    const double x = draw();
    sum += x;
    squares += (x - mean) * (x - mean);
  }
  EXPECT_NEAR(sum / count, mean, 4 * std::sqrt(variance / count));
  EXPECT_NEAR(squares / count, variance, 0.06 * variance);
}

TEST(Random, DrawsHaveTheirDistributionsMoments) {
  Random random(1);
  expect_moments([&] { return random.uniform(); }, 0.5, 1.0 / 12);
  expect_moments([&] { return static_cast<double>(random.integer(1, 6)); }, 3.5, 35.0 / 12);
  expect_moments([&] { return random.normal(); }, 0, 1);
  expect_moments([&] { return random.exponential(); }, 1, 1);
  expect_moments([&] { return random.gamma(0.25); }, 1, 4);
  expect_moments([&] { return random.gamma(8); }, 1, 0.125);
}

TEST(Random, StreamsAreUncorrelated) {
  Random a(1, 0);
  Random b(1, 1);
  expect_moments([&] { return a.normal() * b.normal(); }, 0, 1);
}

/// Residuals of y = a exp(-b t) against a = 3, b = 0.5, with one wild point where asked.
Residuals decay_residuals(double outlier) {
  return [outlier](std::span<const double> p) {
    std::vector<double> residuals(20);
    for (int t = 0; t < 20; ++t) {
      residuals[t] = p[0] * std::exp(-p[1] * t / 4) - 3 * std::exp(-0.5 * t / 4);
    }
    residuals[7] += outlier;
    return residuals;
  };
}

TEST(LeastSquares, FindsTheParametersDespiteAnOutlier) {
  const std::vector<FitParameter> parameters{{.start = 1}, {.start = 2, .low = 0}};
  const auto clean = fit_least_squares(parameters, decay_residuals(0));
  EXPECT_NEAR(clean[0], 3, 1e-5);
  EXPECT_NEAR(clean[1], 0.5, 1e-5);
  EXPECT_NEAR(fit_least_squares(parameters, decay_residuals(10))[1], 0.5, 0.01);
}

TEST(LeastSquares, StopsAtABoundAndLeavesAnIdleParameter) {
  const std::vector<FitParameter> parameters{{.start = 1, .high = 2.5}, {.start = 1}, {.start = 9}};
  const auto fitted = fit_least_squares(parameters, decay_residuals(0));
  EXPECT_EQ(fitted[0], 2.5);
  EXPECT_LT(fitted[1], 0.5);
  EXPECT_EQ(fitted[2], 9);
}

TEST(Quantile, InterpolatesLikeNumPy) {
  EXPECT_DOUBLE_EQ(quantile({40, 10, 30, 20}, 0.5), 25);
  EXPECT_DOUBLE_EQ(quantile({40, 10, 30, 20}, 0.9), 37);
  EXPECT_DOUBLE_EQ(quantile({40, 10, 30, 20}, 1), 40);
}

TEST(Parallel, RunsEveryJobAndReportsTheLowestFailure) {
  std::vector<int> runs(500);
  parallel_for(runs.size(), [&](std::size_t index) { ++runs[index]; });
  EXPECT_EQ(runs, std::vector(500, 1));
  const auto failing = [](std::size_t index) {
    if (index % 100 == 37) throw InputError(std::to_string(index));
  };
  EXPECT_EQ(error_of([&] { parallel_for(500, failing); }), "37");
}

}  // namespace
}  // namespace rackcast::testing
