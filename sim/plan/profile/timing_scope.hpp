// The servers that a profile's engine timing holds for.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

struct PoolSpec;
struct System;

/// From the wide to the narrow. A part that is left empty holds for anything.
struct TimingScope {
  std::string gpu;
  std::string model;
  double parameters = 0;  ///< Finds the same model under another name.
  std::string precision;
  bool speculation = false;
  std::string layout;

  TimingScope any_layout() const { return {gpu, model, parameters, precision, speculation}; }
  TimingScope any_model() const { return {gpu}; }
  auto operator<=>(const TimingScope&) const = default;
};

TimingScope scope_of(const System& system, const PoolSpec& pool);
Value describe(const TimingScope& scope);
/// "llama-3.1-8b in bf16 on h200, tp 2"
std::string to_text(const TimingScope& scope);

/// A profile's `engines` section, with each engine's narrowest entry of `fitted_to` that holds for
/// the pool laid over its own keys.
Value engine_fits_for(const System& system, const PoolSpec& pool);

}  // namespace rackcast
