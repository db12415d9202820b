#include "sim/serving/metrics/windows.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

/// A window moves on by a tenth of its length, so that a peak cannot hide on its edge.
constexpr double usual_window_slots = 10;

/// Sums over the slots before this one.
struct SlotTotals {
  std::int64_t number = 0;
  const WindowSlot* slot = nullptr;
  double requests = 0;
  double late = 0;
  double sum = 0;
};

}  // namespace

WindowSlot::WindowSlot(std::size_t limits) : rejected(limits) {
  // Within 1.6%, and a few kilobytes for each of a month's slots.
  constexpr std::size_t exact_samples = 128;
  constexpr int bucket_bits = 5;
  ratios.assign(limits, Histogram(exact_samples, bucket_bits));
}

std::optional<double> statistic_of(const Histogram& sample, std::int64_t unserved,
                                   std::optional<double> percentile) {
  if (sample.count() == 0) return unserved > 0 ? std::optional(HUGE_VAL) : std::nullopt;
  if (!percentile) return sample.mean();
  double share = *percentile / 100;
  if (unserved > 0) {
    // They take the top ranks, which pushes the percentile up among the rest.
    const auto last = static_cast<double>(sample.count() - 1);
    const double rank = share * (last + static_cast<double>(unserved));
    if (rank > last) return HUGE_VAL;
    share = last > 0 ? rank / last : 0;
  }
  return sample.quantile(share);
}

Windows::Windows(const Slo& slo, const Workload& workload) {
  // With fewer, chance alone would fail one of a day's many windows.
  constexpr double usual_beyond = 10;
  constexpr double most_slots = 20'000;
  const bool scheduled = !workload.arrivals.schedule.empty();
  const bool replayed = workload.keeps_trace_times() && !workload.is_batch();
  if (slo.limits.empty() || slo.window == Slo::whole || !(slo.window || scheduled || replayed))
    return;
  if (scheduled || replayed) cycle_ = workload.cycle()->length;
  if (replayed) replayed_requests_ = workload.cycle()->requests;
  if (!slo.window) least_beyond_ = usual_beyond;
  if (scheduled && !slo.window) {
    cut_schedule(workload);
    return;
  }
  const Duration window = slo.window.value_or(usual_window);
  if (cycle_ > Duration() && window >= cycle_) return;
  const double affordable = cycle_ > Duration() ? most_slots * (window / cycle_) : HUGE_VAL;
  window_slots_ = static_cast<std::int64_t>(std::clamp(affordable, 1.0, usual_window_slots));
  width_ = window / static_cast<double>(window_slots_);
}

void Windows::cut_schedule(const Workload& workload) {
  constexpr double first_slot_requests = 100;
  constexpr double most_ramp_slots = 1000;
  const std::vector<RatePhase>& schedule = workload.arrivals.schedule;
  const double factor = *workload.rate * cycle_.value / cycle_requests(schedule);
  Duration start;
  for (const RatePhase& phase : schedule) {
    const std::int64_t first = std::ssize(starts_);
    if (phase.rate != phase.final_rate && phase.length > usual_window) {
      const double slots =
          std::min(most_ramp_slots, std::ceil(usual_window_slots * (phase.length / usual_window)));
      const std::int64_t reach =
          std::max<std::int64_t>(1, std::llround(slots * (usual_window / phase.length)));
      for (std::int64_t slot = 0; slot < static_cast<std::int64_t>(slots); ++slot) {
        starts_.push_back(start + phase.length * (static_cast<double>(slot) / slots));
        if (slot + 1 >= reach) steps_.emplace_back(first + slot + 1 - reach, first + slot);
      }
    } else {
      // Slots double in length, so that a short peak before this step borrows only what it needs.
      const double rate = factor * std::max({phase.rate, phase.final_rate, least_rate});
      for (Duration offset; offset < phase.length;
           offset += std::max(offset, seconds(first_slot_requests / rate)))
        starts_.push_back(start + offset);
      steps_.emplace_back(first, std::ssize(starts_) - 1);
    }
    start += phase.length;
  }
}

std::int64_t Windows::slot_of(Instant at) const {
  Duration time = at - Instant{};
  if (cycle_ > Duration()) time = seconds(std::fmod(time.value, cycle_.value));
  if (starts_.empty()) return static_cast<std::int64_t>(time / width_);
  return std::ranges::upper_bound(starts_, time) - starts_.begin() - 1;
}

Duration Windows::start_of(std::int64_t slot) const {
  if (starts_.empty()) return width_ * static_cast<double>(slot);
  const std::int64_t cycles = slot / std::ssize(starts_);
  return cycle_ * static_cast<double>(cycles) + starts_[slot % std::ssize(starts_)];
}

std::vector<Windows::SlotRange> Windows::ranges_in(const WindowSlots& slots) const {
  if (!starts_.empty()) return steps_;
  std::vector<SlotRange> ranges;
  const std::int64_t latest =
      std::max(slots.begin()->first, slots.rbegin()->first + 1 - window_slots_);
  for (const auto& [number, slot] : slots)
    ranges.emplace_back(std::min(number, latest), std::min(number, latest) + window_slots_ - 1);
  return ranges;
}

std::optional<WindowFigure> Windows::worst(const WindowSlots& slots, const Slo& slo,
                                           std::size_t index) const {
  const std::optional<double> percentile = slo.limits[index].percentile;
  if (is_whole() || slots.empty() || percentile == 100) return std::nullopt;
  const auto unserved = [&](const WindowSlot& slot) {
    return slo.max_rejected || !percentile ? 0 : slot.rejected[index];
  };
  // A schedule's last step is followed by its first.
  const int rounds = starts_.empty() ? 1 : 2;
  std::vector<SlotTotals> totals(1);
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [number, slot] : slots) {
      const Histogram& sample = slot.ratios[index];
      const auto count = static_cast<double>(sample.count());
      totals.back().number = number + round * std::ssize(starts_);
      totals.back().slot = &slot;
      SlotTotals next = totals.back();
      next.requests += count + static_cast<double>(unserved(slot));
      next.late += static_cast<double>(sample.count_above(1) + unserved(slot));
      next.sum += count > 0 ? count * sample.mean() : 0;
      totals.push_back(next);
    }
  }
  const double all = totals[slots.size()].requests;
  // A trace played again shows nothing new.
  const bool by_request = slo.limits[index].metric != Metric::itl;
  const double laps =
      replayed_requests_ > 0 && by_request ? std::max(1.0, all / replayed_requests_) : 1;
  constexpr double least_tail = 0.1;
  const double needed =
      laps * least_beyond_ / std::min(least_tail, 1 - percentile.value_or(0) / 100);
  if (all <= needed) return std::nullopt;

  const auto end = totals.end() - 1;
  auto from = end;
  auto to = end;
  std::int64_t start = 0;
  std::int64_t stop = 0;
  std::pair<double, double> worst{-1, 0};
  for (const auto& [first_slot, last_slot] : ranges_in(slots)) {
    auto first = std::ranges::lower_bound(totals.begin(), end, first_slot, {}, &SlotTotals::number);
    auto last = std::ranges::upper_bound(first, end, last_slot, {}, &SlotTotals::number);
    if (last->requests == first->requests) continue;
    last = std::ranges::lower_bound(last, end, first->requests + needed, {}, &SlotTotals::requests);
    while (first != totals.begin() && last->requests - first->requests < needed) --first;
    const double requests = last->requests - first->requests;
    const std::pair badness{percentile ? (last->late - first->late) / requests : 0,
                            (last->sum - first->sum) / requests};
    if (badness <= worst) continue;
    worst = badness;
    from = first;
    to = last;
    start = std::min(first_slot, first->number);
    stop = std::max(last_slot, (last - 1)->number) + 1;
  }
  if (from == to || to->requests - from->requests >= all) return std::nullopt;
  WindowSlot window(1);
  for (const SlotTotals& part : std::ranges::subrange(from, to)) {
    window.ratios.front().merge(part.slot->ratios[index]);
    window.rejected.front() += unserved(*part.slot);
  }
  return WindowFigure{
      start_of(start), *statistic_of(window.ratios.front(), window.rejected.front(), percentile),
      (to->late - from->late) / (to->requests - from->requests), start_of(stop) - start_of(start)};
}

}  // namespace rackcast
