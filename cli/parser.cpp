// The only file that knows the argument parser.
#include <CLI/CLI.hpp>
#include <list>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

/// One command's place in the parser, and what it was given.
struct Binding {
  const Command* command;
  CLI::App* app;
  std::string format = "text";
  std::vector<std::pair<std::string, CLI::Option*>> options;
};

void bind(Binding& binding) {
  binding.app->footer("Example:\n  " + binding.command->example);
  for (const Option& option : binding.command->options) {
    CLI::Option* added = option.kind == Option::Kind::flag
                             ? binding.app->add_flag(option.names, option.help)
                             : binding.app->add_option(option.names, option.help);
    if (option.kind == Option::Kind::repeated) {
      added->take_all();
      if (option.names.front() != '-') added->expected(1, -1)->allow_extra_args();
    }
    added->required(option.required);
    binding.options.emplace_back(option.names.substr(option.names.rfind(',') + 1), added);
  }
  binding.app->add_option("--format", binding.format, "text (the default), json or csv");
}

Arguments arguments_of(const Binding& binding) {
  Arguments arguments;
  for (const auto& [name, option] : binding.options) {
    if (option->count() > 0) arguments.given[name] = option->results();
  }
  constexpr std::array<std::string_view, 3> formats{"text", "json", "csv"};
  Value format(binding.format);
  format.set_place({"", 0, "--format"});
  arguments.format = static_cast<Format>(format.as_choice(formats));
  return arguments;
}

}  // namespace

bool Arguments::has(const std::string& name) const { return given.contains(name); }

std::optional<std::string> Arguments::value(const std::string& name) const {
  return has(name) ? std::optional(given.at(name).back()) : std::nullopt;
}

std::vector<std::string> Arguments::values(const std::string& name) const {
  return has(name) ? given.at(name) : std::vector<std::string>();
}

int parse_and_run(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("Simulates LLM inference on many GPUs.", "rackcast");
  app.set_version_flag("--version", "rackcast " + std::string(rackcast_version()));
  app.require_subcommand(0, 1);
  app.footer("Example:\n  " + commands.front().example);
  std::list<Binding> bindings;
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    bind(bindings.emplace_back(
        Binding{&command, app.add_subcommand(command.name, command.summary)}));
    names.push_back(command.name);
  }
  if (argc > 1 && argv[1][0] != '-' && std::ranges::find(names, argv[1]) == names.end()) {
    throw InputError("unknown command '" + std::string(argv[1]) + "'; " + suggest(argv[1], names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  for (const Binding& binding : bindings) {
    if (!binding.app->parsed()) continue;
    OutputGuard outputs;
    Arguments arguments = arguments_of(binding);
    arguments.outputs = &outputs;
    for (std::size_t index = 0; index < binding.options.size(); ++index) {
      const std::string& name = binding.options[index].first;
      if (binding.command->options[index].kind == Option::Kind::output && arguments.has(name))
        outputs.claim(name, *arguments.value(name));
    }
    return binding.command->run(arguments);
  }
  std::cerr << app.help();
  return 2;
}

}  // namespace rackcast
