#include "kernels/tables/rates.hpp"

#include <cmath>

#include "base/math/least_squares.hpp"

namespace rackcast::kernels {
namespace {

/// A rate is as well known from so many rows as from all of them.
constexpr std::size_t most_rows = 400;
/// A row tells a rate if its time changes by this share of a change in that rate.
constexpr double telling_share = 0.6;
/// A row's error counts in full up to this, so that a rate is close to a median.
constexpr double row_noise = 0.03;
constexpr double explained_error = 0.02;
constexpr double widest_log_rate = 7;
constexpr int rounds = 3;

double log_error(const Op& op, const Estimator& estimator, const Measurement& row) {
  return std::log(in_us(estimator.measured(op, *row.call).time) / row.latency);
}

struct RateFit {
  std::array<std::optional<double>, 2> slowness;  ///< Logarithms, of compute and of bandwidth.
  double error = 0;
};

RateFit fit_rates(const Op& op, std::span<const Measurement* const> rows, Estimator estimator) {
  const Chip chip = estimator.chip;
  std::array<double, 2> slowness{};
  const auto slow_down = [&](std::size_t limit, double value) {
    slowness.at(limit) = value;
    estimator.chip = chip.rescaled(std::exp(-slowness[0]), std::exp(-slowness[1]));
  };
  std::array<std::vector<const Measurement*>, 2> telling;
  for (const std::size_t limit : {0, 1}) {
    constexpr double nudge = 0.3;
    for (const Measurement* row : rows) {
      slow_down(limit, nudge);
      const double slower = log_error(op, estimator, *row);
      slow_down(limit, 0);
      if (slower - log_error(op, estimator, *row) > telling_share * nudge)
        telling.at(limit).push_back(row);
    }
  }
  RateFit fit;
  for (int round = 0; round < rounds; ++round) {
    for (const std::size_t limit : {0, 1}) {
      if (telling.at(limit).empty()) continue;
      const auto mean_error = [&](double value) {
        slow_down(limit, value);
        double sum = 0;
        for (const Measurement* row : telling.at(limit))
          sum += std::clamp(log_error(op, estimator, *row), -row_noise, row_noise);
        return sum;
      };
      fit.slowness.at(limit) = root_nearest_zero(mean_error, -widest_log_rate, widest_log_rate);
      slow_down(limit, *fit.slowness.at(limit));
    }
  }
  for (const Measurement* row : rows)
    fit.error += std::abs(log_error(op, estimator, *row)) / static_cast<double>(rows.size());
  return fit;
}

double in_thousandths(double number) { return std::max(0.001, std::round(1000 * number) / 1000); }

}  // namespace

MeasuredRates rates_shown(const Op& op, std::span<const Measurement> rows,
                          std::span<const Estimator> expected) {
  MeasuredRates rates;
  for (const Measurement& row : rows) {
    double least = HUGE_VAL;
    for (const Estimator& estimator : expected)
      least = std::min(least, log_error(op, estimator, row));
    rates.fastest = std::min(rates.fastest, in_thousandths(std::exp(-least)));
  }
  std::vector<const Measurement*> sample;
  for (std::size_t at = 0; at < rows.size(); at += ceil_div(rows.size(), most_rows))
    sample.push_back(&rows[at]);
  std::array<std::vector<double>, 2> found;
  for (const Estimator& estimator : expected) {
    const RateFit fit = fit_rates(op, sample, estimator);
    rates.explain_rows = rates.explain_rows || fit.error <= explained_error;
    for (const std::size_t limit : {0, 1}) {
      if (const auto slowness = fit.slowness.at(limit)) found.at(limit).push_back(*slowness);
    }
  }
  const auto beyond_all = [&](const std::vector<double>& slowness) -> std::optional<double> {
    if (slowness.empty()) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(slowness);
    const double edge = std::clamp(0.0, least, most);
    const double toward_first =
        std::clamp(slowness.front() - edge, -std::abs(edge), std::abs(edge));
    const double rate = in_thousandths(std::exp(-edge - toward_first));
    // Rows that are none of them faster do not show a faster chip.
    return rates.fastest < 1 ? rate : std::min(rate, 1.0);
  };
  rates.compute = beyond_all(found[0]);
  rates.bandwidth = beyond_all(found[1]);
  return rates;
}

Value describe(const MeasuredRates& rates) {
  return Value::map({{"compute", rates.compute},
                     {"bandwidth", rates.bandwidth},
                     {"fastest", rates.fastest},
                     {"explain_rows", rates.explain_rows}});
}

MeasuredRates read_rates(const Value& map) {
  map.allow_keys({"compute", "bandwidth", "fastest", "explain_rows"});
  const auto rate = [&](std::string_view key) {
    const Value* given = map.find(key);
    return given != nullptr ? std::optional(given->as_number(1e-4, 1e4)) : std::nullopt;
  };
  return {rate("compute"), rate("bandwidth"), map.at("fastest").as_number(0, 1),
          map.at("explain_rows").as_bool()};
}

}  // namespace rackcast::kernels
