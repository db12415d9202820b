// The sub-commands, described as plain data so that the argument parser stays in one file.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rackcast {

class OutputGuard;

struct Option {
  /// An `output` is a value that names a file to write.
  enum class Kind : std::uint8_t { flag, value, repeated, output };
  std::string names;  ///< "-o,--output", or "SCENARIO" for a positional argument.
  std::string help;
  Kind kind = Kind::value;
  bool required = false;
};

enum class Format : std::uint8_t { text, json, csv };

/// What was given, under each option's last name ("--output", "SCENARIO").
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;
  Format format = Format::text;
  OutputGuard* outputs = nullptr;  ///< Has claimed every `output`.

  bool has(const std::string& name) const { return given.contains(name); }
  std::optional<std::string> value(const std::string& name) const {
    return has(name) ? std::optional(given.at(name).back()) : std::nullopt;
  }
  std::vector<std::string> values(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>();
  }
};

/// Every command also takes --format. `run` returns the exit status or throws.
struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  std::function<int(const Arguments&)> run;
};

// Each is defined in the file of its name.
Command run_command();
Command sweep_command();
Command size_command();
Command compare_command();
Command shapes_command();
Command fit_command();
Command validate_command();
Command show_command();
Command init_command();

}  // namespace rackcast
