// The compiled half of the Python module. A request and its result each cross as one JSON text.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include "base/document.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/run.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/scenario_spec.hpp"
#include "sim/study/shapes/answer.hpp"
#include "sim/study/size.hpp"
#include "sim/study/sweep.hpp"

namespace rackcast {
namespace {

namespace nb = nanobind;

/// Lets Ctrl-C through between simulations. Python heeds it only on its main thread.
void heed_signals(std::string_view /*task*/, std::size_t /*done*/, std::size_t /*total*/) {
  const nb::gil_scoped_acquire python;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// As `--set` takes them.
std::vector<std::string> overrides_of(const Value& request) {
  std::vector<std::string> assignments;
  if (const Value* overrides = request.find("overrides")) {
    assignments.reserve(overrides->entries().size());
    for (const auto& [path, value] : overrides->entries())
      assignments.push_back(path + "=" + to_json(value, false));
  }
  return assignments;
}

Value scenario_of(const Value& request) {
  const Value& scenario = request.at("scenario");
  Value document = scenario.is_map() ? scenario : load_scenario_document(scenario.as_text());
  apply_overrides(document, overrides_of(request));
  return document;
}

Value shapes_of(const Value& request) {
  return describe(answer_shapes(request, overrides_of(request), false, heed_signals));
}

Value run_of(const Value& request) { return describe(run(load_scenario(scenario_of(request)))); }

Value sweep_of(const Value& request) {
  return sweep(scenario_of(request), {.progress = heed_signals});
}

/// Paths in a dict are relative to the working folder.
Value size_of(const Value& request) {
  return relocated(size(scenario_of(request), heed_signals), "");
}

/// Other Python threads run meanwhile. Errors name a key, but no file or line.
void define(nb::module_& module, const char* name, Value (*command)(const Value&)) {
  module.def(
      name,
      [command](const std::string& request) {
        return to_json(command(parse_json(request, "", 0)), false);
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
}
