// Fitting collective models to measurement tables, and predicting such tables' rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/estimate.hpp"
#include "base/io/table.hpp"
#include "base/parallel.hpp"
#include "base/settings/fitted_section.hpp"
#include "topologies/cluster.hpp"

namespace rackcast {

class CommCalibration;

/// A table of collectives or of expert exchanges, judged by the columns.
bool is_comm_table(const Table& table);
/// Every column of such a table that is read.
std::vector<std::string> comm_columns();

/// How well one library's rows are explained before each series is corrected. Rows that were left
/// out have only a count, with the reason as their scope.
struct CommErrors {
  std::optional<std::string> cluster;
  std::optional<std::string> library;
  std::string scope;
  std::size_t rows = 0;
  std::optional<double> physical_error_percent;
};

Value describe_comm_errors(const CommErrors& errors);

/// The `comm` section of a profile. `cluster` stands in for the one that the rows name.
FittedSection<CommErrors> fit_comm(const std::vector<Table>& tables,
                                   const std::optional<ClusterSpec>& cluster,
                                   const Progress& progress, FitStart start = FitStart::shipped);

/// One answer for each row. `calibration` may be null.
std::vector<RowEstimate> predict_comm(const Table& table, const std::optional<ClusterSpec>& cluster,
                                      const CommCalibration* calibration);

}  // namespace rackcast
