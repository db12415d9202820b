// `rackcast fit`: measurements in, a profile out.
#pragma once

#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"
#include "sim/study/measure/timing/serving_fit.hpp"

namespace rackcast {

struct FittedProfile {
  Value profile;  ///< The file's content.
  std::vector<KernelErrors> kernels;
  std::vector<CommErrors> comm;
  std::vector<EngineErrors> engines;
  std::vector<ProfileEffect> effects;
  std::vector<std::string> next_runs;
  /// Which rows were not fitted and why, in a sentence for each file and reason.
  std::vector<std::string> left_out;

  /// The effects that move their parts the most, at most three, the largest first.
  std::vector<ProfileEffect> largest_effects() const;
};

/// Where the options' scenario has a profile, the new one keeps what of it is not fitted again.
FittedProfile fit_profile(Measurements measurements, const MeasurementOptions& options,
                          FitStart start = FitStart::shipped);

/// As JSON where the name ends in .json, and else as YAML.
void write_profile(const FittedProfile& fitted, const std::string& path);

std::string_view name_of(ProfileEffect::Basis basis);
/// The errors, and then `effects`, `left_out` and `next_runs`.
Value describe(const FittedProfile& fitted);
/// The errors: a list of flat rows for each section that was fitted.
Value describe_errors(const FittedProfile& fitted);

}  // namespace rackcast
