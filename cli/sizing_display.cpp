#include "cli/sizing_display.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "sim/report/size/size_report.hpp"

namespace rackcast {
namespace {

/// A signal handler can reach only a global.
std::atomic<bool> sizing_interrupted = false;

void handle_interruptions(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handler);
}

/// In place on a terminal. Elsewhere a job gets a line when it has changed, or after a long
/// silence.
class JobLines {
 public:
  explicit JobLines(const SizingStatus& status) : status_(status), shown_(status.names().size()) {}

  void show(double elapsed_s) {
    constexpr double longest_silence_s = 10;
    const bool is_due = elapsed_s >= spoken_s_ + longest_silence_s;
    const std::vector<JobStatus> jobs = status_.jobs();
    std::string lines;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      const std::string text =
          printable(status_.names()[job] + ": " + to_text(jobs[job], status_.currency()));
      const bool is_new = std::exchange(shown_[job], text) != text;
      if (is_terminal_ || is_new ||
          (is_due && jobs[job].stage > SizingStage::waiting && jobs[job].stage < SizingStage::done))
        lines += fmt::format("rackcast: sizing, {:.0f} s: {}\n", elapsed_s, text);
    }
    if (lines.empty()) return;
    spoken_s_ = elapsed_s;
    clear();
    // Lines that wrapped could not be counted to be cleared.
    std::fputs((is_terminal_ ? "\x1b[?7l" + lines + "\x1b[?7h" : lines).c_str(), stderr);
    is_on_screen_ = is_terminal_;
  }

  void clear() {
    if (std::exchange(is_on_screen_, false))
      std::fprintf(stderr, "\r\x1b[%zuA\x1b[J", shown_.size());
  }

 private:
  const SizingStatus& status_;
  std::vector<std::string> shown_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_on_screen_ = false;
  double spoken_s_ = 0;
};

/// The simulations under way have nothing to save, so they are not waited for.
[[noreturn]] void quit_unfinished(const SizingStatus& status, Format format) {
  const Value known = describe_unfinished(status);
  try {
    print_as(format, known, [&] { return to_text(unfinished_page(known)); });
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "rackcast: failed: %s\n", error.what());
  }
  std::fputs("rackcast: failed: interrupted; the answer is unfinished, and no file was written\n",
             stderr);
  std::_Exit(1);
}

void show_until(const std::future<void>& ended, const SizingStatus& status, Format format) {
  constexpr auto tick = std::chrono::milliseconds(50);
  constexpr double first_s = 0.7;
  constexpr double interval_s = 0.5;
  JobLines lines(status);
  const auto start = std::chrono::steady_clock::now();
  for (double due_s = first_s; ended.wait_for(tick) == std::future_status::timeout;) {
    if (sizing_interrupted) {
      lines.clear();
      quit_unfinished(status, format);
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed.count() < due_s) continue;
    lines.show(elapsed.count());
    due_s = elapsed.count() + interval_s;
  }
  lines.clear();
}

}  // namespace

SizingDisplay::SizingDisplay(const SizingStatus& status, Format format)
    : shower_(std::async(std::launch::async, [&status, format, ended = ended_.get_future()] {
        show_until(ended, status, format);
      })) {
  handle_interruptions([](int) { sizing_interrupted = true; });
}

SizingDisplay::~SizingDisplay() {
  ended_.set_value();
  shower_.wait();
  handle_interruptions(SIG_DFL);
}

}  // namespace rackcast
