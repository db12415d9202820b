// Acceptance tests set against a delivered cluster's measurements.
#pragma once

#include <algorithm>

#include "base/io/row_reader.hpp"
#include "sim/study/measure/acceptance/acceptance.hpp"
#include "sim/study/measure/measurement_files.hpp"

namespace rackcast {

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

struct AcceptanceResult {
  std::string candidate;
  TestRows tests;

  bool accepted() const { return std::ranges::all_of(tests, &TestRow::passes); }
};

/// `candidate` names one in `tests`, or is null for the one with the measured GPU, else the winner.
AcceptanceResult check_acceptance(const Value& tests, const Value& candidate,
                                  const Measurements& measurements,
                                  const MeasurementOptions& options);
Value describe(const AcceptanceResult& result);
/// Each row's `result` is pass, FAIL or not measured.
Value describe(const TestRows& tests);

/// Nothing for a cell that is absent, empty or no number: that fails a test, not the command.
std::optional<double> number_in(const RowReader& row, std::string_view column);
/// Whether the measurements' GPU, as a table or a cluster file names it, is this one.
bool is_gpu_named(const std::string& name, const Accelerator& gpu);

/// The two parts of the check. Both add to `rows`; `tests` are one candidate's.
void check_hardware(const Value& tests, const ClusterSpec& bought, const Measurements& measurements,
                    TestRows& rows);
void check_service(const Value& tests, ScenarioSpec scenario, const Measurements& measurements,
                   const MeasurementOptions& options, TestRows& rows);

}  // namespace rackcast
