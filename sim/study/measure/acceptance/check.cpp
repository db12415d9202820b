#include "sim/study/measure/acceptance/check.hpp"

#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// The one that is named. Else the winner, unless the measured GPU is only another's.
const Value& chosen_candidate(const Value& tests, const Value& name,
                              const Measurements& measurements) {
  const Value& listed = tests.at("candidates");
  const std::vector<Value>& candidates = listed.items();
  if (candidates.empty())
    listed.fail("is empty: no candidate met the SLO, so there is nothing to accept");
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Value& candidate : candidates) names.push_back(candidate.at("cluster").as_text());
  const std::vector<std::string_view> choices(names.begin(), names.end());
  const Value& wanted = name.is_null() ? tests.or_null("winner") : name;
  const Value& chosen = candidates[wanted.is_null() ? 0 : wanted.as_choice(choices)];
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

std::optional<double> number_in(const RowReader& row, std::string_view column) {
  try {
    return row.number(column);
  } catch (const InputError&) {
    if (parse_number(replace_all(row.text(column), ",", "."))) throw;  // It is ambiguous.
    return std::nullopt;
  }
}

AcceptanceResult check_acceptance(const Value& tests, const Value& candidate,
                                  const Measurements& measurements,
                                  const MeasurementOptions& options) {
  tests.allow_keys({"format", "rackcast", "winner", "candidates"});
  if (tests.at("format").as_int(1, 1000) > acceptance_format)
    tests.at("format").fail("is from a later release; upgrade rackcast");
  for (const Measurements::File& file : measurements.files) {
    if (file.kind != MeasurementKind::serving) continue;
    throw InputError({file.table.file},
                     "holds the means of whole runs, which cannot be held to an SLO; give a table "
                     "with a row for each request");
  }
  const Value& chosen = chosen_candidate(tests, candidate, measurements);
  chosen.allow_keys({"cluster", "gpu", "gemm", "all_reduce", "exchange", "load_test_s",
                     "nodes_down", "scenario"});
  const ScenarioSpec scenario = read_scenario(chosen.at("scenario"));
  TestRows rows;
  check_hardware(chosen, scenario.system.cluster, measurements, rows);
  check_service(chosen, scenario, measurements, options, rows);
  return {chosen.at("cluster").as_text(), std::move(rows)};
}

Value describe(const TestRows& tests) { return Value::list_of(tests, test_row_fields); }

Value describe(const AcceptanceResult& result) {
  return Value::map({{"format", acceptance_format},
                     {"candidate", result.candidate},
                     {"accepted", result.accepted()},
                     {"tests", describe(result.tests)}});
}

}  // namespace rackcast
