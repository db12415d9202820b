#include <fmt/core.h>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/launcher.hpp"
#include "cli/sizing_display.hpp"
#include "sim/report/size/size_report.hpp"
#include "sim/study/measure/acceptance/acceptance.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/size/job/colleagues.hpp"

namespace rackcast {
namespace {

int report_infeasible(const SizeResult& result) {
  if (result.candidates.size() < 2) throw Infeasible(result.summary);
  for (const SizedCandidate& sized : result.candidates)
    fmt::print(stderr, "rackcast: infeasible: {}\n", printable(sized.name + ": " + sized.reason));
  constexpr int infeasible_status = 3;
  return infeasible_status;
}

/// Nothing on a rank other than 0.
std::optional<SizeResult> answer_on_ranks(const Value& document, Format format) {
  const std::unique_ptr<Ranks> ranks = join_ranks();
  if (!ranks && launched_rank() > 0) return std::nullopt;
  std::set<std::string> files;
  const SizingQuestion question = [&] {
    const ReadWatch watch = note_reads(files);
    return load_question(document);
  }();
  const std::string fingerprint =
      ranks ? fingerprint_of(document, files) + std::string(rackcast_version()) : "";
  if (ranks && ranks->rank > 0) {
    serve_sizing(*ranks, fingerprint, question);
    return std::nullopt;
  }
  SizingStatus status(question);
  const SizingDisplay display(status, format);
  const auto colleagues =
      ranks ? std::make_unique<Colleagues>(*ranks, fingerprint, status) : nullptr;
  return answer(question, status, colleagues.get());
}

int size_scenario(const Arguments& arguments) {
  const Value document = scenario_document(arguments);
  const std::optional<SizeResult> answered = answer_on_ranks(document, arguments.format);
  if (!answered) return 0;
  const SizeResult& result = *answered;
  print_warnings(result.warnings.texts());
  // One output that cannot be written must not cost the others.
  std::exception_ptr failure;
  const auto attempt = [&](const std::function<void()>& write) {
    try {
      write();
    } catch (const std::runtime_error&) {
      if (!failure) failure = std::current_exception();
    }
  };
  const auto save = [&](const std::string& option, const std::function<std::string()>& content) {
    if (const auto file = arguments.value(option)) attempt([&] { write_file(*file, content()); });
  };
  save("--html", [&] { return size_html(result, document); });
  save("--rfp", [&] { return to_html(rfp_page(result)); });
  save("--xlsx", [&] { return size_xlsx(result); });
  save("--acceptance", [&] {
    return to_yaml(relocated(acceptance_document(result), *arguments.value("--acceptance")));
  });
  const SizedCandidate* winner = result.winner();
  const auto save_winner = [&](const std::string& option, const std::string& obstacle,
                               const std::function<std::string(const SizedCandidate&)>& content) {
    if (obstacle.empty()) {
      save(option, [&] { return content(*winner); });
    } else if (const auto file = arguments.value(option)) {
      print_warnings(std::vector{obstacle + ", so " + *file + " is not written"});
    }
  };
  const std::string no_winner = winner == nullptr ? "there is no winner" : "";
  save_winner("--scenario", no_winner, [&](const SizedCandidate& sized) {
    return to_yaml(relocated(scenario_of(sized), *arguments.value("--scenario")));
  });
  const std::string no_launch =
      winner == nullptr ? no_winner : winner->launch.obstacle + winner->launch.without_router;
  save_winner("--slurm", no_launch, slurm_script);
  save_winner("--kubernetes", no_launch, kubernetes_manifests);
  attempt([&] {
    print(arguments.format == Format::json
              ? to_json(relocated(describe(result), *arguments.value("SCENARIO")))
          : arguments.format == Format::csv ? size_csv(result)
                                            : to_text(size_page(result)));
  });
  if (failure) std::rethrow_exception(failure);
  return result.has_answer() ? 0 : report_infeasible(result);
}

}  // namespace

Command size_command() {
  return {"size", "Find the cheapest purchase that meets the SLO, or a cluster's highest load",
          "rackcast size scenarios/rfp.yaml",
          scenario_options(
              {{"--html", "Write a self-contained report to this file", Option::Kind::output},
               {"--rfp", "Write the page for bidders, in HTML, to this file", Option::Kind::output},
               {"--xlsx", "Write a workbook whose costs are live formulas to this file",
                Option::Kind::output},
               {"--acceptance", "Write acceptance tests, which `validate` checks, to this file",
                Option::Kind::output},
               {"--scenario", "Write the winner's scenario, which `run` takes, to this file",
                Option::Kind::output},
               {"--slurm", "Write a Slurm batch script that starts the winner to this file",
                Option::Kind::output},
               {"--kubernetes", "Write Kubernetes manifests that start the winner to this file",
                Option::Kind::output}}),
          size_scenario};
}

}  // namespace rackcast
