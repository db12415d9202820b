// The report of `validate`: predicted against measured, and the errors by group.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/html_reports.hpp"
#include "sim/report/page.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {
namespace {

/// A browser slows down with more points than this in a chart.
constexpr std::size_t most_plotted_rows = 3000;

struct PlottedMetric {
  const char* column;
  const char* name;
  const char* unit;
};

constexpr std::array<PlottedMetric, 4> plotted_metrics{{{"tpot_ms", "TPOT", "ms"},
                                                        {"ttft_ms", "TTFT", "ms"},
                                                        {"e2e_ms", "Latency", "ms"},
                                                        {"latency_us", "Time", "us"}}};

using NamedPoint = std::pair<std::string, ChartPoint>;

void gather_points(const Table& table, const PlottedMetric& metric,
                   std::vector<NamedPoint>& points) {
  const auto measured = table.find_column(metric.column);
  const auto predicted = table.find_column(std::string("predicted_") + metric.column);
  if (!measured || !predicted) return;
  const auto op = table.find_column("op");
  const auto group = op ? op : table.find_column("model");
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const auto x = table.optional_number(row, *measured);
    const auto y = table.optional_number(row, *predicted);
    if (!x || !y || *x <= 0) continue;
    points.push_back(
        {group ? table.rows[row][*group] : "",
         {*x, *y, fmt::format("Line {}: {}", table.lines[row], change_text(*y / *x - 1))}});
  }
}

Chart agreement_chart(const std::vector<NamedPoint>& points, const PlottedMetric& metric) {
  const std::size_t stride = ceil_div(points.size(), most_plotted_rows);
  std::map<std::string, std::vector<ChartPoint>> groups;
  for (std::size_t index = 0; index < points.size(); index += stride)
    groups[points[index].first].push_back(points[index].second);
  Chart chart{stride == 1 ? metric.name : fmt::format("{}, one row in {}", metric.name, stride),
              {fmt::format("Measured, {}", metric.unit), true},
              {fmt::format("Predicted, {}", metric.unit), true}};
  for (auto& [name, members] : groups) {
    chart.series.push_back({name, static_cast<int>(chart.series.size()) % chart_colours,
                            ChartSeries::Style::dots, std::move(members)});
  }
  const auto [low, high] =
      std::ranges::minmax(points, {}, [](const NamedPoint& point) { return point.second.x; });
  chart.series.push_back({"",
                          chart_grey,
                          ChartSeries::Style::guide,
                          {{low.second.x, low.second.x}, {high.second.x, high.second.x}}});
  return chart;
}

}  // namespace

std::string validation_html(const Validation& validation) {
  HtmlPage page;
  page.title("Predicted against measured", "A point under the line is predicted too fast.");
  std::vector<Chart> charts;
  for (const PlottedMetric& metric : plotted_metrics) {
    std::vector<NamedPoint> points;
    for (const Table& table : validation.tables) gather_points(table, metric, points);
    if (!points.empty()) charts.push_back(agreement_chart(points, metric));
  }
  page.charts(charts);
  for (const auto& [name, rows] : validation.summary.entries()) {
    page.heading(name == "worst_rows" ? "Worst rows" : "Errors: " + name);
    CellRows cells = table_cells(rows);
    for (std::string& key : cells.front()) key = spaced(key);
    page.table(cells, 0);
  }
  if (!validation.warnings.empty()) page.bullets(validation.warnings);
  return page.html();
}

}  // namespace rackcast
