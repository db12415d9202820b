// Fitting kernel models to measurement tables, and predicting such tables' rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/estimate.hpp"
#include "base/io/table.hpp"
#include "base/parallel.hpp"
#include "base/settings/fitted_section.hpp"
#include "topologies/accelerator.hpp"

namespace rackcast {

/// Judged by the columns; `latency_us` may be absent.
bool is_kernel_table(const Table& table);
/// The columns that the table's ops read. Nothing where some op has no row that can be read.
std::optional<std::vector<std::string>> kernel_columns(const Table& table,
                                                       const std::optional<Accelerator>& gpu);

/// The cross-validated errors of one op, GPU, engine and type.
struct KernelErrors {
  std::string_view op;
  std::string gpu;
  std::string engine;
  Precision dtype = Precision::bf16;
  std::size_t rows = 0;
  std::size_t rows_left_out = 0;
  std::size_t validated_rows = 0;  ///< Of the tables that have more than one shape.
  double error_sum = 0;            ///< Each such table's mean error times its rows.
  double median_error_sum = 0;     ///< The same of its median error.
  double physical_error_sum = 0;   ///< Of its mean error without the correction.
};

Value describe_kernel_errors(const KernelErrors& errors);

/// The `kernels` section of a profile. `gpu` stands in where the rows name no preset.
FittedSection<KernelErrors> fit_kernels(const std::vector<Table>& tables,
                                        const std::optional<Accelerator>& gpu,
                                        const Progress& progress,
                                        FitStart start = FitStart::shipped);

/// One answer for each row. `fitted` is a profile's `kernels` section, or null.
std::vector<RowEstimate> predict_kernels(const Table& table, const std::optional<Accelerator>& gpu,
                                         const Value& fitted);

}  // namespace rackcast
