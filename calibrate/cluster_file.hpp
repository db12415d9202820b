// The cluster file that describes what was found and measured.
#pragma once

#include "calibrate/discovery.hpp"
#include "calibrate/findings.hpp"

namespace rackcast::bench {

/// A map that `load_cluster` reads. Rates are the datasheet's where the hardware is a preset's, and
/// measured otherwise. `findings` must cover the surveys.
Value describe_cluster(const Discovery& found, const Findings& findings,
                       const std::vector<std::string>& notes);

}  // namespace rackcast::bench
