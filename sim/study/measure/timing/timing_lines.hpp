// How a run's predicted latencies respond to an engine's timing, as straight lines that a fit can
// solve without simulating.
#pragma once

#include <vector>

#include "sim/study/measure/serving/serving_runs.hpp"

namespace rackcast {

/// A latency over its measurement, as a linear function of the parameters' moves in spreads.
struct TimingLine {
  bool is_ttft = false;  ///< Else it is TPOT, or the whole latency where that was not measured.
  double ratio = 0;
  std::vector<double> slopes;

  double at(std::span<const double> moves) const;
};

/// Sets each line's level by simulating the whole run under `centre`. With `new_slopes`, shorter
/// runs measure a slope for each of `fields`, which is averaged with the one that the line had.
void draw_lines(const ServingRun& run, const EngineTiming& centre,
                std::span<const TimingField> fields, bool new_slopes,
                std::vector<TimingLine>& lines);

/// Of measured over predicted times. Nothing where they are too few to place a band's ends.
std::optional<ErrorBands> bands_of(const std::vector<double>& ttft,
                                   const std::vector<double>& tpot);

}  // namespace rackcast
