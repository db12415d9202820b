#include "cli/calibrate/options.hpp"

#include <CLI/CLI.hpp>

#include "base/text.hpp"

namespace rackcast::bench {
namespace {

/// An option's argument, which names that option in its errors.
Value argument_of(const CLI::Option& option) {
  Value value(option.results().back());
  value.set_place({.key = option.get_name()});
  return value;
}

bool is_second(const Value& value, std::string_view first, std::string_view second) {
  return value.as_choice(std::array{first, second}) == 1;
}

Duration read_time_limit(const Value& value) {
  constexpr Duration day = seconds(86400);
  const Duration limit = value.as_duration();
  if (limit < seconds(1) || limit > day) value.fail("give between 1s and 86400s");
  return limit;
}

[[noreturn]] void refuse_word(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
  const std::vector<std::string_view> views(names.begin(), names.end());
  throw InputError("unexpected argument " + in_quotes(word) + "; " + suggest(word, views));
}

}  // namespace

Options parse_options(std::vector<std::string> words) {
  Options options;
  Settings& settings = options.settings;
  CLI::App app(
      "Measures a cluster's GEMMs and collectives for `rackcast fit`. Start one rank for\n"
      "each GPU; for one GPU, MPI's launcher is not needed.",
      "rackcast-calibrate");
  app.footer(
      "Example: mpirun -np 16 rackcast-calibrate -o acme/ && rackcast fit acme/*.csv -o acme.yaml");
  app.set_version_flag("--version", "rackcast-calibrate " RACKCAST_VERSION);
  app.allow_extras()->option_defaults()->take_all();
  const auto option = [&](const char* names, const char* kind, const std::string& help) {
    return app.add_option(names, help)->type_name(kind);
  };
  const auto flag = [&](const char* name, const std::string& help) {
    return app.add_flag(name, help);
  };
  const auto* output =
      option("-o,--output", "DIR", "Where the tables and cluster.yaml go. Run again to resume");
  const auto* backend =
      option("--backend", "cuda|host",
             "cuda (the default) measures GPUs; host measures the CPU, with OpenBLAS and MPI");
  const auto* quick = flag("--quick", "About two minutes instead of fifteen");
  const auto* model = option(
      "--model", "MODEL",
      "Also measure this model's matrices and exchange: a preset or a config.json; repeatable");
  const auto* only = option("--only", "kernels|collectives", "Leave out the other half");
  const auto* timeout = option("--timeout", "TIME",
                               "End the job when one step takes longer than this (default 120s)");
  const auto* dry_run = flag("--dry-run", "Print the plan and write nothing");
  const auto* check =
      flag("--check", "Check each kernel and collective against a reference and write nothing");
  try {
    std::ranges::reverse(words);  // As CLI11 takes them.
    app.parse(words);
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer);
    return {.answer = answer.str()};
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  if (const auto strays = app.remaining(); !strays.empty()) refuse_word(app, strays.front());

  if (*output) settings.folder = output->results().back();
  if (*backend) settings.host_backend = is_second(argument_of(*backend), "cuda", "host");
  if (*only) {
    settings.plan.collectives = is_second(argument_of(*only), "kernels", "collectives");
    settings.plan.kernels = !settings.plan.collectives;
  }
  if (*timeout) settings.time_limit = read_time_limit(argument_of(*timeout));
  if (*check) settings.mode = Settings::Mode::check;
  if (*dry_run) settings.mode = Settings::Mode::dry_run;
  settings.plan.quick = !quick->empty();
  options.models = model->results();
  if (settings.mode == Settings::Mode::measure && settings.folder.empty())
    throw InputError("say where the results go, as in -o acme/; see --help");
  return options;
}

}  // namespace rackcast::bench
