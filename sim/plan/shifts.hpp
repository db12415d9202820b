// A count of replicas or GPUs that changes through a repeating day.
#pragma once

#include <functional>
#include <vector>

#include "base/units.hpp"

namespace rackcast {

struct Shift {
  Duration length;
  int count = 0;

  bool operator==(const Shift&) const = default;
};

/// They repeat. The functions need at least one, and join neighbours of equal count.
using Shifts = std::vector<Shift>;

Duration period_of(const Shifts& shifts);
int most_of(const Shifts& shifts);
/// The count times the seconds for which it holds, between two times from the start.
double count_seconds(const Shifts& shifts, Duration from, Duration to);

/// Those that serve, where each takes `start_time` to start.
Shifts once_started(const Shifts& shifts, Duration start_time);
/// Those that must be there, for so many to serve after `start_time`.
Shifts started_early(const Shifts& shifts, Duration start_time);
/// The same day, from `start` on.
Shifts from_time(const Shifts& shifts, Duration start);
Shifts transformed(const Shifts& shifts, const std::function<int(int)>& change);

}  // namespace rackcast
