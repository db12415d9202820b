// A day cut into slots, and how high each service's load is in each.
#pragma once

#include <span>

#include "sim/workload/workload.hpp"

namespace rackcast {

/// The longest cycle of some loads, which all start at the same time of day.
class Day {
 public:
  explicit Day(std::span<const Workload> loads);

  /// Wherever a schedule has a step, a slot ends.
  const std::vector<Duration>& slots() const { return slots_; }
  Duration length() const { return length_; }
  /// Whether the load has a cycle, and that is this day.
  bool is_followed_by(const Workload& load) const;
  /// The load's highest in each slot, as a share of its peak. One that does not follow the day is
  /// always at its peak.
  std::vector<double> levels(const Workload& load) const;

 private:
  Duration length_;
  std::vector<Duration> slots_;
};

}  // namespace rackcast
