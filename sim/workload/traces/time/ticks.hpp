// A coarse clock: finding its tick, and spreading the requests that it gave one time.
#pragma once

#include "sim/workload/trace.hpp"
#include "sim/workload/traces/time/clock.hpp"

namespace rackcast::traces {

using Rows = Spool<Trace::StoredRow>;

/// A longer tick hides the day's peak, which sets a purchase.
inline constexpr std::int64_t longest_tick_ns = hour_ns;

struct Tick {
  std::int64_t ns = 0;  ///< 0 where requests of one time did arrive together.
  std::optional<InputError> too_coarse;
};

/// `rows` are in order, with their times as read.
Tick find_tick(const Rows& rows, const ClockFacts& clock);
/// With the clock's divisor applied. The first request of a time keeps it, and the others follow in
/// their order, at random within the tick, as independent users would.
Rows spread_ties(const Rows& rows, std::int64_t divisor, std::int64_t tick_ns,
                 std::size_t held_bytes);

InputError too_coarse_error(const Place& place, const std::string& finding);
Duration duration_of(std::int64_t ns);

}  // namespace rackcast::traces
