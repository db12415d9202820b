// Fits one table's physical parameters and correction, and cross-validates them by shape.
#pragma once

#include <span>

#include "kernels/tables/fitted_table.hpp"

namespace rackcast::kernels {

/// A table, and its mean absolute relative errors on rows whose shapes a fit did not see.
struct TableFit {
  FittedTable table;
  std::size_t rows_left_out = 0;  ///< 0 where there was only one shape.
  double error = 0;
  double median_error = 0;
  double physical_error = 0;  ///< Without the correction.
};

/// `rows` must not be empty. The same rows give the same bytes.
TableFit fit_table(const TableKey& key, const Accelerator& gpu, std::span<const Measurement> rows);

}  // namespace rackcast::kernels
