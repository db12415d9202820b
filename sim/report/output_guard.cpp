#include "sim/report/output_guard.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "sim/report/run/run_report.hpp"
#include "sim/study/measure/measurement_files.hpp"

namespace rackcast {
namespace {

[[noreturn]] void refuse_output(const std::string& option, const std::string& path,
                                const std::string& victim) {
  throw OutputClash(
      fmt::format("{}: {} would replace {}; name another file", option, path, victim));
}

/// A table of simulated requests looks like one of measured requests.
bool is_earlier_result(const std::string& option, const std::string& path) {
  LineReader reader(path);
  std::string_view header;
  return option == "--requests" && reader.next(header) && header.starts_with(requests_csv_header);
}

}  // namespace

void OutputGuard::note_input(const std::string& path) {
  if (inspecting_ || inputs_.contains(path)) return;
  for (const auto& [output, option] : outputs_) {
    if (is_same_file(output, path)) refuse_output(option, output, "the input " + path);
  }
  inputs_.insert(path);
}

void OutputGuard::claim(const std::string& option, const std::string& path) {
  std::error_code absent;
  // A device or a pipe keeps nothing that could be lost.
  if (std::filesystem::is_other(path, absent)) return;
  for (const auto& [output, other_option] : outputs_) {
    if (is_same_file(path, output)) refuse_output(option, path, "the output of " + other_option);
  }
  for (const std::string& input : inputs_) {
    if (is_same_file(path, input)) refuse_output(option, path, "the input " + input);
  }
  if (is_file(path)) {
    if (is_same_file(path, "/dev/stdout"))
      refuse_output(option, path, "the file that takes standard output");
    inspecting_ = true;
    const bool measured = holds_measurements(path) && !is_earlier_result(option, path);
    inspecting_ = false;
    if (measured) refuse_output(option, path, "a table of measurements");
  }
  outputs_.emplace(path, option);
}

}  // namespace rackcast
