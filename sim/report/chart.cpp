#include "sim/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {
namespace {

std::vector<double> even_ticks(double low, double high, double most_steps) {
  low = std::min(low, 0.0);
  if (high <= low) high += 1;
  const double decade = std::pow(10, std::floor(std::log10((high - low) / most_steps)));
  double step = decade;
  for (const double factor : {2, 5, 10}) {
    if ((high - low) / step > most_steps) step = decade * factor;
  }
  std::vector<double> ticks;
  for (auto index = static_cast<int>(std::floor(low / step)); index <= std::ceil(high / step);
       ++index)
    ticks.push_back(index * step);
  return ticks;
}

std::vector<double> log_ticks(double low, double high) {
  const bool sparse = high / low > 200;
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(low)));; ++power) {
    for (const double factor : {1, 2, 5}) {
      if (sparse && factor > 1) break;
      const double tick = factor * std::pow(10, power);
      if (tick <= low) ticks.clear();
      ticks.push_back(tick);
      if (ticks.size() > 1 && tick >= high) return ticks;
    }
  }
}

/// Maps values to places between round ends: pixels down the chart, and percent across it.
struct AxisScale {
  bool logarithmic = false;
  std::vector<double> ticks;
  double from = 0;
  double to = 0;

  double operator()(double value) const {
    const auto warp = [&](double one) { return logarithmic ? std::log(one) : one; };
    const double first = warp(ticks.front());
    return from + (to - from) * (warp(value) - first) / (warp(ticks.back()) - first);
  }
};

AxisScale scale_of(const ChartAxis& axis, const std::vector<double>& values, double from, double to,
                   double most_steps) {
  const auto [low, high] = std::ranges::minmax(values);
  return {axis.logarithmic,
          axis.logarithmic ? log_ticks(low, high) : even_ticks(low, high, most_steps), from, to};
}

std::string colour_class(int colour) {
  return colour == chart_grey ? "grey" : fmt::format("c{}", colour % chart_colours);
}

std::string tick_text(double value) {
  return std::abs(value) >= 1e6 ? number_text(value / 1e6, 4) + "M" : amount_text(value);
}

std::string axes_svg(const Chart& chart, const AxisScale& x, const AxisScale& y) {
  std::string text;
  if (const auto& shaded = chart.shaded) {
    text += fmt::format(R"(<rect class="shaded" x="{:.2f}%" width="{:.2f}%" height="{}"/>)",
                        x(shaded->first), x(shaded->second) - x(shaded->first), y.from);
  }
  for (const double tick : x.ticks) {
    text += fmt::format(
        R"(<line class="grid" x1="{0:.2f}%" x2="{0:.2f}%" y2="{1}"/><text x="{0:.2f}%" y="{2}" text-anchor="middle">{3}</text>)",
        x(tick), y.from, y.from + 16, tick_text(tick));
  }
  for (const double tick : y.ticks) {
    text += fmt::format(
        R"(<line class="grid" x2="100%" y1="{0:.1f}" y2="{0:.1f}"/><text x="-6" y="{0:.1f}" dy="4" text-anchor="end">{1}</text>)",
        y(tick), tick_text(tick));
  }
  text += fmt::format(R"(<text x="50%" y="{}" text-anchor="middle">{}</text>)", y.from + 33,
                      escape_html(chart.x.title));
  text += fmt::format(
      R"svg(<text transform="translate(-52 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
      y.from / 2, escape_html(chart.y.title));
  return text + "\n";
}

std::string series_svg(const ChartSeries& series, const AxisScale& x, const AxisScale& y) {
  using Style = ChartSeries::Style;
  using Mark = ChartPoint::Mark;
  std::string line;
  std::string dots;
  for (const ChartPoint& point : series.points) {
    line += fmt::format("{:.2f},{:.1f} ", x(point.x), y(point.y));
    if (series.style == Style::guide || series.style == Style::band) continue;
    const char* look = point.mark == Mark::ringed    ? "ringed"
                       : point.mark == Mark::hollow  ? "hollow"
                       : series.style == Style::line ? "unseen"
                                                     : "";
    const double radius = point.mark == Mark::ringed ? 6 : series.colour == chart_grey ? 2.5 : 3.5;
    dots += fmt::format(
        "<circle cx=\"{:.2f}%\" cy=\"{:.1f}\" r=\"{}\" class=\"{}\" data-tip=\"{}\"/>\n",
        x(point.x), y(point.y), radius, look, escape_html(point.detail));
  }
  if (series.style == Style::dots) line.clear();
  // A line's points cannot be percentages, so it is stretched.
  return fmt::format(
      R"(<g class="{}"><svg viewBox="0 0 100 {}" preserveAspectRatio="none"><polyline class="{}" points="{}"/></svg>
{}</g>
)",
      colour_class(series.colour), y.from,
      series.style == Style::guide  ? "guide"
      : series.style == Style::band ? "band"
                                    : "",
      line, dots);
}

/// Earlier labels win where two would overlap in a chart of this `width`.
std::string labels_svg(const Chart& chart, const AxisScale& x, const AxisScale& y, double width) {
  constexpr double letter_width = 7;
  constexpr double line_height = 13;
  constexpr double gap = 9;
  struct Box {
    double left;
    double right;
    double y;
  };
  std::vector<Box> taken;
  std::string text;
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      if (point.label.empty()) continue;
      const double length = letter_width * static_cast<double>(point.label.size());
      const double at = x(point.x) / 100 * width;
      const bool flipped = at + gap + length > width;
      const double anchor = at + (flipped ? -gap : gap);
      const Box box{flipped ? anchor - length : anchor, flipped ? anchor : anchor + length,
                    y(point.y)};
      const auto overlaps = [&](const Box& other) {
        return box.left < other.right && other.left < box.right &&
               std::abs(box.y - other.y) < line_height;
      };
      if (std::ranges::any_of(taken, overlaps)) continue;
      taken.push_back(box);
      text += fmt::format(
          "<text class=\"label\" x=\"{:.2f}%\" dx=\"{}\" y=\"{:.1f}\" dy=\"4\" "
          "text-anchor=\"{}\">{}</text>\n",
          x(point.x), anchor - at, box.y, flipped ? "end" : "start", escape_html(point.label));
    }
  }
  return text;
}

}  // namespace

std::string legend_entry(const std::string& name, int colour) {
  return fmt::format(R"(<span><i class="{}"></i>{}</span>)", colour_class(colour),
                     escape_html(name));
}

std::string chart_text(const Chart& chart) {
  constexpr int width = 64;
  constexpr int height = 16;
  constexpr std::string_view marks = " x.*";  // A later one covers an earlier one.
  double right = 0;
  double top = 0;
  std::string legend;
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      right = std::max(right, point.x);
      top = std::max(top, point.y);
    }
  }
  const auto cell = [](double value, double most, int cells) {
    return value > 0 ? std::lround(value / most * (cells - 1)) : 0;
  };
  std::vector<std::string> grid(height, std::string(width, ' '));
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      const char own = point.mark == ChartPoint::Mark::hollow     ? 'x'
                       : series.style == ChartSeries::Style::dots ? '.'
                                                                  : '*';
      char& mark = grid[height - 1 - cell(point.y, top, height)][cell(point.x, right, width)];
      mark = marks[std::max(marks.find(mark), marks.find(own))];
      const std::string entry = fmt::format("{} {}", own, printable(series.name));
      if (legend.find(entry) == std::string::npos) legend += (legend.empty() ? "" : ", ") + entry;
    }
  }
  if (legend.empty()) return {};
  std::string text = fmt::format("\n  {} ({})\n", printable(chart.y.title), legend);
  for (int row = 0; row < height; ++row) {
    text += fmt::format("{:>10} |{}\n",
                        row % 5 == 0 ? amount_text(top * (height - 1 - row) / (height - 1)) : "",
                        grid[row].substr(0, grid[row].find_last_not_of(' ') + 1));
  }
  return text + fmt::format("{:>11}+{}\n{:>12}0{:>{}}\n{:>{}}\n", "", std::string(width, '-'), "",
                            amount_text(right), width - 1, printable(chart.x.title), width + 12);
}

std::string strip_text(const std::vector<Chart>& charts) {
  constexpr int width = 50;
  constexpr std::array<std::string_view, 8> bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto last_line = [](const Chart& chart) {
    return std::find_if(chart.series.rbegin(), chart.series.rend(), [](const ChartSeries& one) {
      return one.style != ChartSeries::Style::guide;
    });
  };
  const std::vector<ChartPoint>& all = last_line(charts.front())->points;
  if (all.empty()) return {};
  // The points lie in the middles of equal steps.
  const double end = all.front().x + all.back().x;
  const int cells = std::min(width, static_cast<int>(all.size()));
  const auto cell_of = [&](double x) {
    return std::min(cells - 1, static_cast<int>(x / end * cells));
  };
  CellRows rows{{"", "highest",
                 fmt::format("0 to {} {}", amount_text(end), lower_case(charts.front().x.title))}};
  for (const Chart& chart : charts) {
    std::vector<double> highest(cells, -1);
    for (const ChartPoint& point : last_line(chart)->points)
      highest[cell_of(point.x)] = std::max(highest[cell_of(point.x)], point.y);
    const double top = std::ranges::max(highest);
    if (top < 0) continue;
    std::string line;
    for (const double value : highest)
      line += value < 0 ? " " : bars.at(top > 0 ? std::lround(value / top * (bars.size() - 1)) : 0);
    const std::string& name = last_line(chart)->name;
    rows.push_back({chart.caption + (name.empty() ? "" : ", " + name),
                    amount_text(top) + " " + chart.y.title, line});
  }
  if (const auto& shaded = charts.front().shaded) {
    const int first = cell_of(shaded->first);
    rows.push_back(
        {"The worst window", "",
         std::string(first, ' ') + std::string(cell_of(shaded->second) - first + 1, '^')});
  }
  return text_table(rows);
}

std::string chart_html(Chart chart, int in_row) {
  const auto shows = [](const ChartAxis& axis, double value) {
    return std::isfinite(value) && (value > 0 || !axis.logarithmic);
  };
  std::vector<double> xs;
  std::vector<double> ys;
  std::string legend;
  for (ChartSeries& series : chart.series) {
    std::erase_if(series.points, [&](const ChartPoint& point) {
      return !shows(chart.x, point.x) || !shows(chart.y, point.y);
    });
    for (const ChartPoint& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
    if (!series.name.empty() && !series.points.empty())
      legend += legend_entry(series.name, series.colour);
  }
  if (xs.empty()) return {};
  constexpr int page_width = 976;
  constexpr int margins = 110;
  const bool is_small = in_row > 2;
  const double height = is_small ? 130 : 250;
  if (chart.shaded) xs.push_back(chart.shaded->second);
  const AxisScale x = scale_of(chart.x, xs, 0, 100, is_small ? 4 : 6);
  const AxisScale y = scale_of(chart.y, ys, height, 0, is_small ? 4 : 6);
  std::string marks = axes_svg(chart, x, y);
  for (const ChartSeries& series : chart.series) marks += series_svg(series, x, y);
  return fmt::format(R"(<figure><figcaption>{0}</figcaption>
<svg height="{1}" role="img" aria-label="{0}">
{2}{3}</svg><div class="legend">{4}</div></figure>
)",
                     escape_html(chart.caption), height, marks,
                     labels_svg(chart, x, y, 1.0 * page_width / std::min(in_row, 3) - margins),
                     legend);
}

}  // namespace rackcast
