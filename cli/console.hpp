// Standard output and standard error: results on the one, warnings and progress on the other.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/progress.hpp"
#include "base/value.hpp"
#include "cli/commands.hpp"
#include "sim/report/page.hpp"

namespace rackcast {

/// Escapes every control character but line ends and tabs. Throws where the text cannot be written
/// in full.
void print(std::string_view text);
/// The document as JSON or CSV, or else what `text` makes.
void print_as(Format format, const Value& document, const std::function<std::string()>& text);
/// Writes the page to the file that `--html` names, if any. Then prints the document as JSON or
/// CSV, or else the page, as `--format` asks. The page has colours on a terminal, except under
/// NO_COLOR. A file that cannot be written throws only after that.
void print_result(const Arguments& arguments, const Value& document, const Page& page);
void print_warnings(std::span<const std::string> warnings);

/// Shows the time left: in place on a terminal, and elsewhere as a line every ten seconds.
Progress console_progress();

/// An option's value, with the option as its place in errors; null where it was not given.
Value option_value(const Arguments& arguments, const std::string& name);

/// The scenario argument and `--set`, which `run`, `sweep` and `size` share.
std::vector<Option> scenario_options(std::vector<Option> others);
Value scenario_document(const Arguments& arguments);

}  // namespace rackcast
