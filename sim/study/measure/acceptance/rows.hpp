// The parts of an acceptance check: rows of measurements in, rows of tests out.
#pragma once

#include "sim/study/measure/acceptance/acceptance.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

/// One row of a measurement table.
struct DeliveredRow {
  const Table* table;
  std::size_t row;

  std::string text(std::string_view column) const;
  /// Nothing for a cell that is absent, empty or no number.
  std::optional<double> number(std::string_view column) const;
  std::string place() const;
};

struct Measured {
  double value = 0;
  std::string source;
};

struct TestRow {
  enum Rule : std::uint8_t { at_least, at_most };
  std::string test;
  Rule rule = at_least;
  double required = 0;
  std::string unit;
  std::optional<Measured> found;  ///< Unset where it was not measured.

  bool passes() const {
    return found && (rule == at_least ? found->value >= required : found->value <= required);
  }
};
using TestRows = std::vector<TestRow>;

/// Whether the measurements' GPU, as a table or a cluster file names it, is this one.
bool is_gpu_named(const std::string& name, const Accelerator& gpu);

/// Both add to `rows`. `tests` are one candidate's.
void check_hardware(const Value& tests, const ClusterSpec& bought, const Measurements& measurements,
                    TestRows& rows);
void check_service(const Value& tests, const ScenarioSpec& agreed, const Measurements& measurements,
                   const MeasurementOptions& options, TestRows& rows);

}  // namespace rackcast
