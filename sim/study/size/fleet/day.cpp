#include "sim/study/size/fleet/day.hpp"

#include <algorithm>
#include <cmath>

#include "sim/workload/trace.hpp"

namespace rackcast {
namespace {

/// Quarters of an hour, in a day of 24.
constexpr int even_slots = 96;

Duration cycle_of(const Workload& load) {
  return load.is_batch() ? Duration() : load.cycle().value_or(Cycle()).length;
}

/// Prompts and replies count alike, each as a share of the trace's.
std::vector<RatePhase> shape_of_trace(const Workload& load) {
  constexpr std::int64_t least_rows_in_step = 300;
  const TraceSummary& all = load.replay->summary;
  const std::int64_t steps = std::clamp<std::int64_t>(all.rows / least_rows_in_step, 1, even_slots);
  const double step_ns =
      1e9 * static_cast<double>(all.rows) / all.rate().value() / static_cast<double>(steps);
  std::vector shape(steps, RatePhase{cycle_of(load) / static_cast<double>(steps)});
  TraceCursor cursor(*load.replay->trace);
  for (std::int64_t row = 0; row < all.rows; ++row) {
    cursor.advance();
    const auto step =
        static_cast<std::int64_t>(static_cast<double>(cursor.row().ns - all.first_ns) / step_ns);
    RatePhase& phase = shape[std::clamp<std::int64_t>(step, 0, steps - 1)];
    phase.final_rate = phase.rate += cursor.row().input_tokens / all.input_tokens +
                                     cursor.row().output_tokens / all.output_tokens;
  }
  return shape;
}

}  // namespace

Day::Day(std::span<const Workload> loads) {
  constexpr std::size_t most_steps = 200;
  constexpr double least_slot_share = 1e-6;
  for (const Workload& load : loads) length_ = std::max(length_, cycle_of(load));
  if (length_ == Duration()) {
    slots_ = {length_ = seconds(86400)};
    return;
  }
  std::vector<double> edges;  // As shares of the day.
  for (int slot = 1; slot <= even_slots; ++slot) edges.push_back(1.0 * slot / even_slots);
  for (const Workload& load : loads) {
    if (!is_followed_by(load) ||
        edges.size() + load.arrivals.schedule.size() > even_slots + most_steps)
      continue;
    for (Duration end; const RatePhase& phase : load.arrivals.schedule)
      edges.push_back((end += phase.length) / cycle_of(load));
  }
  std::ranges::sort(edges);
  for (double start = 0; const double edge : edges) {
    if (edge - start > least_slot_share)
      slots_.push_back(length_ * (edge - std::exchange(start, edge)));
  }
}

/// Two logs of one day differ by some minutes.
bool Day::is_followed_by(const Workload& load) const {
  constexpr double same_share = 0.98;
  return cycle_of(load) >= length_ * same_share;
}

std::vector<double> Day::levels(const Workload& load) const {
  constexpr double sliver = 1e-7;
  if (!is_followed_by(load)) return std::vector(slots_.size(), 1.0);
  const std::vector<RatePhase> shape =
      load.arrivals.schedule.empty() ? shape_of_trace(load) : load.arrivals.schedule;
  const Duration cycle = cycle_length(shape);
  std::vector<double> levels;
  for (double from = 0; const Duration slot : slots_) {
    const double to = from + slot / length_;
    double highest = 0;
    for (double start = 0; const RatePhase& phase : shape) {
      const double share = phase.length / cycle;
      if (start + share > from + sliver && start < to - sliver) {
        for (const double edge : {from, to}) {
          highest = std::max(highest, std::lerp(phase.rate, phase.final_rate,
                                                std::clamp((edge - start) / share, 0.0, 1.0)));
        }
      }
      start += share;
    }
    levels.push_back(highest);
    from = to;
  }
  const double peak = std::ranges::max(levels);
  for (double& level : levels) level = level > peak * (1 - sliver) ? 1 : level / peak;
  return levels;
}

}  // namespace rackcast
