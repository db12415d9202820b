// Whether a measured run can be true of the server that it is said to be of.
#pragma once

#include "sim/study/measure/serving/serving_runs.hpp"

namespace rackcast {

/// Why a run is not to be fitted: it has no plan, no measurement, or one that cannot be. Empty for
/// a sound run.
std::string why_unfit(const ServingRun& run);

/// Why the name that a server gave its model is not that of `model`; empty where it may be.
std::string model_mismatch(const std::string& served, const Model& model);
/// Only a name that is a preset's, but for its maker and its tuning: a distilled model's name holds
/// its teacher's.
std::optional<std::string_view> preset_named(const std::string& served);

}  // namespace rackcast
