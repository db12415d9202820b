// Error bands: how far measured runs lay from their predictions.
#pragma once

#include "base/value.hpp"

namespace rackcast {

/// Measured over predicted at the 10th and the 90th percentile of held-out runs.
struct Band {
  double low = 1;
  double high = 1;
};

/// Of the means, and of the 99th percentiles.
struct ErrorBands {
  Band ttft;
  Band tpot;
  Band ttft_tail;
  Band tpot_tail;
};

/// A profile's own bands, which are of the means alone.
ErrorBands read_bands(const Value& map);
Value describe(const ErrorBands& bands);

}  // namespace rackcast
