#include "kernels/fit/table_fit.hpp"

#include <cmath>
#include <map>

#include "base/math/least_squares.hpp"
#include "base/math/random.hpp"

namespace rackcast::kernels {
namespace {

using Rows = std::vector<const Measurement*>;

constexpr std::size_t folds = 6;
/// Folds are run until this many rows have been left out: all of a small table, one of a large.
constexpr std::size_t enough_left_out = 100;
/// A dozen parameters are as well known from a few hundred rows as from all of them.
constexpr std::size_t fewest_physical_rows = 500;
constexpr std::size_t physical_row_stride = 16;
/// The pull toward the starting parameters, in rows.
constexpr double prior_weight = 0.3;
constexpr int cold_iterations = 16;
constexpr int warm_iterations = 5;

Rows physical_sample(Rows rows) {
  const std::size_t count = std::max(fewest_physical_rows, rows.size() / physical_row_stride);
  if (rows.size() <= count) return rows;
  Random random(0);
  for (std::size_t i = 0; i < count; ++i) {
    std::swap(rows[i], rows[random.integer(static_cast<std::int64_t>(i), std::ssize(rows) - 1)]);
  }
  rows.resize(count);
  return rows;
}

/// A floor below every row has no slope to follow, so a fit starts it at the quickest rows.
double quickest_latency(const Rows& rows) {
  std::vector<double> latencies;
  latencies.reserve(rows.size());
  for (const Measurement* row : rows) latencies.push_back(row->latency);
  return quantile(std::move(latencies), 0.1);
}

Parameters fit_physical(const Op& op, const Chip& chip, const Rows& all_rows,
                        const std::optional<Parameters>& warm_start) {
  const Rows rows = physical_sample(all_rows);
  Parameters start = warm_start.value_or(op.starting_parameters());
  if (!warm_start) start.host_floor = quickest_latency(rows);
  std::vector<FitParameter> bounds;
  for (const FreeParameter& free : op.free) {
    const bool held =
        free.field == &Parameters::launch && std::ranges::all_of(rows, &Measurement::hides_launch);
    bounds.push_back({std::log(free.in(start)), std::log(held ? free.start : free.low),
                      std::log(held ? free.start : free.high), 0.01});
  }
  const auto parameters_at = [&](std::span<const double> logs) {
    Parameters parameters = op.held;
    for (std::size_t i = 0; i < logs.size(); ++i) op.free[i].in(parameters) = std::exp(logs[i]);
    return parameters;
  };
  const auto residuals = [&](std::span<const double> logs) {
    const Parameters parameters = parameters_at(logs);
    std::vector<double> errors;
    errors.reserve(rows.size() + logs.size());
    for (const Measurement* row : rows) {
      errors.push_back(std::log(row->call->time_on(chip, parameters).measured / row->latency));
    }
    for (std::size_t i = 0; i < logs.size(); ++i) {
      errors.push_back(prior_weight * (logs[i] - std::log(op.free[i].start)));
    }
    return errors;
  };
  const FitSettings settings{.iterations = warm_start ? warm_iterations : cold_iterations};
  return parameters_at(fit_least_squares(bounds, residuals, settings));
}

Estimator fit_estimator(const Op& op, const Chip& chip, const Rows& rows,
                        const std::optional<Parameters>& warm_start = std::nullopt) {
  const Parameters parameters = fit_physical(op, chip, rows, warm_start);
  std::vector<CorrectionSample> samples;
  samples.reserve(rows.size());
  for (const Measurement* row : rows) {
    const Timing timing = row->call->time_on(chip, parameters);
    samples.push_back({row->call->coordinates(timing), std::log(row->latency / timing.measured)});
  }
  Estimator estimator{&op, chip, parameters, fit_correction(op.layout, samples)};
  estimator.keeps_to_roofline = false;
  return estimator;
}

/// Deals the shapes out to the folds, in an order that differs from table to table.
std::map<std::uint64_t, std::size_t> deal_shapes(const TableKey& key,
                                                 std::span<const Measurement> rows) {
  std::uint64_t salt = hash_sizes({static_cast<double>(key.dtype), static_cast<double>(key.kv)});
  for (const char letter : key.gpu + key.engine)
    salt = mix_bits(salt + static_cast<unsigned char>(letter));
  std::map<std::uint64_t, std::uint64_t> shuffled;
  for (const Measurement& row : rows) shuffled[mix_bits(salt + row.shape_id)] = row.shape_id;
  std::map<std::uint64_t, std::size_t> dealt;
  for (const auto& [order, shape] : shuffled) dealt.emplace(shape, dealt.size() % folds);
  return dealt;
}

}  // namespace

TableFit fit_table(const TableKey& key, const Accelerator& gpu, std::span<const Measurement> rows) {
  const Chip chip(gpu);
  const std::map<std::uint64_t, std::size_t> fold_of = deal_shapes(key, rows);
  TableFit fit;
  std::vector<double> errors;
  std::optional<Parameters> warm_start;
  for (std::size_t fold = 0; fold < folds && fit.rows_left_out < enough_left_out; ++fold) {
    Rows kept;
    Rows left_out;
    for (const Measurement& row : rows) {
      (fold_of.at(row.shape_id) == fold ? left_out : kept).push_back(&row);
    }
    if (kept.empty() || left_out.empty()) break;
    const Estimator estimator = fit_estimator(*key.op, chip, kept);
    for (const Measurement* row : left_out) {
      const Timing physical = row->call->time_on(chip, estimator.parameters);
      fit.physical_error += std::abs(physical.measured / row->latency - 1);
      fit.error += errors.emplace_back(
          std::abs(in_us(estimator.measured(*key.op, *row->call).time) / row->latency - 1));
    }
    fit.rows_left_out += left_out.size();
    if (kept.size() >= fewest_physical_rows) warm_start = estimator.parameters;
  }
  if (fit.rows_left_out > 0) {
    fit.median_error = quantile(std::move(errors), 0.5);
    fit.error /= static_cast<double>(fit.rows_left_out);
    fit.physical_error /= static_cast<double>(fit.rows_left_out);
  }

  Rows all;
  for (const Measurement& row : rows) all.push_back(&row);
  Estimator estimator = fit_estimator(*key.op, chip, all, warm_start);
  fit.table = {key, gpu.architecture, datasheet_of(chip, key.dtype), estimator.parameters,
               std::move(estimator.correction)};
  return fit;
}

}  // namespace rackcast::kernels
