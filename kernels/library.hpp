// Finds the fitted table nearest to a request, among a user's profile and the shipped ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/estimator.hpp"
#include "kernels/shipped_tables.hpp"

namespace rackcast::kernels {

class Library {
 public:
  /// `fitted` is a profile's `kernels` section, or null.
  Library(Accelerator gpu, const Value& fitted);

  const Accelerator& gpu() const { return gpu_; }
  /// Always answers: with the nearest table, or from the datasheet. `wanted.gpu` is not read.
  Estimator estimator(const TableKey& wanted) const;

 private:
  /// The user's measured rates over those that the shipped profiles expect of this chip.
  struct Rescaling {
    double compute = 1;
    double bandwidth = 1;
  };

  struct Match {
    Estimator estimator;
    double distance = 0;
  };

  std::optional<Match> own_match(const TableKey& wanted) const;
  Match shipped_match(const TableKey& wanted) const;
  Estimator from_table(FittedTable table, const TableKey& wanted) const;
  std::optional<Rescaling> measured_rescaling() const;

  Accelerator gpu_;
  Chip chip_;
  std::vector<FittedTable> own_;  ///< The user's tables for this chip.
  std::optional<Rescaling> rescaling_;
};

/// The accelerator that a profile was fitted on under this name, if it records one.
std::optional<Accelerator> profiled_accelerator(const Value& fitted, std::string_view name);

}  // namespace rackcast::kernels
