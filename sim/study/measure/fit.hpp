// `rackcast fit`: measurements in, a profile out.
#pragma once

#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"
#include "sim/study/measure/serving_fit.hpp"

namespace rackcast {

struct FittedProfile {
  Value profile;  ///< The file's content.
  std::vector<KernelErrors> kernels;
  std::vector<CommErrors> comm;
  std::vector<EngineErrors> engines;
};

/// Engine timing starts from the shipped fit, or with `from_priors` from the presets' physical
/// values, which is how the shipped fit is made.
FittedProfile fit_profile(Measurements measurements, const MeasurementOptions& options,
                          bool from_priors = false);

/// The errors: a list of flat rows for each section that was fitted.
Value describe(const FittedProfile& fitted);

}  // namespace rackcast
