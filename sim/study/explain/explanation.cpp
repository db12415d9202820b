#include "sim/study/explain/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr int tenth_count = 10;

/// Whole steps of the series, enough of them to hold some tens of requests.
Duration point_length(const Metrics& metrics) {
  constexpr double requests_per_point = 30;
  constexpr double fewest_points = 12;
  constexpr double most_points = 100;
  const double points =
      std::clamp(static_cast<double>(metrics.counters().arrived) / requests_per_point,
                 fewest_points, most_points);
  const Duration step = metrics.series.step();
  return step * std::max(1.0, std::ceil(metrics.shown_until / step / points));
}

SeriesPoint point_of(Duration start, const TimeStep& sum) {
  SeriesPoint point{start, static_cast<double>(sum.arrivals) / sum.length.value};
  point.occupancy.add(sum.occupancy, 1 / sum.length.value);
  for (const auto& [metric, times] :
       {std::pair(Metric::ttft, &point.ttft), {Metric::tpot, &point.tpot}}) {
    if (sum.latency(metric).count() == 0) continue;
    for (const int percentile : series_percentiles)
      times->push_back(seconds(sum.latency(metric).quantile(percentile / 100.0)));
  }
  return point;
}

/// The judge pools the laps of a load that repeats, so its window is shown in the worst of them.
/// Where it has no windows, or they are too short to show, the worst tenth of the run stands in.
std::optional<WorstWindow> worst_window(const Workload& workload, const Metrics& metrics,
                                        const Verdict& verdict) {
  const auto missed = std::ranges::find_if(
      verdict.limits, [](const LimitCheck& check) { return check.window && !check.met(); });
  const LimitCheck* judged =
      missed != verdict.limits.end() ? &*missed : verdict.tightest_in_a_window();
  const Limit limit = judged != nullptr        ? judged->limit
                      : verdict.limits.empty() ? Limit{Metric::ttft, series_percentiles.back()}
                                               : verdict.tightest().limit;
  const Duration from = metrics.arrivals_from;
  const Duration to = metrics.arrivals_to;
  const Duration step = metrics.series.step();
  const bool is_judged = judged != nullptr && judged->window.value().length >= step &&
                         judged->window.value().start < to;
  const Duration length = is_judged ? judged->window.value().length : (to - from) / tenth_count;
  if (length < step) return std::nullopt;
  const bool repeats = workload.keeps_trace_times() || !workload.arrivals.schedule.empty();
  const Duration lap = repeats ? workload.cycle().value_or(Cycle()).length : Duration();
  const Duration stride = !is_judged ? std::max(step, length / 4) : lap > Duration() ? lap : to;
  std::optional<WorstWindow> worst;
  double highest = -1;
  for (Duration start = is_judged ? judged->window.value().start : from;
       start + (is_judged ? Duration() : length - step / 2) < to; start += stride) {
    const TimeStep sum = metrics.series.sum_of(start, start + length);
    const auto figure = statistic_of(sum.latency(limit.metric), 0, limit.percentile);
    if (!figure || *figure <= highest) continue;
    highest = *figure;
    worst = {start, std::min(start + length, to), limit.metric, is_judged};
  }
  return worst;
}

std::vector<TimeStep> tenths_of(const Metrics& metrics) {
  const Duration length = (metrics.arrivals_to - metrics.arrivals_from) / tenth_count;
  std::vector<TimeStep> tenths;
  for (int index = 0; index < tenth_count && length >= metrics.series.step(); ++index) {
    const Duration start = metrics.arrivals_from + length * index;
    tenths.push_back(metrics.series.sum_of(start, start + length));
  }
  return tenths;
}

constexpr int series_digits = 4;

Value part_fields(const Delays& parts, double unit) {
  Value fields = Value::map();
  for (std::size_t part = 0; part < delay_count; ++part)
    fields.set(delay_names.at(part), parts.parts.at(part).value / unit);
  return fields;
}

Value series_fields(const Explanation& explanation) {
  const std::optional<WorstWindow>& worst = explanation.worst;
  Value fields = Value::map({{"step_s", explanation.step.value},
                             {"worst_window", worst ? Value::map({{"start_s", worst->start.value},
                                                                  {"end_s", worst->end.value}})
                                                    : Value()}});
  const auto add = [&](const std::string& name, const auto& figure_of) {
    fields.set(name, Value::list_of(explanation.series, [&](const SeriesPoint& point) {
                 const double figure = figure_of(point);
                 return std::isnan(figure) ? Value() : Value(to_digits(figure, series_digits));
               }));
  };
  add("requests_per_s", [](const SeriesPoint& point) { return point.requests_per_s; });
  add("waiting", [](const SeriesPoint& point) { return point.occupancy.waiting; });
  add("decode_batch", [](const SeriesPoint& point) { return point.occupancy.batch; });
  add("kv_share", [](const SeriesPoint& point) { return point.occupancy.kv_share; });
  add("fullest_kv_share",
      [](const SeriesPoint& point) { return point.occupancy.fullest_kv_share; });
  for (const Metric metric : {Metric::ttft, Metric::tpot}) {
    for (std::size_t index = 0; index < series_percentiles.size(); ++index) {
      add(fmt::format("{}_p{}_ms", name_of(metric), series_percentiles.at(index)),
          [&](const SeriesPoint& point) {
            const std::vector<Duration>& times = metric == Metric::ttft ? point.ttft : point.tpot;
            return times.empty() ? NAN : in_ms(times[index]);
          });
    }
  }
  return fields;
}

/// Under the names of the whole run's figures.
Value tenth_fields(const std::vector<TimeStep>& tenths) {
  Value fields;
  if (tenths.empty()) return fields;
  for (const Metric metric : {Metric::ttft, Metric::tpot, Metric::itl, Metric::e2e}) {
    const auto add = [&](const std::string& name, std::optional<double> percentile) {
      fields.set_path(fmt::format("{}_ms.{}", name_of(metric), name),
                      Value::list_of(tenths, [&](const TimeStep& tenth) {
                        const auto figure = statistic_of(tenth.latency(metric), 0, percentile);
                        return figure ? Value(to_digits(1000 * *figure, series_digits)) : Value();
                      }));
    };
    add("mean", std::nullopt);
    for (const int percentile : series_percentiles) add(fmt::format("p{}", percentile), percentile);
  }
  fields.set_path(
      "throughput.output_tokens_per_s", Value::list_of(tenths, [&](const TimeStep& tenth) {
        // In the first, the servers may still be filling.
        if (&tenth == &tenths.front() || tenth.length == Duration()) return Value();
        return Value(to_digits(static_cast<double>(tenth.output_tokens) / tenth.length.value,
                               series_digits));
      }));
  return fields;
}

}  // namespace

Explanation explain(const Workload& workload, const Metrics& metrics, const Verdict& verdict) {
  Explanation explanation{.causes = causes_of(metrics, verdict),
                          .step = point_length(metrics),
                          .worst = worst_window(workload, metrics, verdict),
                          .tenths = tenths_of(metrics)};
  for (const Metric metric : request_metrics) {
    if (const auto mean = metrics.delays.slowest(metric, 1); mean && mean->total() > Duration())
      explanation.parts.push_back(
          {metric, *mean, metrics.delays.slowest(metric, tail_share).value()});
  }
  const Duration step = explanation.step;
  for (Duration start; start + step <= metrics.shown_until; start += step)
    explanation.series.push_back(point_of(start, metrics.series.sum_of(start, start + step)));
  return explanation;
}

void add_fields(const Explanation& explanation, Value& fields) {
  constexpr double millisecond = 1e-3;
  Value tail = Value::map();
  Value times = Value::map();
  for (const auto& [metric, mean, slowest] : explanation.parts) {
    tail.set(name_of(metric), part_fields(slowest, slowest.total().value));
    times.set(fmt::format("{}_ms", name_of(metric)),
              Value::map({{"mean", part_fields(mean, millisecond)},
                          {"slowest", part_fields(slowest, millisecond)}}));
  }
  fields.set("tail", tail).set("latency_parts", times);
  fields.set("series", series_fields(explanation)).set("tenths", tenth_fields(explanation.tenths));
}

}  // namespace rackcast
