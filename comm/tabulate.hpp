// Turns a physical model and its measured corrections into a curve's table.
#pragma once

#include "comm/fit/profile.hpp"

namespace rackcast {

/// Times rise with size, and are never under what the links need at their datasheet rates.
CurveTable tabulate(const CostModel& model, const Tuning& tuning, std::span<const Series> measured,
                    Standing standing);

}  // namespace rackcast
