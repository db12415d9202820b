#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "sim/report/run/run_report.hpp"

namespace rackcast {
namespace {

/// About 100 MB of trace, which Perfetto still opens.
constexpr std::size_t most_timeline_spans = 100'000;
/// Each takes 64 bytes of a temporary file until the run ends.
constexpr std::int64_t most_listed_requests = 200'000'000;

Inquiry inquiry_of(const Arguments& arguments) {
  return {!arguments.has("--no-fix"), console_progress()};
}

/// A row of CSV has no place for lists through time, or for the scenario.
Value printed_fields(const Arguments& arguments, Value fields) {
  if (arguments.format != Format::csv) return fields;
  for (const char* key : {"series", "tenths", "inputs"}) fields.erase(key);
  const Value services = fields.or_null("services");
  if (services.is_null()) return fields;
  Value brief;
  for (const auto& [name, own] : services.entries())
    brief.set(name, printed_fields(arguments, own));
  return fields.set("services", brief);
}

int simulate_services(const Arguments& arguments, const Value& document) {
  for (const char* option : {"--requests", "--timeline"}) {
    if (arguments.value(option))
      throw InputError({"", 0, option}, "is for one service; run that as a scenario of its own");
  }
  const ServicesRun result = run(read_services(document), inquiry_of(arguments));
  print_warnings(result.warnings());
  print_result(arguments, printed_fields(arguments, describe(result)), run_page(result, document));
  return 0;
}

int simulate_one(const Arguments& arguments) {
  const Value document = scenario_document(arguments);
  if (document.find("services") != nullptr) return simulate_services(arguments, document);
  const ScenarioSpec scenario = with_profile_checked(read_scenario(document));
  const auto requests = arguments.value("--requests");
  const auto timeline = arguments.value("--timeline");
  if (requests && scenario.workload.requests > most_listed_requests) {
    throw InputError({"", 0, "--requests"}, "lists at most " + with_commas(most_listed_requests) +
                                                " requests; shorten the run, or leave it out");
  }
  RunResult result = run_and_explain(
      scenario,
      {.keep_requests = requests.has_value(), .timeline_spans = timeline ? most_timeline_spans : 0},
      inquiry_of(arguments));
  if (result.outcome.timeline.truncated) {
    result.warnings.add(Warning::Kind::output, "the timeline holds only the first " +
                                                   with_commas(most_timeline_spans) +
                                                   " steps and transfers");
  }
  print_warnings(result.warnings.texts());
  if (requests)
    write_file_in_parts(*requests, [&](const TextSink& sink) { write_requests_csv(result, sink); });
  if (timeline) write_file(*timeline, timeline_json(result));
  print_result(arguments, printed_fields(arguments, describe(result)), run_page(scenario, result));
  return 0;
}

}  // namespace

Command run_command() {
  return {
      "run", "Simulate one deployment", "rackcast run scenarios/chat.yaml --set deployment.tp=4",
      scenario_options(
          {{"--html", "Write a report with charts to this file", Option::Kind::output},
           {"--requests", "Write each request's latencies to this CSV file", Option::Kind::output},
           {"--timeline", "Write a Chrome/Perfetto trace to this file", Option::Kind::output},
           {"--no-fix", "Do not look for a change that would meet a missed SLO",
            Option::Kind::flag}}),
      simulate_one};
}

}  // namespace rackcast
