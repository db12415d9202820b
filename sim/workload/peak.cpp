#include "sim/workload/peak.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "sim/workload/trace_overlay.hpp"

namespace rackcast {
namespace {

/// Windows move on by a tenth of their length.
constexpr int window_slots = 10;

double top_rate(const RatePhase& phase) { return std::max(phase.rate, phase.final_rate); }

/// `from` and `to` may lie in the second cycle.
std::vector<RatePhase> part_of(std::span<const RatePhase> schedule, Duration from, Duration to) {
  std::vector<RatePhase> part;
  Duration start;
  for (std::size_t index = 0; start < to; ++index) {
    const RatePhase& phase = schedule[index % schedule.size()];
    const double first = std::max(0.0, (from - start) / phase.length);
    const double last = std::min(1.0, (to - start) / phase.length);
    if (last > first) {
      part.push_back({phase.length * (last - first), std::lerp(phase.rate, phase.final_rate, first),
                      std::lerp(phase.rate, phase.final_rate, last)});
    }
    start += phase.length;
  }
  return part;
}

double mean_rate(std::span<const RatePhase> schedule) {
  return cycle_requests(schedule) / cycle_length(schedule).value;
}

Workload peak_of_schedule(Workload workload, Duration window) {
  constexpr double level_share = 0.95;
  const std::vector<RatePhase> schedule = std::move(workload.arrivals.schedule);
  const auto top = std::ranges::max_element(schedule, {}, [](const RatePhase& phase) {
    return std::pair(top_rate(phase), phase.length);
  });
  const Duration moment = cycle_length(schedule) + cycle_length({schedule.begin(), top}) +
                          (top->final_rate > top->rate ? top->length : Duration());
  double held = 0;
  for (int slot = 0; slot <= window_slots; ++slot) {
    const Duration from = moment - window * slot / window_slots;
    held = std::max(held, mean_rate(part_of(schedule, from, from + window)));
  }
  workload.arrivals.schedule.clear();
  if (held < level_share * top_rate(*top)) {
    workload.arrivals.schedule = part_of(schedule, moment - window, moment + window);
    held = mean_rate(workload.arrivals.schedule);
  }
  workload.rate = workload.rate.value() * held / mean_rate(schedule);
  return workload;
}

/// Prompts and replies count alike, each as a share of the trace's.
Workload peak_of_trace(Workload workload, Duration window) {
  const Trace& trace = *workload.replay->trace;
  const TraceSummary& all = trace.summary;
  workload.speedup = workload.offered_rate().value() / workload.scale / all.rate().value();
  workload.rate.reset();
  const auto slot_ns =
      static_cast<std::int64_t>(window.value * workload.speedup / window_slots * 1e9) + 1;
  const auto for_each_row = [&](const auto& visit) {
    TraceCursor cursor(trace);
    for (std::int64_t row = 0; row < all.rows; ++row) {
      cursor.advance();
      visit(cursor.row(), (cursor.row().ns - all.first_ns) / slot_ns);
    }
  };
  std::map<std::int64_t, double> work;  // By slot.
  for_each_row([&](const TraceRow& row, std::int64_t slot) {
    work.try_emplace(work.end(), slot)->second +=
        row.input_tokens / all.input_tokens + row.output_tokens / all.output_tokens;
  });
  std::pair<double, std::int64_t> busiest;
  for (auto first = work.begin(); first != work.end(); ++first) {
    const double sum =
        std::accumulate(first, work.lower_bound(first->first + window_slots), 0.0,
                        [](double so_far, const auto& slot) { return so_far + slot.second; });
    busiest = std::max(busiest, {sum, first->first});
  }

  const auto part = std::make_shared<Trace>(
      Trace{.options = trace.options, .timed = true, .class_names = trace.class_names});
  for_each_row([&](const TraceRow& row, std::int64_t slot) {
    if (slot < busiest.second - 1 || slot > busiest.second + window_slots) return;
    part->rows.append({row});
    part->summary.add(row);
  });
  // Servers are started for the longest requests of the whole trace.
  part->summary.longest_input = all.longest_input;
  part->summary.longest_request = all.longest_request;
  part->summary.longest_output = all.longest_output;
  workload.replay = std::make_shared<const Replay>(Replay{part, part->summary});
  workload.requests = overlaid_rows(part->summary.rows, workload.scale);
  workload.warmup_requests = 0;
  return workload;
}

}  // namespace

std::optional<Workload> peak_of(const Workload& workload, Duration window) {
  constexpr double few_requests = 30'000;
  constexpr double few_windows = 4;
  const std::optional<Cycle> cycle = workload.cycle();
  if (!cycle || cycle->requests < few_requests || cycle->length < few_windows * window)
    return std::nullopt;
  if (!workload.arrivals.schedule.empty()) return peak_of_schedule(workload, window);
  if (!workload.keeps_trace_times() || workload.shares_prefixes()) return std::nullopt;
  const Workload peak = peak_of_trace(workload, window);
  // A trace of one burst and long silences has no smaller part that shows its rate.
  const bool shows_rate = !peak.is_batch() && peak.cycle()->length > window / 2;
  return shows_rate ? std::optional(peak) : std::nullopt;
}

}  // namespace rackcast
