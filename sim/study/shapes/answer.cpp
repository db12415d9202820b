#include "sim/study/shapes/answer.hpp"

#include "base/document.hpp"
#include "base/io/files.hpp"

namespace rackcast {
namespace {

/// Whether the question has `key`, in which case it may have none of the `others`.
bool asks_for(const Value& question, const char* key, std::initializer_list<const char*> others) {
  const Value* chosen = question.find(key);
  for (const char* other : others) {
    if (const Value* given = question.find(other); chosen != nullptr && given != nullptr)
      given->fail("does not go with " + chosen->place().key + "; leave one out");
  }
  return chosen != nullptr;
}

/// `model` is a scenario where it has a `model` key of its own, which no model file has.
Scenario scenario_asked(const Value& question, std::span<const std::string> overrides) {
  const Value& model = question.at("model");
  Value document =
      model.is_text() && is_file(model.as_text()) ? load_document(model.as_text()) : model;
  if (document.find("model") == nullptr) document = Value::map({{"model", model}});
  for (const char* key : {"precision", "engine", "cluster", "profile"}) {
    if (const Value* given = question.find(key)) document.set(key, *given);
  }
  for (const std::string degree : {"tp", "pp", "cp", "dp", "ep"}) {
    if (const Value* given = question.find(degree))
      document.set_path("deployment." + degree, *given);
  }
  apply_overrides(document, overrides);
  return load_shapes_scenario(document, question.or_null("gpu"));
}

}  // namespace

ShapesAnswer answer_shapes(const Value& question, std::span<const std::string> overrides,
                           bool curves, const Progress& progress) {
  constexpr int most_tokens = 1 << 20;
  const auto given = [&](std::string_view key) { return question.or_null(key); };
  if (asks_for(question, "gemm",
               {"model", "tokens", "versus", "search", "tp", "pp", "cp", "dp", "ep"})) {
    if (!overrides.empty()) given("gemm").fail("has no scenario whose keys could be set");
    return study_gemm({given("gemm"), given("gpu"), given("precision"), given("output_precision"),
                       given("engine"), given("cluster"), given("profile"), curves});
  }
  if (asks_for(question, "search", {"versus", "tokens", "output_precision"}))
    return search_designs(scenario_asked(question, overrides).spec(), progress);
  ShapeOptions options{.curves = curves, .output_precision = given("output_precision")};
  if (const Value* tokens = question.find("tokens")) {
    for (const Value& count : items_between(*tokens, ","))
      options.tokens.push_back(count.as_int(1, most_tokens));
  }
  const Scenario scenario = scenario_asked(question, overrides);
  if (const Value* other = question.find("versus"))
    return compare_models(scenario.spec(), *other, options);
  return diagnose_model(scenario.spec(), options);
}

Warnings warnings_of(const ShapesAnswer& answer) {
  if (const auto* model = std::get_if<ShapeDiagnosis>(&answer)) return model->result.warnings;
  if (const auto* search = std::get_if<ShapeSearch>(&answer)) return search->result.warnings;
  if (const auto* both = std::get_if<ShapeComparison>(&answer)) return both->warnings;
  return {};
}

}  // namespace rackcast
