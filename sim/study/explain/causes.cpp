// The part of the late requests' time that a missed limit is put down to.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/study/explain/explanation.hpp"

namespace rackcast {
namespace {

/// A gap belongs to no one request. Its decoding is that of the slowest replies, and the rest is
/// shared among what interrupts all replies.
std::optional<Delays> parts_of_gap(const Metrics& metrics, Duration gap) {
  const auto slowest = metrics.delays.slowest(Metric::tpot, tail_share);
  const Histogram& gaps = metrics.measured.latency(Metric::itl);
  if (!slowest || gaps.count() == 0) return std::nullopt;
  Delays all = metrics.delays.slowest(Metric::tpot, 1).value();
  const double tokens_per_gap = std::max(1.0, seconds(gaps.mean()) / all.total());
  all[Delay::decode] = {};
  Delays parts;
  if (const Duration rest = gap - (*slowest)[Delay::decode] * tokens_per_gap;
      rest > Duration() && all.total() > Duration())
    parts.add(all, rest / all.total());
  parts[Delay::decode] = gap - parts.total();
  return parts;
}

/// "the queue, which takes 61% of WHAT; their own prefill takes 30%"
std::string shares_text(const Cause& cause, const std::string& what) {
  constexpr double telling_share = 0.1;
  std::string text = fmt::format("{}, which takes {:.0f}% of {}", words_for(cause.part),
                                 100 * cause.share_of(cause.part), what);
  Delays others = cause.late;
  others[cause.part] = {};
  if (const Delay next = others.largest();
      others[next] > Duration() && cause.share_of(next) >= telling_share)
    text += fmt::format("; {} takes {:.0f}%", words_for(next), 100 * cause.share_of(next));
  return text;
}

/// The largest part, but a request's own work only where that alone is over the limit.
Delay part_to_blame(const Delays& parts, Duration limit) {
  Delays waits = parts;
  waits[Delay::router] = waits[Delay::prefill] = waits[Delay::decode] = {};
  const bool is_own_work = waits.total() == Duration() || parts.total() - waits.total() > limit;
  return (is_own_work ? parts : waits).largest();
}

std::optional<Cause> cause_of_miss(const Metrics& metrics, const LimitCheck& check,
                                   std::size_t index) {
  const Metric metric = check.limit.metric;
  std::optional<Delays> parts = metrics.delays.late(index);
  std::string what = fmt::format("the late requests' {}", words_for(metric));
  if (metric == Metric::itl) {
    parts = parts_of_gap(metrics, check.observed.value());
    what = "a late gap between tokens";
  } else if (!parts) {
    // Only a longer run than the stated one has late requests.
    parts = metrics.delays.slowest(metric, tail_share);
    what = fmt::format("the slowest requests' {}", words_for(metric));
  }
  if (!parts || parts->total() == Duration()) return std::nullopt;
  Cause cause{metric, part_to_blame(*parts, check.limit.limit), *parts, check.ratio()};
  cause.text = fmt::format("The cause of the miss on {} is {}.", to_text(check.limit),
                           shares_text(cause, what));
  return cause;
}

Cause cause_of_overload(const Metrics& metrics) {
  const Delays parts = metrics.delays.slowest(Metric::ttft, tail_share).value_or(Delays());
  Cause cause{Metric::ttft, parts.largest(), parts, HUGE_VAL};
  if (cause.part == Delay::router || cause.part == Delay::prefill ||
      cause.part == Delay::others_prefill) {
    cause.part = Delay::queue;
    cause.text = "The cause is overload, though this run is too short for its queue to show.";
  } else {
    cause.text = fmt::format("The cause is overload, seen in {}.",
                             shares_text(cause, "the slowest requests' time to first token"));
  }
  return cause;
}

}  // namespace

std::string_view words_for(Delay part) {
  constexpr std::array<std::string_view, delay_count> words{"the router and front end",
                                                            "the queue",
                                                            "waiting for KV room",
                                                            "their own prefill",
                                                            "others' prefill",
                                                            "the hand-over",
                                                            "preemption",
                                                            "encoding images",
                                                            "loading KV from a tier",
                                                            "failed nodes",
                                                            "decoding"};
  return words.at(static_cast<std::size_t>(part));
}

std::string_view words_for(Metric metric) {
  constexpr std::array<std::string_view, metric_count> words{
      "time to first token", "gap between tokens", "time per output token",
      "time for a whole reply"};
  return words.at(static_cast<std::size_t>(metric));
}

std::vector<Cause> causes_of(const Metrics& metrics, const Verdict& verdict) {
  std::vector<Cause> causes;
  if (verdict.saturated) causes.push_back(cause_of_overload(metrics));
  for (std::size_t index = 0; index < verdict.limits.size(); ++index) {
    const LimitCheck& check = verdict.limits[index];
    if (check.met() || std::isinf(check.ratio()) ||
        (verdict.saturated && includes_waiting(check.limit.metric)))
      continue;
    if (auto cause = cause_of_miss(metrics, check, index)) causes.push_back(*std::move(cause));
  }

  return causes;
}

}  // namespace rackcast
