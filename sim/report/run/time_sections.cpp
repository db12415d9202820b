// Where the requests' time goes, and the run through time.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/report/figure_text.hpp"
#include "sim/report/run/sections.hpp"

namespace rackcast {
namespace {

struct TimeUnit {
  const char* name;
  Duration length;
};

TimeUnit unit_for(Duration span) {
  constexpr Duration minute = seconds(60);
  constexpr Duration hour = seconds(3600);
  constexpr int fewest = 5;
  if (span >= hour * fewest) return {"Hours", hour};
  return span >= minute * fewest ? TimeUnit{"Minutes", minute} : TimeUnit{"Seconds", seconds(1)};
}

class TimeCharts {
 public:
  explicit TimeCharts(const Explanation& explanation)
      : explanation_(explanation),
        end_(explanation.step * static_cast<double>(explanation.series.size())),
        unit_(unit_for(end_)) {}

  void begin(const std::string& caption, const std::string& unit) {
    charts.push_back({caption, {unit_.name}, {unit}});
    if (const auto& worst = explanation_.worst)
      charts.back().shaded = {std::min(worst->start, end_) / unit_.length,
                              std::min(worst->end, end_) / unit_.length};
  }

  /// The chart's main line comes last.
  void add_line(const std::string& name, int colour, const auto& figure_of) {
    Chart& chart = charts.back();
    ChartSeries line{name, colour, ChartSeries::Style::line};
    for (const SeriesPoint& point : explanation_.series) {
      const Figure figure = figure_of(point);
      if (!figure) continue;
      line.points.push_back(
          {(point.start + explanation_.step / 2) / unit_.length, *figure,
           fmt::format("{} {} from {}", amount_text(figure), chart.y.title, to_text(point.start))});
    }
    chart.series.push_back(std::move(line));
  }

  /// The median, and the percentile nearest to that of the metric's limit.
  void add_latency(const std::string& caption, Metric metric,
                   std::vector<Duration> SeriesPoint::*times, const Slo& slo) {
    constexpr int light_blue = 4;
    const auto limit = std::ranges::find_if(slo.limits, [&](const Limit& one) {
      return one.metric == metric && !one.scope && one.percentile;
    });
    const bool has_limit = limit != slo.limits.end();
    const std::size_t high = has_limit && limit->percentile < 95 ? 1 : 2;
    Duration longest;
    for (const SeriesPoint& point : explanation_.series)
      longest = (point.*times).empty() ? longest : std::max(longest, (point.*times)[high]);
    const Duration unit = longest > seconds(2) ? seconds(1) : milliseconds(1);
    begin(caption, unit == seconds(1) ? "s" : "ms");
    for (const std::size_t index : {std::size_t{0}, high}) {
      add_line(fmt::format("p{}", series_percentiles.at(index)), index == 0 ? light_blue : 0,
               [&](const SeriesPoint& point) {
                 return (point.*times).empty() ? Figure() : Figure((point.*times)[index] / unit);
               });
    }
    // A limit far above the run would flatten its lines.
    constexpr double near = 5;
    if (!has_limit || limit->limit > longest * near) return;
    charts.back().series.push_back(
        {"limit on " + to_text(*limit),
         1,
         ChartSeries::Style::guide,
         {{0, limit->limit / unit}, {end_ / unit_.length, limit->limit / unit}}});
  }

  std::vector<Chart> charts;

 private:
  const Explanation& explanation_;
  Duration end_;
  TimeUnit unit_;
};

}  // namespace

std::string delay_label(std::string_view name) {
  const auto* const known = std::ranges::find(delay_names, name);
  if (known == delay_names.end()) return spaced(name);
  const std::string_view words = words_for(static_cast<Delay>(known - delay_names.begin()));
  return std::string(words.starts_with("the ") || words.starts_with("their ")
                         ? words.substr(words.find(' ') + 1)
                         : words);
}

void add_tail_table(const Explanation& explanation, Page& page) {
  constexpr double least_share = 0.0005;
  std::vector<std::pair<std::string, Delays>> columns;
  for (const auto& [metric, mean, slowest] : explanation.parts) {
    if (metric == Metric::e2e) continue;
    const std::string name = metric == Metric::ttft ? "TTFT" : "TPOT";
    columns.emplace_back(name + ", slowest 1%", slowest);
    columns.emplace_back(name + ", all", mean);
  }
  if (columns.empty()) return;
  CellRows rows{{""}};
  std::vector<std::string> totals{"in all, on average"};
  std::vector<std::string> legend;
  std::vector<PageBar> bars;
  for (const auto& [name, parts] : columns) {
    rows.front().push_back(name);
    totals.push_back(to_text(parts.total()));
    bars.push_back({name, {}, totals.back()});
  }
  for (std::size_t part = 0; part < delay_count; ++part) {
    const auto share_of = [&](const auto& column) {
      return column.second.parts.at(part) / column.second.total();
    };
    if (std::ranges::all_of(columns, [&](const auto& one) { return share_of(one) < least_share; }))
      continue;
    legend.push_back(delay_label(delay_names.at(part)));
    rows.push_back({legend.back()});
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const double share = share_of(columns[column]);
      rows.back().push_back(share > 0 ? percent_text(share) : "-");
      bars[column].parts.push_back(share);
    }
  }
  rows.push_back(totals);
  page.bars(legend, bars);
  page.table(rows, rows.size() - 1);
}

void add_time_charts(const Explanation& explanation, const Slo& slo, Page& page) {
  constexpr int light_blue = 4;
  TimeCharts time(explanation);
  time.begin("Load", "requests/s");
  time.add_line("", 0, [](const SeriesPoint& point) { return point.requests_per_s; });
  time.begin("Awaiting a first token", "requests");
  time.add_line("", 0, [](const SeriesPoint& point) { return point.occupancy.waiting; });
  time.begin("Decode batch", "requests");
  time.add_line("", 0, [](const SeriesPoint& point) { return point.occupancy.batch; });
  time.begin("KV use", "%");
  time.add_line("mean", light_blue,
                [](const SeriesPoint& point) { return 100 * point.occupancy.kv_share; });
  time.add_line("fullest", 0,
                [](const SeriesPoint& point) { return 100 * point.occupancy.fullest_kv_share; });
  time.add_latency("TTFT", Metric::ttft, &SeriesPoint::ttft, slo);
  time.add_latency("TPOT", Metric::tpot, &SeriesPoint::tpot, slo);
  page.strip(std::move(time.charts));
  std::string text =
      fmt::format("Each point covers {}, and a latency stands at its request's arrival.",
                  to_text(explanation.step));
  if (const auto& worst = explanation.worst) {
    text += fmt::format(" The worst {} for the {} is marked: {} to {} s.",
                        worst->is_judged ? "of the SLO's windows" : "tenth of the run",
                        words_for(worst->metric), amount_text(worst->start.value),
                        amount_text(worst->end.value));
  }
  page.note(text);
}

}  // namespace rackcast
