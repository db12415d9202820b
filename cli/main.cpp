// Turns failures into messages and exit statuses.
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"

namespace {

int report_failure(const std::exception& error, const char* kind, int status) {
  std::fprintf(stderr, "rackcast: %s: %s\n", kind, rackcast::printable(error.what()).c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace rackcast;
  // A closed pipe or a size limit becomes a failed write, so files are still finished or removed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return parse_and_run({run_command(), sweep_command(), size_command(), shapes_command(),
                          fit_command(), validate_command(), show_command(), init_command()},
                         argc, argv);
  } catch (const InputError& error) {
    return report_failure(error, "error", 2);
  } catch (const OutputClash& error) {
    return report_failure(error, "error", 2);
  } catch (const std::bad_alloc&) {
    return report_failure(std::runtime_error("this machine has too little memory for the job"),
                          "failed", 1);
  } catch (const Infeasible& error) {
    return report_failure(error, "infeasible", 3);
  } catch (const std::exception& error) {
    return report_failure(error, "failed", 1);
  }
}
