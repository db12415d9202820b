#include <cstdio>
#include <filesystem>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/output_guard.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/shapes/shapes_report.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/shapes.hpp"

namespace rackcast {
namespace {

void refuse_beside(const Arguments& arguments, const std::string& chosen,
                   std::initializer_list<const char*> others) {
  for (const char* other : others) {
    if (arguments.has(other))
      throw InputError({"", 0, other}, "does not go with " + chosen + "; leave one out");
  }
}

Value one_gemm(const Arguments& arguments) {
  refuse_beside(arguments, "--gemm",
                {"MODEL", "--tokens", "--versus", "--search", "--output", "--fail-above", "--set",
                 "--tp", "--pp", "--cp", "--dp", "--ep"});
  const Gemm gemm =
      read_gemm(option_value(arguments, "--gemm"), option_value(arguments, "--precision"),
                option_value(arguments, "--output-precision"));
  if (!arguments.has("--gpu") && !arguments.has("--cluster"))
    throw InputError("name a GPU, as in --gpu h200");
  const Accelerator gpu = arguments.has("--gpu")
                              ? load_accelerator(option_value(arguments, "--gpu"))
                              : load_cluster(option_value(arguments, "--cluster")).gpu;
  const auto profile = arguments.value("--profile");
  return diagnose_gemm(load_kernels(gpu, option_value(arguments, "--engine"),
                                    profile ? load_profile(*profile) : Value()),
                       gemm, arguments.has("--html"));
}

/// MODEL is a scenario where it is a file that has a `model` key, which no model file has.
ScenarioSpec shapes_subject(const Arguments& arguments) {
  const std::string name = *arguments.value("MODEL");
  Value document = is_file(name) ? load_document(name) : Value();
  if (document.find("model") == nullptr)
    document = Value::map({{"model", option_value(arguments, "MODEL")}});
  for (const std::string key : {"precision", "engine", "cluster", "profile"}) {
    if (arguments.has("--" + key)) document.set(key, option_value(arguments, "--" + key));
  }
  for (const std::string degree : {"tp", "pp", "cp", "dp", "ep"}) {
    if (arguments.has("--" + degree))
      document.set_path("deployment." + degree, option_value(arguments, "--" + degree));
  }
  apply_overrides(document, arguments.values("--set"));
  return load_shapes_scenario(document, option_value(arguments, "--gpu"));
}

ShapeOptions shape_options(const Arguments& arguments) {
  constexpr int most_tokens = 1 << 20;
  ShapeOptions options{.curves = arguments.has("--html")};
  if (const auto counts = arguments.value("--tokens")) {
    for (const std::string_view text : split(*counts, ',')) {
      Value count(trim(text));
      count.set_place({"", 0, "--tokens"});
      options.tokens.push_back(count.as_int(1, most_tokens));
    }
  }
  if (arguments.has("--output-precision"))
    options.output = read_precision(option_value(arguments, "--output-precision"));
  return options;
}

Value searched_designs(const Arguments& arguments) {
  refuse_beside(arguments, "--search",
                {"--versus", "--tokens", "--fail-above", "--output-precision"});
  Value search = search_shapes(shapes_subject(arguments), console_progress());
  const std::filesystem::path folder = arguments.value("--output").value_or("designs");
  const auto path_of = [&](const Value& design) {
    return (folder / (text_at(design, "name") + ".yaml")).string();
  };
  for (const Value& design : search.at("designs").items())
    arguments.outputs->claim("--output", path_of(design));
  for (const Value& design : search.at("designs").items()) {
    std::filesystem::create_directories(folder);
    const std::string path = path_of(design);
    write_file(path, "# A shape from `rackcast shapes --search`. Its accuracy is not predicted.\n" +
                         to_yaml(design.at("model")));
    std::fprintf(stderr, "rackcast: wrote %s\n", printable(path).c_str());
  }
  return search;
}

Value shapes_document(const Arguments& arguments) {
  if (arguments.has("--gemm")) return one_gemm(arguments);
  if (!arguments.has("MODEL"))
    throw InputError("give a model, a scenario or --gemm M,N,K; see --help");
  if (arguments.has("--search")) return searched_designs(arguments);
  if (arguments.has("--output"))
    throw InputError({"", 0, "--output"},
                     "is the folder for --search; add that, or leave this out");
  if (!arguments.has("--versus"))
    return diagnose_shapes(shapes_subject(arguments), shape_options(arguments));
  refuse_beside(arguments, "--versus", {"--fail-above"});
  return compare_shapes(shapes_subject(arguments), option_value(arguments, "--versus"),
                        shape_options(arguments));
}

std::optional<double> failing_gain(const Arguments& arguments) {
  const auto text = arguments.value("--fail-above");
  if (!text) return std::nullopt;
  const auto percent =
      text->ends_with('%') ? parse_number(trim(text->substr(0, text->size() - 1))) : std::nullopt;
  if (!percent || *percent < 0)
    throw InputError({"", 0, "--fail-above"}, "give a percentage with its sign, such as 5%");
  return *percent / 100;
}

int diagnose_model(const Arguments& arguments) {
  const std::optional<double> threshold = failing_gain(arguments);
  const Value document = shapes_document(arguments);
  std::vector<std::string> warnings;
  for (const Value& warning : items_at(document, "warnings")) warnings.push_back(warning.as_text());
  print_warnings(warnings);
  if (const auto path = arguments.value("--html")) write_file(*path, shapes_html(document));
  print_as(arguments.format, arguments.format == Format::csv ? shapes_rows(document) : document,
           [&] { return shapes_text(document); });
  for (const Value& finding : items_at(document, "findings")) {
    const Figure gain = figure_at(finding, "gain");
    if (!threshold || gain <= threshold) continue;
    throw Infeasible(text_at(finding, "change") + " gains " + percent_text(gain) +
                     ", more than --fail-above " + *arguments.value("--fail-above"));
  }
  return 0;
}

}  // namespace

Command shapes_command() {
  return {
      "shapes",
      "Diagnose matrix shapes",
      "rackcast shapes qwen3-30b-a3b --gpu b200 --precision nvfp4",
      {{"MODEL",
        "A model's preset, file or config.json; or a scenario, for the batches that it really has"},
       {"--gemm", "One product M,N,K, in place of a model"},
       {"--gpu", "A preset or a file"},
       {"--cluster", "A preset or a file (default: the usual system of that GPU)"},
       {"--precision", "Of the weights (default: the checkpoint's)"},
       {"--output-precision", "Of each product's output, in the roofline (default: bf16)"},
       {"--engine", "vllm (the default), sglang or trtllm"},
       {"--profile", "A profile that `fit` wrote"},
       {"--tp", "Tensor parallelism (default: the smallest layout that fits)"},
       {"--pp", "Pipeline stages"},
       {"--cp", "Context parallelism"},
       {"--dp", "Data-parallel attention"},
       {"--ep", "Expert parallelism"},
       {"--tokens", "The steps to show, by their tokens: 1,64,8192"},
       {"--set", "Override a scenario key: key.path=value", Option::Kind::repeated},
       {"--versus", "A second model, to set beside the first"},
       {"--search", "Look for faster designs of the same size, within the `search:` limits",
        Option::Kind::flag},
       {"-o,--output", "The folder for the designs' model files (default: designs)"},
       {"--fail-above", "Exit with status 3 if a finding gains more than this, as in 5%"},
       {"--html", "Write a report with charts to this file", Option::Kind::output}},
      diagnose_model};
}

}  // namespace rackcast
