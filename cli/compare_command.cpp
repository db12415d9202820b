#include "base/document.hpp"
#include "base/io/files.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "sim/report/run/comparison_page.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

Comparand read_side(const std::string& path, std::span<const std::string> overrides) {
  Comparand side = read_comparand(path, load_document(path), overrides);
  for (const std::string& named : named_files(side.document)) ReadWatch::announce(named);
  return side;
}

int compare_files(const Arguments& arguments) {
  std::vector<std::string> overrides = arguments.values("--set");
  const Comparand a = read_side(arguments.value("A").value(), overrides);
  std::ranges::copy(arguments.values("--set-b"), std::back_inserter(overrides));
  const Comparison comparison = compare(a, read_side(arguments.value("B").value(), overrides));
  const Value fields = describe(comparison);
  print_result(arguments, arguments.format == Format::csv ? fields.at("figures") : fields,
               comparison_page(comparison));
  return 0;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "Set two scenarios or saved results side by side",
          "rackcast compare scenarios/chat.yaml scenarios/chat.yaml --set-b deployment.tp=4",
          {{"A", "A scenario, or what `run` or `size` printed with --format json",
            Option::Kind::value, true},
           {"B", "Another", Option::Kind::value, true},
           {"--set", "Override a key of both scenarios: key.path=value", Option::Kind::repeated},
           {"--set-b", "Override a key of B alone", Option::Kind::repeated},
           {"--html", "Write a report with charts to this file", Option::Kind::output}},
          compare_files};
}

}  // namespace rackcast
