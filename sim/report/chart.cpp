#include "sim/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"

namespace rackcast {
namespace {

std::vector<double> even_ticks(double low, double high) {
  constexpr double most_steps = 6;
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

/// Maps values to pixels between round ends.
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

AxisScale scale_of(const ChartAxis& axis, const std::vector<double>& values, double from,
                   double to) {
  const auto [low, high] = std::ranges::minmax(values);
  return {axis.logarithmic, axis.logarithmic ? log_ticks(low, high) : even_ticks(low, high), from,
          to};
}

std::string colour_class(int colour) {
  return colour == chart_grey ? "grey" : fmt::format("c{}", colour % chart_colours);
}

std::string tick_text(double value) {
  return std::abs(value) >= 1e6 ? number_text(value / 1e6, 4) + "M" : amount_text(value);
}

constexpr double chart_height = 320;

std::string axes_svg(const Chart& chart, const AxisScale& x, const AxisScale& y) {
  std::string text;
  for (const double tick : x.ticks) {
    text += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
        x(tick), y.to, y.from, y.from + 16, tick_text(tick));
  }
  for (const double tick : y.ticks) {
    text += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
        y(tick), x.from, x.to, x.from - 6, tick_text(tick));
  }
  text += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (x.from + x.to) / 2,
                      chart_height - 8, escape_html(chart.x.title));
  text += fmt::format(
      R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
      (y.from + y.to) / 2, escape_html(chart.y.title));
  return text + "\n";
}

std::string series_svg(const ChartSeries& series, const AxisScale& x, const AxisScale& y) {
  using Style = ChartSeries::Style;
  using Mark = ChartPoint::Mark;
  std::string line;
  std::string dots;
  for (const ChartPoint& point : series.points) {
    line += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
    if (series.style == Style::guide) continue;
    const char* look = point.mark == Mark::ringed    ? "ringed"
                       : point.mark == Mark::hollow  ? "hollow"
                       : series.style == Style::line ? "unseen"
                                                     : "";
    const double radius = point.mark == Mark::ringed ? 6 : series.colour == chart_grey ? 2.5 : 3.5;
    dots +=
        fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" class=\"{}\" data-tip=\"{}\"/>\n",
                    x(point.x), y(point.y), radius, look, escape_html(point.detail));
  }
  if (series.style == Style::dots) line.clear();
  return fmt::format("<g class=\"{}\"><polyline class=\"{}\" points=\"{}\"/>\n{}</g>\n",
                     colour_class(series.colour), series.style == Style::guide ? "guide" : "", line,
                     dots);
}

/// Earlier labels win where two would overlap.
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
      const bool flipped = x(point.x) + gap + length > width;
      const double anchor = x(point.x) + (flipped ? -gap : gap);
      const Box box{flipped ? anchor - length : anchor, flipped ? anchor : anchor + length,
                    y(point.y)};
      const auto overlaps = [&](const Box& other) {
        return box.left < other.right && other.left < box.right &&
               std::abs(box.y - other.y) < line_height;
      };
      if (std::ranges::any_of(taken, overlaps)) continue;
      taken.push_back(box);
      text += fmt::format(
          "<text class=\"label\" x=\"{:.1f}\" y=\"{:.1f}\" dy=\"4\" text-anchor=\"{}\">{}</text>\n",
          anchor, box.y, flipped ? "end" : "start", escape_html(point.label));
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

std::string chart_html(Chart chart, bool half_width) {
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
  const double width = half_width ? 464 : 952;
  // The margins hold the ticks and the titles.
  const AxisScale x = scale_of(chart.x, xs, 68, width - 22);
  const AxisScale y = scale_of(chart.y, ys, chart_height - 44, 14);
  std::string marks = axes_svg(chart, x, y);
  for (const ChartSeries& series : chart.series) marks += series_svg(series, x, y);
  return fmt::format(R"(<figure><figcaption>{0}</figcaption>
<svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">
{3}{4}</svg><div class="legend">{5}</div></figure>
)",
                     escape_html(chart.caption), width, chart_height, marks,
                     labels_svg(chart, x, y, width), legend);
}

}  // namespace rackcast
