#include "sim/workload/traces/time/ticks.hpp"

#include <cmath>
#include <numeric>

#include "base/math/histogram.hpp"
#include "base/math/random.hpp"

namespace rackcast::traces {
namespace {

/// No step of a server is much shorter, so ties within this change nothing.
constexpr std::int64_t least_tick_ns = 10'000'000;
/// Fewer rows may have been typed, with their ties on purpose.
constexpr std::size_t least_telling_rows = 20;

/// Calls `visit` for each run of rows that share a time: with its first row, their count, and the
/// gap to the next run, which is 0 for the last.
template <typename Visit>
void for_each_time(const Rows& rows, const Visit& visit) {
  Rows::Reader reader(rows);
  for (std::size_t first = 0, last = 0; first < rows.size(); first = last) {
    const std::int64_t ns = reader.at(first).row.ns;
    while (last < rows.size() && reader.at(last).row.ns == ns) ++last;
    visit(first, last - first, last < rows.size() ? reader.at(last).row.ns - ns : 0);
  }
}

/// The shortest gap, where many gaps are that long. A log that is flushed on a timer has such a
/// grid too, give or take a millisecond.
std::int64_t grid_of(const Rows& rows, std::int64_t divisor) {
  constexpr double least_share = 0.15;
  constexpr double slack = 1.02;
  Histogram gaps;
  std::int64_t common = 0;  // Divides all gaps.
  for_each_time(rows, [&](std::size_t, std::size_t, std::int64_t gap) {
    if (gap == 0) return;
    const std::int64_t ns = gap / divisor;
    gaps.add(static_cast<double>(ns));
    common = std::gcd(common, ns);
  });
  if (gaps.count() == 0) return 0;
  const double gap = gaps.quantile(0.05);
  const auto near =
      static_cast<double>(gaps.count_above(gap / slack) - gaps.count_above(gap * slack));
  const bool is_jittered = static_cast<double>(common) * slack < gap &&
                           near >= least_share * static_cast<double>(gaps.count());
  return is_jittered ? std::llround(std::min(gap, 4e18)) : common;
}

}  // namespace

Duration duration_of(std::int64_t ns) { return seconds(static_cast<double>(ns) / second_ns); }

InputError too_coarse_error(const Place& place, const std::string& finding) {
  return {place,
          finding +
              ", which hides when requests came; export finer times, or set workload.time_tick "
              "to the span that each time stands for (0 if it is exact)"};
}

std::int64_t find_tick(Trace& trace, const ClockFacts& clock) {
  constexpr std::size_t least_times = 5;
  constexpr std::size_t least_ticks = 3;
  std::size_t times = 0;
  std::size_t tied_times = 0;
  std::size_t fewest = SIZE_MAX;
  std::size_t most = 0;
  for_each_time(trace.rows, [&](std::size_t, std::size_t count, std::int64_t) {
    ++times;
    tied_times += count > 1 ? 1 : 0;
    fewest = std::min(fewest, count);
    most = std::max(most, count);
  });
  const bool ties_are_usual = trace.rows.size() >= least_telling_rows && 10 * tied_times >= times;
  const std::int64_t grid = ties_are_usual ? grid_of(trace.rows, clock.divisor) : 0;
  // Equal bursts at even intervals were made up.
  const bool is_real = times >= least_times && (fewest < most || grid == clock.step_ns);
  if (!clock.is_wall_clock && !is_real) return 0;
  const std::int64_t tick = clock.is_wall_clock ? std::max(clock.step_ns, grid) : grid;
  const auto refuse = [&](const std::string& finding) {
    if (!trace.unusable_times) trace.unusable_times = too_coarse_error(clock.place, finding);
    return 0;
  };
  const std::string step = to_text(duration_of(tick));
  if (tick > longest_tick_ns) return refuse("the times move in steps of " + step);
  if (tick > minute_ns && times < least_ticks)
    return refuse(fmt::format("the whole log lies within {} steps of {}", times, step));
  if (ties_are_usual && times == 1 && tick < minute_ns)
    return refuse("all rows have the same time");
  return tick > least_tick_ns && tied_times > 0 ? tick : 0;
}

Rows spread_ties(const Rows& rows, std::int64_t divisor, std::int64_t tick_ns,
                 std::size_t held_bytes) {
  Rows spread(held_bytes);
  Rows::Reader reader(rows);
  Random random(0);
  for_each_time(rows, [&](std::size_t first, std::size_t count, std::int64_t gap) {
    const auto span = static_cast<double>(gap > 0 ? std::min(tick_ns, gap / divisor) : tick_ns);
    double left = 1;  // Of the span. Each draw is the least of as many uniform ones as rows remain.
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) left *= std::pow(1 - random.uniform(), 1 / static_cast<double>(count - index));
      Trace::StoredRow stored = reader.at(first + index);
      stored.row.ns = stored.row.ns / divisor + static_cast<std::int64_t>((1 - left) * span);
      if (stored.reply_is_on_clock != 0) stored.row.reply_s /= static_cast<float>(divisor);
      spread.append(stored);
    }
  });
  return spread;
}

}  // namespace rackcast::traces
