// Fitting kernel models to measurement tables, and predicting such tables' rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/estimate.hpp"
#include "base/io/table.hpp"
#include "base/parallel.hpp"
#include "topologies/accelerator.hpp"

namespace rackcast {

/// Judged by the columns; `latency_us` may be absent.
bool is_kernel_table(const Table& table);

/// The `kernels` section of a profile. `gpu` stands in where the rows name no preset.
Value fit_kernels(const std::vector<Table>& tables, const std::optional<Accelerator>& gpu,
                  const Progress& progress);

/// One answer for each row. `fitted` is a profile's `kernels` section, or null.
std::vector<RowEstimate> predict_kernels(const Table& table, const std::optional<Accelerator>& gpu,
                                         const Value& fitted);

}  // namespace rackcast
