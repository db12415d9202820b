// Every point of a scenario's `sweep`, simulated. This header is public.
#pragma once

#include <functional>

#include "base/progress.hpp"
#include "base/value.hpp"

namespace rackcast {

struct SweepOptions {
  int threads = 0;  ///< 0: every core that this process may use.
  Progress progress;
  /// Once this is true, the running points finish and no more start.
  std::function<bool()> stop;
};

/// The document that `sweep --format json` prints. Throws where it is stopped.
Value sweep(const Value& document, const SweepOptions& options = {});

}  // namespace rackcast
