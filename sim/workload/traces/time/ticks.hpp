// A coarse clock: finding its tick, and spreading the requests that it gave one time.
#pragma once

#include "sim/workload/traces/time/clock.hpp"

namespace rackcast::traces {

using Rows = Spool<Trace::StoredRow>;

/// A longer tick hides the day's peak, which sets a purchase.
inline constexpr std::int64_t longest_tick_ns = hour_ns;

/// The trace's rows are in order, with their times as read. 0 where requests of one time did arrive
/// together, and where the tick is so coarse that it sets `unusable_times`.
std::int64_t find_tick(Trace& trace, const ClockFacts& clock);
/// With the clock's divisor applied. The first request of a time keeps it, and the others follow in
/// their order, at random within the tick, as independent users would.
Rows spread_ties(const Rows& rows, std::int64_t divisor, std::int64_t tick_ns,
                 std::size_t held_bytes);

InputError too_coarse_error(const Place& place, const std::string& finding);
Duration duration_of(std::int64_t ns);

}  // namespace rackcast::traces
