// Timing a call: warm-up, repetition until the noise is low, the median and its spread.
#pragma once

#include <functional>
#include <span>

#include "kernels/bench/device.hpp"

namespace rackcast::bench {

/// How hard one measurement tries.
struct Effort {
  Duration batch;  ///< A sample times enough calls to last this long.
  Duration warm_up;
  Duration limit;  ///< Sampling stops here even if the noise is high, given three samples.
  int least_samples = 5;
  int most_samples = 100;
  double noise = 0.01;  ///< The relative standard error of the median that is low enough.
};

struct Timing {
  Duration median;
  double spread = 0;  ///< The interquartile range over the median.
  int samples = 0;
};

Timing summarise(std::span<const Duration> samples);
/// Whether to stop, when taking `samples` has used up `spent`.
bool is_settled(std::span<const Duration> samples, Duration spent, const Effort& effort);

/// Turns this rank's time into the slowest rank's. Every decision follows from what it returns, so
/// the ranks of a collective all make the same calls.
using Agree = std::function<Duration(Duration)>;

Timing measure(Device& device, const Work& work, const Effort& effort,
               const Agree& agree = std::identity());
/// A guess at how long `measure` takes, for plans and progress.
Duration expected_cost(Duration call, std::int64_t least_calls, const Effort& effort);

/// What became of one planned measurement.
struct Outcome {
  enum class Kind : std::uint8_t { measured, skipped, wrong };
  Kind kind = Kind::measured;
  Timing timing;
  std::string note;  ///< Why there is no timing.
};

}  // namespace rackcast::bench
