// Fits one table's physical parameters and correction, and cross-validates them by shape.
#pragma once

#include <span>

#include "kernels/tables/fitted_table.hpp"

namespace rackcast::kernels {

struct Measurement {
  std::unique_ptr<Call> call;
  double latency = 0;  ///< In microseconds.
};

/// Mean absolute relative errors on rows whose shapes the fit did not see.
struct CrossValidation {
  std::size_t rows = 0;  ///< 0 where there was only one shape.
  double error = 0;
  double physical_error = 0;  ///< Without the correction.
};

struct TableFit {
  FittedTable table;
  CrossValidation validation;
};

/// `rows` must not be empty. The same rows give the same bytes.
TableFit fit_table(const TableKey& key, const Accelerator& gpu, std::span<const Measurement> rows);

}  // namespace rackcast::kernels
