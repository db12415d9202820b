// What a user who waits for `size` sees, and gets on stopping it.
#pragma once

#include <future>

#include "cli/commands.hpp"
#include "sim/study/size/job/status.hpp"

namespace rackcast {

/// While it lives, each job's best so far is shown on standard error. SIGINT or SIGTERM prints what
/// is known on standard output, marked as unfinished, and ends the process.
class SizingDisplay {
 public:
  SizingDisplay(const SizingStatus& status, Format format);
  ~SizingDisplay();
  SizingDisplay(const SizingDisplay&) = delete;
  SizingDisplay& operator=(const SizingDisplay&) = delete;

 private:
  std::promise<void> ended_;
  std::future<void> shower_;
};

}  // namespace rackcast
