// Finds the fitted table nearest to a request, among a user's profile and the shipped ones.
#pragma once

#include <optional>
#include <vector>

#include "kernels/tables/fitted_table.hpp"
#include "kernels/tables/rates.hpp"

namespace rackcast::kernels {

class Library {
 public:
  /// `fitted` is a profile's `kernels` section, or null.
  Library(Accelerator gpu, const Value& fitted);

  const Accelerator& gpu() const { return gpu_; }
  /// Always answers: with the nearest table, or from the datasheet. `wanted.gpu` is not read.
  Estimator estimator(const TableKey& wanted) const;
  /// What the rows of one table show of this chip, beside the shipped kernels.
  MeasuredRates rates_of(const TableKey& key, std::span<const Measurement> rows) const;

 private:
  struct Match {
    Estimator estimator;
    double distance = 0;
  };
  struct OwnTable {
    FittedTable table;
    MeasuredRates rates;
  };

  MeasuredRates rates_behind(const FittedTable& table) const;
  std::optional<double> rate_for(const TableKey& wanted,
                                 std::optional<double> MeasuredRates::*limit) const;
  Match shipped_match(const TableKey& wanted) const;
  Estimator from_table(FittedTable table, const TableKey& wanted) const;

  Accelerator gpu_;
  Chip chip_;
  std::vector<OwnTable> own_;  ///< The user's tables for this chip.
};

/// The serving engines are those that the shipped profiles were measured with. Any other "engine"
/// is a bare library, such as cublaslt.
bool is_serving_engine(std::string_view engine);
/// Whether a shipped profile was measured on this preset.
bool is_measured_chip(const std::string& preset);
/// Whether a profile's `kernels` section has a table of this GPU.
bool has_tables_for(const Accelerator& gpu, const Value& fitted);

}  // namespace rackcast::kernels
