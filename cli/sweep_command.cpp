#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/launcher.hpp"
#include "sim/report/output_guard.hpp"
#include "sim/report/sweep/sweep_page.hpp"
#include "sim/study/sweep/journal.hpp"
#include "sim/study/sweep/runner.hpp"

namespace rackcast {
namespace {

/// What a page or a terminal can show.

/// A signal handler can reach only a global.
std::atomic<bool> sweep_interrupted = false;

void note_interruption(int /*signal*/) {
  sweep_interrupted = true;
  constexpr std::string_view note =
      "\nrackcast: finishing the running points; interrupt again to quit at once\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, note.data(), note.size());
}

void catch_one_interruption() {
  struct sigaction action {};
  action.sa_handler = note_interruption;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

/// Where a sweep without -o leaves its points if it cannot finish.
std::string rescue_path(const SweepSpace& space) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string folder = cache != nullptr  ? cache
                             : home != nullptr ? std::string(home) + "/.cache"
                                               : ".";
  return fmt::format("{}/rackcast/sweep-{}.partial", folder, space.fingerprint());
}

void write_results(const PointTable& table, const Arguments& arguments, const Value& document) {
  const auto write_table = [&](bool json, const TextSink& sink) {
    return json ? table.write_json(sink) : table.write_csv(sink);
  };
  const bool asks_json = arguments.format == Format::json;
  if (const auto path = arguments.value("--output")) {
    const std::string name = lower_case(*path);
    const bool json = name.ends_with(".json") || (asks_json && !name.ends_with(".csv"));
    write_file_in_parts(*path, [&](const TextSink& sink) { write_table(json, sink); });
  }
  const auto page = [&] { return sweep_page(table.result(most_plotted_points), document); };
  if (arguments.format == Format::text) return print_result(arguments, {}, page());
  // A million rows are too many for one document, so they are printed one by one.
  if (const auto path = arguments.value("--html")) write_file(*path, to_html(page()));
  write_table(asks_json, print);
}

/// Saves the rows that no journal holds yet. Returns whether all are now in one.
bool rescue_points(PointTable& table, const std::string& path) {
  try {
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    std::filesystem::remove(path);
    SweepJournal journal(path, table);
    for (std::size_t point = 0; point < table.space().size(); ++point) {
      if (table.has(point)) journal.append(table.row(point));
    }
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

void lead_sweep(const Arguments& arguments, int threads, Ranks* ranks) {
  const auto output = arguments.value("--output");
  std::error_code absent;
  const bool journalled = output && !std::filesystem::is_other(*output, absent);
  if (journalled) arguments.outputs->claim("--output", *output + ".partial");
  const Value document = scenario_document(arguments);
  const SweepSpace space(document);
  PointTable table(space);
  const std::string path = journalled ? *output + ".partial" : rescue_path(space);
  std::optional<SweepJournal> journal;
  if (journalled || is_file(path)) journal.emplace(path, table);
  if (journal && journal->outdated()) {
    const std::string kept = "the old ones are kept in " + *journal->outdated();
    print_warnings(
        std::vector{"the saved points come from another release, so all run again; " + kept});
  }
  if (table.finished() > 0) {
    fmt::print(stderr, "rackcast: resuming from {} with {} of {} points finished\n",
               printable(path), table.finished(), space.size());
  }
  const RowSink keep = [&](const SweepRow& row) {
    if (journal) journal->append(row);
  };
  catch_one_interruption();
  try {
    fill(table, {threads, console_progress(), [] { return sweep_interrupted.load(); }}, keep,
         ranks);
    if (table.finished() < space.size()) throw std::runtime_error("interrupted");
    write_results(table, arguments, document);
  } catch (const std::runtime_error& error) {
    if (!journal && !rescue_points(table, path)) throw;
    throw std::runtime_error(
        fmt::format("{}; the finished points are kept in {}, and the same command resumes",
                    error.what(), path));
  }
  if (journal) journal->remove();
}

int sweep_scenario(const Arguments& arguments) {
  const int threads =
      arguments.has("--threads") ? option_value(arguments, "--threads").as_int(1, 100'000) : 0;
  const std::unique_ptr<Ranks> ranks = join_ranks();
  if (ranks && ranks->rank > 0) {
    serve_sweep(
        *ranks, [&] { return scenario_document(arguments); }, threads);
  } else if (ranks || launched_rank() == 0) {
    lead_sweep(arguments, threads, ranks.get());
  }
  return 0;
}

}  // namespace

Command sweep_command() {
  return {"sweep", "Simulate every point of a scenario's sweep, also under mpirun",
          "rackcast sweep scenarios/sweep.yaml -o points.csv",
          scenario_options(
              {{"-o,--output",
                "Write every point to this CSV or JSON file; a killed sweep then resumes",
                Option::Kind::output},
               {"--html", "Write a self-contained report to this file", Option::Kind::output},
               {"--threads", "Use at most so many threads in each process"}}),
          sweep_scenario};
}

}  // namespace rackcast
