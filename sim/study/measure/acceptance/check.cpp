// Acceptance tests set against a delivered cluster's measurements.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/measure/acceptance/rows.hpp"

namespace rackcast {
namespace {

/// The one that is named. Else the winner, unless the measured GPU is only another's.
const Value& chosen_candidate(const Value& tests, const Value& name,
                              const Measurements& measurements) {
  const std::vector<Value>& candidates = tests.at("candidates").items();
  if (candidates.empty())
    tests.at("candidates")
        .fail("is empty: no candidate met the SLO, so there is nothing to accept");
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Value& candidate : candidates) names.push_back(candidate.at("cluster").as_text());
  const Value* wanted = name.is_null() ? tests.find("winner") : &name;
  const Value& chosen =
      candidates[wanted != nullptr
                     ? wanted->as_choice(std::vector<std::string_view>(names.begin(), names.end()))
                     : 0];
  const auto has_measured_gpu = [&](const Value& candidate) {
    return candidate.at("gpu").as_text() == measurements.cluster->gpu.preset;
  };
  if (!name.is_null() || !measurements.cluster || has_measured_gpu(chosen)) return chosen;
  const auto other = std::ranges::find_if(candidates, has_measured_gpu);
  return other != candidates.end() ? *other : chosen;
}

Value test_row_fields(const TestRow& row) {
  const std::optional<Measured>& found = row.found;
  const char* outcome = row.passes() ? "pass" : "FAIL";
  return Value::map(
      {{"test", row.test},
       {"rule", row.rule == TestRow::at_least ? "at least" : "at most"},
       {"required", row.required},
       {"found", found && std::isfinite(found->value) ? Value(found->value) : Value()},
       {"unit", row.unit},
       {"result", found ? outcome : "not measured"},
       {"evidence", found ? Value(found->source) : Value()}});
}

}  // namespace

std::string DeliveredRow::text(std::string_view column) const {
  const auto found = table->find_column(column);
  return found ? table->rows[row][*found] : "";
}

std::optional<double> DeliveredRow::number(std::string_view column) const {
  const auto found = table->find_column(column);
  try {
    return found ? table->optional_number(row, *found) : std::nullopt;
  } catch (const InputError&) {
    if (parse_number(replace_all(table->rows[row][*found], ",", "."))) throw;  // It is ambiguous.
    return std::nullopt;
  }
}

std::string DeliveredRow::place() const {
  return text("where").empty() ? fmt::format("{}:{}", file_name(table->file), table->lines[row])
                               : text("where");
}

Value check_acceptance(const Value& tests, const Value& candidate, const Measurements& measurements,
                       const MeasurementOptions& options) {
  tests.allow_keys({"format", "rackcast", "winner", "candidates"});
  if (tests.at("format").as_int(1, 1000) > acceptance_format)
    tests.at("format").fail("is from a later release; upgrade rackcast");
  const auto summary =
      std::ranges::find(measurements.files, MeasurementKind::serving, &Measurements::File::kind);
  if (summary != measurements.files.end()) {
    throw InputError({summary->table.file},
                     "holds the means of whole runs, which cannot be held to an SLO; give a table "
                     "with a row for each request");
  }
  const Value& chosen = chosen_candidate(tests, candidate, measurements);
  chosen.allow_keys(
      {"cluster", "gpu", "gemm", "all_reduce", "load_test_s", "nodes_down", "scenario"});
  const ScenarioSpec scenario = read_scenario(chosen.at("scenario"));
  TestRows rows;
  check_hardware(chosen, scenario.system.cluster, measurements, rows);
  check_service(chosen, scenario, measurements, options, rows);
  return Value::map({{"format", acceptance_format},
                     {"candidate", chosen.at("cluster")},
                     {"accepted", std::ranges::all_of(rows, &TestRow::passes)},
                     {"tests", Value::list_of(rows, test_row_fields)}});
}

}  // namespace rackcast
