// The compiled half of the Python module. A request and its result each cross as one JSON text.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/run_result.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/shapes.hpp"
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

Value argument(const Value& request, std::string_view name) {
  const Value* given = request.find(name);
  return given != nullptr ? *given : Value();
}

Value with_overrides(Value document, const Value& request) {
  if (const Value* overrides = request.find("overrides")) {
    for (const auto& [path, value] : overrides->entries())
      apply_overrides(document, std::vector{path + "=" + to_json(value, false)});
  }
  return document;
}

Value scenario_of(const Value& request) {
  const Value& scenario = request.at("scenario");
  return with_overrides(scenario.is_map() ? scenario : load_scenario_document(scenario.as_text()),
                        request);
}

void refuse_beside(const Value& request, const std::string& chosen,
                   std::initializer_list<const char*> others) {
  for (const char* other : others) {
    if (const Value* given = request.find(other)) given->fail("does not go with " + chosen);
  }
}

Value one_gemm(const Value& request) {
  refuse_beside(request, "gemm", {"model", "overrides", "tokens", "versus", "search"});
  return diagnose_gemm(
      load_kernels(load_accelerator(request.at("gpu")), argument(request, "engine")),
      read_gemm(request.at("gemm"), argument(request, "precision"),
                argument(request, "output_precision")));
}

/// `model` is a scenario where it has a `model` key of its own.
ScenarioSpec shapes_subject(const Value& request) {
  const Value& model = request.at("model");
  Value document =
      model.is_text() && is_file(model.as_text()) ? load_document(model.as_text()) : model;
  if (document.find("model") == nullptr) document = Value::map({{"model", model}});
  for (const char* key : {"precision", "engine"}) {
    if (const Value* given = request.find(key)) document.set(key, *given);
  }
  return load_shapes_scenario(with_overrides(document, request), argument(request, "gpu"));
}

Value shapes_of(const Value& request) {
  constexpr int most_tokens = 1 << 20;
  if (request.find("gemm") != nullptr) return one_gemm(request);
  if (request.find("search") != nullptr) {
    refuse_beside(request, "search", {"tokens", "versus", "output_precision"});
    return search_shapes(shapes_subject(request), heed_signals);
  }
  ShapeOptions options;
  if (const Value* tokens = request.find("tokens")) {
    for (const Value& count : tokens->items())
      options.tokens.push_back(count.as_int(1, most_tokens));
  }
  if (const Value* output = request.find("output_precision"))
    options.output = read_precision(*output);
  const Value* other = request.find("versus");
  return other != nullptr ? compare_shapes(shapes_subject(request), *other, options)
                          : diagnose_shapes(shapes_subject(request), options);
}

Value run_of(const Value& request) { return describe(run(read_scenario(scenario_of(request)))); }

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
