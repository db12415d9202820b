// Errors of predictions against measurements: by group, with the worst rows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sim/study/measure/measurement_files.hpp"

namespace rackcast {

/// The errors in one metric.
struct MetricErrors {
  void add(double predicted, double measured) { relative.push_back(predicted / measured - 1); }

  std::vector<double> relative;
  int banded = 0;  ///< Predictions that came with an error band.
  int inside_band = 0;
};

/// Sets `<prefix>mean_pct` and `<prefix>median_pct` (absolute) and `<prefix>bias_pct` (the median
/// signed error) in `row`; they are null where there is no sample.
void describe_errors(const MetricErrors& errors, const std::string& prefix, Value& row);

struct GroupErrors {
  int rows = 0;
  int predicted = 0;
  std::map<std::string, MetricErrors> metrics;  ///< By the start of their fields' names.
};

/// By the dimension's rank, its name and its value.
using ErrorGroups = std::map<std::tuple<std::size_t, std::string, std::string>, GroupErrors>;

/// One prediction beside its measurement.
struct ComparedValue {
  std::string file;
  std::optional<int> line;  ///< Unset for a statistic of the whole file.
  std::string metric;
  double measured = 0;
  double predicted = 0;
};

struct ErrorSummary {
  /// `table` has its predicted columns.
  void add(MeasurementKind kind, const Table& table);

  ErrorGroups latency;  ///< Of kernels and collectives.
  ErrorGroups serving;
  std::vector<ComparedValue> requests;
  std::vector<ComparedValue> worst_rows;  ///< The worst first.
};

/// A list of flat rows for each member that is not empty.
Value describe(const ErrorSummary& summary);

}  // namespace rackcast
