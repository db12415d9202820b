// From the arguments to an exit status. The only file that knows the argument parser.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "sim/report/output_guard.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

void declare_command(const Command& command, std::string& format, CLI::App& app) {
  app.footer("Example:\n  " + command.example);
  for (const Option& option : command.options) {
    CLI::Option* added = option.kind == Option::Kind::flag
                             ? app.add_flag(option.names, option.help)
                             : app.add_option(option.names, option.help);
    if (option.kind == Option::Kind::repeated) {
      added->take_all();
      if (option.names.front() != '-') added->expected(1, -1)->allow_extra_args();
    }
    added->required(option.required);
  }
  app.add_option("--format", format, "text (the default), json or csv");
}

int run_parsed(const Command& command, Value format, const CLI::App& app) {
  constexpr std::array<std::string_view, 3> formats{"text", "json", "csv"};
  format.set_place({"", 0, "--format"});
  OutputGuard outputs;
  Arguments arguments{{}, static_cast<Format>(format.as_choice(formats)), &outputs};
  for (const Option& option : command.options) {
    const std::string name = option.names.substr(option.names.rfind(',') + 1);
    if (app.count(name) == 0) continue;
    arguments.given[name] = app.get_option(name)->results();
    if (option.kind == Option::Kind::output) outputs.claim(name, arguments.given[name].back());
  }
  return command.run(arguments);
}

int parse_and_run(int argc, char** argv) {
  const std::vector commands{run_command(),      sweep_command(),  size_command(),
                             compare_command(),  shapes_command(), fit_command(),
                             validate_command(), show_command(),   init_command()};
  CLI::App app("Simulates LLM inference on many GPUs.", "rackcast");
  app.set_version_flag("--version", "rackcast " + std::string(rackcast_version()));
  app.require_subcommand(0, 1);
  app.footer("Example:\n  " + commands.front().example);
  std::string format = "text";
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    declare_command(command, format, *app.add_subcommand(command.name, command.summary));
    names.push_back(command.name);
  }
  if (argc > 1 && argv[1][0] != '-' && std::ranges::find(names, argv[1]) == names.end())
    throw InputError("unknown command '" + std::string(argv[1]) + "'; " + suggest(argv[1], names));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  for (const Command& command : commands) {
    const CLI::App& given = *app.get_subcommand(command.name);
    if (given.parsed()) return run_parsed(command, format, given);
  }
  std::cerr << app.help();
  return 2;
}

int report_failure(const char* kind, const char* message, int status) {
  std::fprintf(stderr, "rackcast: %s: %s\n", kind, printable(message).c_str());
  return status;
}

}  // namespace
}  // namespace rackcast

int main(int argc, char** argv) {
  using namespace rackcast;
  // A closed pipe or a size limit becomes a failed write, so files are still finished or removed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return parse_and_run(argc, argv);
  } catch (const InputError& error) {
    return report_failure("error", error.what(), 2);
  } catch (const OutputClash& error) {
    return report_failure("error", error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report_failure("failed", "this machine has too little memory for the job", 1);
  } catch (const Infeasible& error) {
    return report_failure("infeasible", error.what(), 3);
  } catch (const std::exception& error) {
    return report_failure("failed", error.what(), 1);
  }
}
