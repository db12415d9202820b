#include "sim/plan/shifts.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace rackcast {
namespace {

/// Edges that are nearer than this are one.
constexpr Duration least_shift = microseconds(1);

Duration within_period(Duration time, Duration period) {
  return time - period * std::floor(time / period);
}

void append_shift(Shifts& shifts, const Shift& shift) {
  if (!shifts.empty() && (shifts.back().count == shift.count || shift.length < least_shift)) {
    shifts.back().length += shift.length;
  } else {
    shifts.push_back(shift);
  }
}

/// Calls `visit` with each part of a shift that lies in a span of at most one period.
void for_each_part(const Shifts& shifts, Duration from, Duration length, const auto& visit) {
  from = within_period(from, period_of(shifts));
  Duration start;
  for (std::size_t index = 0; start <= from + length; ++index) {
    const Shift& shift = shifts[index % shifts.size()];
    const Duration end = start + shift.length;
    if (end > from) visit(Shift{std::min(end, from + length) - std::max(start, from), shift.count});
    start = end;
  }
}

/// At each time, the count that `prefers` puts first from `earliest` to `latest` after it.
Shifts over_window(const Shifts& shifts, Duration earliest, Duration latest, const auto& prefers) {
  const Duration period = period_of(shifts);
  std::vector edges{Duration(), period};
  for (Duration start; const Shift& shift : shifts) {
    edges.push_back(within_period(start - earliest, period));
    edges.push_back(within_period(start - latest, period));
    start += shift.length;
  }
  std::ranges::sort(edges);
  Shifts result;
  for (std::size_t index = 1; index < edges.size(); ++index) {
    const Duration length = edges[index] - edges[index - 1];
    if (length < least_shift) continue;
    std::vector<int> counts;
    for_each_part(shifts, edges[index] - length / 2 + earliest, std::min(period, latest - earliest),
                  [&](const Shift& part) { counts.push_back(part.count); });
    append_shift(result, {length, std::ranges::min(counts, prefers)});
  }
  return result;
}

}  // namespace

Duration period_of(const Shifts& shifts) {
  Duration period;
  for (const Shift& shift : shifts) period += shift.length;
  return period;
}

int most_of(const Shifts& shifts) { return std::ranges::max(shifts, {}, &Shift::count).count; }

double count_seconds(const Shifts& shifts, Duration from, Duration to) {
  const Duration period = period_of(shifts);
  const double periods = std::floor((to - from) / period);
  double sum = 0;
  for (const Shift& shift : shifts) sum += periods * shift.length.value * shift.count;
  for_each_part(shifts, from, to - from - period * periods,
                [&](const Shift& part) { sum += part.length.value * part.count; });
  return sum;
}

Shifts once_started(const Shifts& shifts, Duration start_time) {
  return over_window(shifts, Duration() - start_time, {}, std::less());
}

Shifts started_early(const Shifts& shifts, Duration start_time) {
  return over_window(shifts, {}, start_time, std::greater());
}

Shifts from_time(const Shifts& shifts, Duration start) {
  return over_window(shifts, start, start, std::less());
}

Shifts transformed(const Shifts& shifts, const std::function<int(int)>& change) {
  Shifts result;
  for (const Shift& shift : shifts) append_shift(result, {shift.length, change(shift.count)});
  return result;
}

}  // namespace rackcast
