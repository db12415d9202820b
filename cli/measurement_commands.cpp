// `fit` and `validate`, which take the same files and options.
#include <array>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "sim/report/measure/measurement_pages.hpp"

namespace rackcast {
namespace {

std::vector<Option> measurement_flags(std::vector<Option> others) {
  others.insert(
      others.begin(),
      {{"FILE", "Kernel, collective or serving tables, nccl-tests logs, or benchmark results",
        Option::Kind::repeated, true},
       {"--cluster",
        "The cluster measured: a preset or a file (default: cluster.yaml beside the files)"},
       {"--scenario", "A scenario with what serving results leave out"},
       {"--where", "Use only the rows with column=value", Option::Kind::repeated},
       {"--op", "The collective of an nccl-tests log that does not say"},
       {"--ranks", "The rank count of an nccl-tests log that does not say"},
       {"--nodes", "The node count of an nccl-tests log that does not say"}});
  return others;
}

MeasurementOptions measurement_options(const Arguments& arguments) {
  Value given = Value::map({{"where", Value::list_of(arguments.values("--where"))}});
  for (const std::string key : {"cluster", "scenario", "profile", "op", "ranks", "nodes"})
    given.set(key, option_value(arguments, "--" + key));
  return rackcast::measurement_options(given, console_progress());
}

/// A CSV file holds one table.
Value all_rows(const Value& lists) {
  Value rows = Value::list();
  for (const auto& [name, list] : lists.entries()) {
    for (const Value& row : list.items()) rows.push(row);
  }
  return rows;
}

int fit_files(const Arguments& arguments) {
  const MeasurementOptions options = measurement_options(arguments);
  Measurements measurements = read_measurements(arguments.values("FILE"), options);
  print_warnings(measurements.warnings.texts());
  const FittedProfile fitted =
      fit_profile(std::move(measurements), options,
                  arguments.has("--from-priors") ? FitStart::priors : FitStart::shipped);
  for (const std::string& sentence : fitted.left_out)
    print_warnings(std::array{"not fitted: " + sentence});
  const std::string path = *arguments.value("--output");
  write_profile(fitted, path);
  print_result(
      arguments,
      arguments.format == Format::csv ? all_rows(describe_errors(fitted)) : describe(fitted),
      fit_page(fitted, path));
  return 0;
}

int accept_delivery(const Arguments& arguments) {
  const Value tests = load_document(*arguments.value("--accept"));
  const MeasurementOptions options = measurement_options(arguments);
  const Measurements measurements = read_measurements(arguments.values("FILE"), options);
  print_warnings(measurements.warnings.texts());
  const AcceptanceResult result =
      check_acceptance(tests, option_value(arguments, "--candidate"), measurements, options);
  print_result(arguments,
               arguments.format == Format::csv ? describe(result.tests) : describe(result),
               acceptance_page(result));
  if (!result.accepted()) throw Infeasible("not accepted: a test fails or is not measured");
  return 0;
}

int validate_files(const Arguments& arguments) {
  if (arguments.has("--accept")) return accept_delivery(arguments);
  const std::vector<Holdout> holdouts = read_holdouts(option_value(arguments, "--holdout"));
  const MeasurementOptions options = measurement_options(arguments);
  const Validation validation =
      validate(read_measurements(arguments.values("FILE"), options), options, holdouts);
  print_warnings(validation.warnings.texts());
  if (arguments.format == Format::csv) {
    if (const auto path = arguments.value("--html"))
      write_file(*path, to_html(validation_page(validation)));
    print(to_csv(joined(validation.tables)));
  } else {
    print_result(arguments, describe(validation.errors), validation_page(validation));
  }
  return 0;
}

}  // namespace

Command fit_command() {
  return {"fit", "Turn measurements into a profile", "rackcast fit acme/*.csv -o acme.yaml",
          measurement_flags(
              {{"-o,--output", "The profile to write", Option::Kind::output, true},
               {"--from-priors",
                "Fit everything afresh, as the shipped profiles are, instead of correcting them",
                Option::Kind::flag}}),
          fit_files};
}

Command validate_command() {
  return {
      "validate", "Set predictions beside measurements",
      "rackcast validate acme/*.csv --profile acme.yaml",
      measurement_flags(
          {{"--profile", "A profile that `fit` wrote"},
           {"--html", "Also write a report that plots predicted against measured",
            Option::Kind::output},
           {"--accept", "Check the files against the tests that `size --acceptance` wrote"},
           {"--candidate",
            "Whose tests those are (default: the winner's, unless the measured GPU is another's)"},
           {"--holdout",
            "Cross-validate serving runs by deployment, model, gpu or source; several with "
            "commas"}}),
      validate_files};
}

}  // namespace rackcast
