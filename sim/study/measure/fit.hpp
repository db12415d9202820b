// `rackcast fit`: measurements in, a profile out.
#pragma once

#include "sim/study/measure/measurement_files.hpp"

namespace rackcast {

/// Engine timing starts from the shipped fit, or with `from_priors` from the presets' physical
/// values, which is how the shipped fit is made.
Value fit(Measurements measurements, const MeasurementOptions& options, bool from_priors = false);

}  // namespace rackcast
