// The reports of `validate`, `validate --accept` and `fit`.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/measure/acceptance/check.hpp"
#include "sim/study/measure/fit.hpp"
#include "sim/study/measure/validate.hpp"

namespace rackcast {

/// Predicted against measured, and the errors by group.
Page validation_page(const Validation& validation);
Page acceptance_page(const AcceptanceResult& result);
/// `path` is where the profile was written.
Page fit_page(const FittedProfile& fitted, const std::string& path);

}  // namespace rackcast
