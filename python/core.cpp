// The compiled half of the Python module. A request and its result each cross as one JSON text.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "base/document.hpp"
#include "sim/report/measure/measurement_pages.hpp"
#include "sim/report/output_guard.hpp"
#include "sim/report/run/comparison_page.hpp"
#include "sim/report/run/run_report.hpp"
#include "sim/report/shapes/shapes_page.hpp"
#include "sim/report/size/size_report.hpp"
#include "sim/report/sweep/sweep_page.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/sweep/runner.hpp"

namespace rackcast {
namespace {

namespace nb = nanobind;

struct Reply {
  Value fields;
  std::string html;
  std::string rows;  ///< CSV, where they were asked for.
};

/// Lets Ctrl-C through between simulations. Python heeds it only on its main thread.
void heed_signals(std::string_view /*task*/, std::size_t /*done*/, std::size_t /*total*/) {
  const nb::gil_scoped_acquire python;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// As `--set` takes them.
std::vector<std::string> overrides_of(const Value& request, std::string_view key = "overrides") {
  std::vector<std::string> assignments;
  if (const Value* overrides = request.find(key)) {
    assignments.reserve(overrides->entries().size());
    for (const auto& [path, value] : overrides->entries())
      assignments.push_back(path + "=" + to_json(value, false));
  }
  return assignments;
}

Value scenario_in(const Value& request) {
  const Value& scenario = request.at("scenario");
  Value document = scenario.is_map() ? scenario : load_scenario_document(scenario.as_text());
  apply_overrides(document, overrides_of(request));
  return document;
}

Reply shapes_of(const Value& request) {
  const ShapesAnswer answer = answer_shapes(request, overrides_of(request), false, heed_signals);
  return {describe(answer), to_html(shapes_page(answer))};
}

Reply run_of(const Value& request) {
  const Value document = scenario_in(request);
  const Scenario scenario = load_scenario(document);
  const Inquiry inquiry{request.at("fix").as_bool(), heed_signals};
  const bool lists_requests = request.at("requests").as_bool();
  if (const auto& services = scenario.spec().services) {
    if (lists_requests)
      request.at("requests").fail("is for one service; run that as a scenario of its own");
    const ServicesRun result = run(services, inquiry);
    return {describe(result), to_html(run_page(result, document))};
  }
  const RunResult result =
      run_and_explain(scenario.spec(), {.keep_requests = lists_requests}, inquiry);
  Reply reply{describe(result), to_html(run_page(scenario.spec(), result))};
  if (lists_requests)
    write_requests_csv(result, [&](std::string_view text) { reply.rows += text; });
  return reply;
}

Reply sweep_of(const Value& request) {
  const Value document = scenario_in(request);
  const SweepSpace space(document);
  PointTable table(space);
  fill(table, {.progress = heed_signals});
  return {table.describe(), to_html(sweep_page(table.result(most_plotted_points), document))};
}

/// Paths in a dict are relative to the working folder.
Reply size_of(const Value& request) {
  const Value document = scenario_in(request);
  const SizeResult result = answer(load_question(document), heed_signals);
  return {relocated(describe(result), ""), size_html(result, document)};
}

Reply comparison_of(const Value& request) {
  std::vector<std::string> overrides = overrides_of(request);
  const auto side = [&](const Value& given) {
    return given.is_map()
               ? read_comparand("", given, overrides)
               : read_comparand(given.as_text(), load_document(given.as_text()), overrides);
  };
  const Comparand a = side(request.at("a"));
  std::ranges::copy(overrides_of(request, "overrides_b"), std::back_inserter(overrides));
  const Comparison comparison = compare(a, side(request.at("b")));
  return {describe(comparison), to_html(comparison_page(comparison))};
}

Measurements measurements_in(const Value& request, const MeasurementOptions& options) {
  std::vector<std::string> paths;
  for (const Value& path : request.at("files").items()) paths.push_back(path.as_text());
  if (paths.empty()) request.at("files").fail("name at least one file of measurements");
  return read_measurements(paths, options);
}

Reply fit_of(const Value& request) {
  const std::string path = request.at("output").as_text();
  OutputGuard outputs;
  outputs.claim("output", path);
  const MeasurementOptions options = measurement_options(request, heed_signals);
  Measurements measurements = measurements_in(request, options);
  const Value warnings = Value::list_of(measurements.warnings.texts());
  const FittedProfile fitted =
      fit_profile(std::move(measurements), options,
                  request.at("from_priors").as_bool() ? FitStart::priors : FitStart::shipped);
  write_profile(fitted, path);
  return {describe(fitted).set("warnings", warnings), to_html(fit_page(fitted, path))};
}

Reply validation_of(const Value& request) {
  const MeasurementOptions options = measurement_options(request, heed_signals);
  Measurements measurements = measurements_in(request, options);
  if (const Value* tests = request.find("accept")) {
    const AcceptanceResult result = check_acceptance(
        load_document(tests->as_text()), request.or_null("candidate"), measurements, options);
    return {describe(result).set("warnings", Value::list_of(measurements.warnings.texts())),
            to_html(acceptance_page(result))};
  }
  const Validation validation =
      validate(std::move(measurements), options, read_holdouts(request.or_null("holdout")));
  return {describe(validation.errors).set("warnings", Value::list_of(validation.warnings.texts())),
          to_html(validation_page(validation)),
          request.at("rows").as_bool() ? to_csv(joined(validation.tables)) : ""};
}

/// Other Python threads run meanwhile. Errors name a key, but no file or line.
void define(nb::module_& module, const char* name, Reply (*command)(const Value&)) {
  module.def(
      name,
      [command](const std::string& request) {
        try {
          const Reply reply = command(parse_json(request, "", 0));
          return std::tuple(to_json(reply.fields, false), reply.html, reply.rows);
        } catch (const OutputClash& clash) {
          throw InputError(clash.what());
        }
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace
}  // namespace rackcast

NB_MODULE(_core, module) {
  using namespace rackcast;
  nb::exception<InputError>(module, "InputError", PyExc_ValueError);
  nb::exception<Infeasible>(module, "Infeasible", PyExc_RuntimeError);
  module.attr("version") = std::string(rackcast_version());
  define(module, "run", run_of);
  define(module, "sweep", sweep_of);
  define(module, "size", size_of);
  define(module, "shapes", shapes_of);
  define(module, "compare", comparison_of);
  define(module, "fit", fit_of);
  define(module, "validate", validation_of);
}
