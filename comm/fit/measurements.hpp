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

/// A table of collectives or of expert exchanges, judged by the columns.
bool is_comm_table(const Table& table);

/// How well one library's physical model fits its rows. Rows that were left out have only a count,
/// with the reason as their scope.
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
                                   const Progress& progress);

/// One answer for each row. `fitted` is a profile's `comm` section, or null.
std::vector<RowEstimate> predict_comm(const Table& table, const std::optional<ClusterSpec>& cluster,
                                      const Value& fitted);

}  // namespace rackcast
