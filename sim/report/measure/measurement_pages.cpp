#include "sim/report/measure/measurement_pages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/io/row_reader.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {
namespace {

/// A browser slows down with more points than this in a chart.
constexpr std::size_t most_plotted_rows = 3000;

struct PlottedRow {
  std::string_view series;
  int line;
  double measured;
  double predicted;
};

std::vector<PlottedRow> plotted_rows(const std::vector<Table>& tables, const std::string& column) {
  const std::string predicted = "predicted_" + column;
  std::vector<PlottedRow> rows;
  for (const Table& table : tables) {
    for (RowReader row(table); row.has(predicted) && !row.at_end(); row.next()) {
      const auto x = row.number(column);
      const auto y = row.number(predicted);
      if (x && y && *x > 0)
        rows.push_back({row.text(row.has("op") ? "op" : "model"), table.lines[row.row()], *x, *y});
    }
  }
  return rows;
}

Chart agreement_chart(const std::vector<PlottedRow>& rows, const char* metric, const char* unit) {
  const std::size_t stride = ceil_div(rows.size(), most_plotted_rows);
  std::map<std::string, std::vector<ChartPoint>> groups;
  for (std::size_t index = 0; index < rows.size(); index += stride) {
    const auto& [series, line, x, y] = rows[index];
    groups[std::string(series)].push_back(
        {x, y, fmt::format("Line {}: {}", line, change_text(y / x - 1))});
  }
  Chart chart{stride == 1 ? metric : fmt::format("{}, one row in {}", metric, stride),
              {fmt::format("Measured, {}", unit), true},
              {fmt::format("Predicted, {}", unit), true}};
  for (auto& [name, members] : groups) {
    chart.series.push_back({name, static_cast<int>(chart.series.size()) % chart_colours,
                            ChartSeries::Style::dots, std::move(members)});
  }
  const auto [low, high] = std::ranges::minmax(rows, {}, &PlottedRow::measured);
  chart.series.push_back({"",
                          chart_grey,
                          ChartSeries::Style::guide,
                          {{low.measured, low.measured}, {high.measured, high.measured}}});
  return chart;
}

/// A table for each list of errors, under the names that its JSON has.
void add_error_tables(const Value& lists, Page& page) {
  for (const auto& [name, rows] : lists.entries()) {
    page.heading("Errors: " + spaced(name));
    page.table(table_cells(rows));
  }
}

}  // namespace

Page validation_page(const Validation& validation) {
  Page page;
  page.title("Predicted against measured",
             "A negative error means that the prediction is too fast.");
  page.detail().note("So does a point under a chart's line.");
  std::vector<Chart> charts;
  for (const auto& [column, metric, unit] : {std::tuple{"tpot_ms", "TPOT", "ms"},
                                             {"ttft_ms", "TTFT", "ms"},
                                             {"e2e_ms", "Latency", "ms"},
                                             {"latency_us", "Time", "us"}}) {
    const std::vector<PlottedRow> rows = plotted_rows(validation.tables, column);
    if (!rows.empty()) charts.push_back(agreement_chart(rows, metric, unit));
  }
  page.charts(std::move(charts));
  add_error_tables(describe(validation.errors), page);
  page.detail().bullets(validation.warnings.texts());
  return page;
}

Page acceptance_page(const AcceptanceResult& result) {
  Page page;
  page.title("Acceptance tests of " + result.candidate,
             result.accepted() ? "Accepted." : "Not accepted.");
  page.table(table_cells(describe(result.tests)));
  return page;
}

Page fit_page(const FittedProfile& fitted, const std::string& path) {
  Page page;
  add_error_tables(describe_errors(fitted), page);
  const auto section = [&](const char* heading, const std::vector<std::string>& lines) {
    if (!lines.empty()) page.heading(heading);
    page.bullets(lines);
  };
  section("Not fitted", fitted.left_out);
  if (!fitted.effects.empty()) {
    page.heading("What is now measured, rescaled or still shipped");
    CellRows rows{{"Part", "Is", "Time", "Detail"}};
    for (const ProfileEffect& effect : fitted.effects) {
      const bool moves = effect.basis != ProfileEffect::Basis::shipped;
      rows.push_back({effect.part, std::string(name_of(effect.basis)),
                      moves ? change_text(effect.change) : "", effect.where});
    }
    page.table(std::move(rows));
    std::vector<std::string> largest;
    for (const ProfileEffect& effect : fitted.largest_effects())
      largest.push_back(
          fmt::format("{}: {} ({})", effect.part, change_text(effect.change), effect.where));
    section("What changed most",
            largest.empty() ? std::vector<std::string>{"Nothing moved by 2%."} : largest);
  }
  section("The run to make next", fitted.next_runs);
  page.answer("Wrote " + path + "; name it as a scenario's `profile:`.");
  return page;
}

}  // namespace rackcast
