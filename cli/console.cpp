#include "cli/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/report/text_table.hpp"
#include "sim/study/scenario.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

class ProgressLine {
 public:
  ~ProgressLine() { clear(); }

  void show(std::string_view task, std::size_t done, std::size_t total) {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    if (task != task_ || done == 0) {
      task_ = task;
      started_ = now;
      first_done_ = done;
    }
    if (done >= total) clear();
    const auto interval = terminal_ ? std::chrono::milliseconds(200) : std::chrono::seconds(10);
    if (done >= total || done <= first_done_ || now - shown_ < interval) return;
    shown_ = now;
    const double each = std::chrono::duration<double>(now - started_).count() /
                        static_cast<double>(done - first_done_);
    const std::string line = fmt::format("{}: {} of {}, about {:.0f} s left", task, done, total,
                                         std::ceil(each * static_cast<double>(total - done)));
    std::fprintf(stderr, terminal_ ? "\r\x1b[K%s" : "%s\n", line.c_str());
    on_screen_ = terminal_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void clear() {
    if (on_screen_) std::fputs("\r\x1b[K", stderr);
    on_screen_ = false;
  }

  std::mutex mutex_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool on_screen_ = false;
  std::string task_;
  std::size_t first_done_ = 0;
  Clock::time_point started_;
  Clock::time_point shown_ = Clock::now();
};

void write_out(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

}  // namespace

void print(std::string_view text) { write_out(printable(text, "\n\t")); }

void print_as(Format format, const Value& document, const std::function<std::string()>& text) {
  print(format == Format::json  ? to_json(document)
        : format == Format::csv ? csv_of(document)
                                : text());
}

void print_result(const Arguments& arguments, const Value& document, const Page& page) {
  std::exception_ptr failure;
  try {
    if (const auto path = arguments.value("--html")) write_file(*path, to_html(page));
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  if (arguments.format == Format::text) {
    const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    write_out(to_text(page, colour));
  } else {
    print_as(arguments.format, document, {});
  }
  if (failure) std::rethrow_exception(failure);
}

void print_warnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings)
    std::fprintf(stderr, "rackcast: warning: %s\n", printable(warning).c_str());
}

Progress console_progress() {
  return std::bind_front(&ProgressLine::show, std::make_shared<ProgressLine>());
}

Value option_value(const Arguments& arguments, const std::string& name) {
  Value value(arguments.value(name));
  value.set_place({"", 0, name});
  return value;
}

std::vector<Option> scenario_options(std::vector<Option> others) {
  others.insert(others.begin(),
                {{"SCENARIO", "A scenario in YAML or JSON", Option::Kind::value, true},
                 {"--set", "Override a scenario key: key.path=value", Option::Kind::repeated}});
  return others;
}

Value scenario_document(const Arguments& arguments) {
  Value document = load_scenario_document(*arguments.value("SCENARIO"), arguments.values("--set"));
  // Those that only another command reads are inputs too.
  for (const std::string& path : named_files(document)) ReadWatch::announce(path);
  return document;
}

}  // namespace rackcast
