#include "base/math/histogram.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/math/least_squares.hpp"
#include "base/math/random.hpp"

namespace rackcast {
namespace {

TEST(Histogram, SmallSamplesInterpolateAsNumPyDoes) {
  Histogram histogram;
  histogram.add(40);
  histogram.add(10, 2);
  histogram.add(20);
  EXPECT_DOUBLE_EQ(histogram.quantile(0.5), 15);
  EXPECT_DOUBLE_EQ(histogram.quantile(0.9), 34);
  EXPECT_DOUBLE_EQ(histogram.mean(), 20);
  EXPECT_DOUBLE_EQ(histogram.max(), 40);
}

TEST(Histogram, LargeSamplesStayWithinHalfAPercent) {
  Random random(7);
  Histogram histogram(100);
  std::vector<double> values;
  for (int i = 0; i < 20'000; ++i)
    histogram.add(values.emplace_back(std::exp(3 * random.normal())));
  for (const double share : {0.0, 0.01, 0.5, 0.9, 0.99, 0.999, 1.0}) {
    EXPECT_NEAR(histogram.quantile(share) / quantile(values, share), 1, 0.005) << share;
  }
}

}  // namespace
}  // namespace rackcast
