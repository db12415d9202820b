// Finds the fitted table nearest to a request, among a user's profile and the shipped ones.
#pragma once

#include <optional>
#include <vector>

#include "kernels/tables/fitted_table.hpp"

namespace rackcast::kernels {

class Library {
 public:
  /// `fitted` is a profile's `kernels` section, or null.
  Library(Accelerator gpu, const Value& fitted);

  const Accelerator& gpu() const { return gpu_; }
  /// Always answers: with the nearest table, or from the datasheet. `wanted.gpu` is not read.
  Estimator estimator(const TableKey& wanted) const;

 private:
  struct Match {
    Estimator estimator;
    double distance = 0;
  };

  std::optional<Match> own_match(const TableKey& wanted) const;
  Match shipped_match(const TableKey& wanted) const;
  Estimator from_table(FittedTable table, const TableKey& wanted) const;

  Accelerator gpu_;
  Chip chip_;
  std::vector<FittedTable> own_;  ///< The user's tables for this chip.
  MeasuredRates rates_;
};

}  // namespace rackcast::kernels
