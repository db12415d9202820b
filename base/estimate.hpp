// A predicted time together with how far it can be trusted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace rackcast {

/// Ordered from most to least trusted, so the standing of a sum is the maximum.
enum class Standing : std::uint8_t {
  calibrated,    ///< Inside the range of measurements on this hardware.
  rescaled,      ///< Measured on similar hardware and scaled by this one's measured rates.
  extrapolated,  ///< Measured hardware, outside the fitted range.
  datasheet,     ///< The physical model alone.
};

std::string_view name_of(Standing standing);

struct Estimate {
  Duration time;
  Standing standing = Standing::calibrated;
  /// Of one kernel call: its roofline, or `time` where a user measured less. No fitted factor may
  /// take the call under it.
  Duration least;
  /// The time in which the chip would use the same energy at its power limit, beyond what any
  /// running kernel draws.
  Duration exertion;

  Estimate& operator+=(const Estimate& other) {
    time += other.time;
    least += other.least;
    exertion += other.exertion;
    standing = std::max(standing, other.standing);
    return *this;
  }
  friend Estimate operator+(Estimate a, const Estimate& b) { return a += b; }
  friend Estimate operator*(Estimate a, double factor) {
    return {a.time * factor, a.standing, {}, a.exertion * factor};
  }
};

/// The answer for one row of a measurement table: an estimate, or why there is none.
struct RowEstimate {
  std::optional<Estimate> estimate;
  std::string reason;
};

}  // namespace rackcast
