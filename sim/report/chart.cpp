#include "sim/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"

namespace rackcast {
namespace {

/// Maps values to pixels between round ends.
class AxisScale {
 public:
  AxisScale(const ChartAxis& axis, double low, double high, double from, double to)
      : logarithmic_(axis.logarithmic), from_(from), to_(to) {
    if (logarithmic_) {
      lay_log_ticks(low, high);
    } else {
      lay_even_ticks(std::min(low, 0.0), high > std::min(low, 0.0) ? high : high + 1);
    }
  }

  const std::vector<double>& ticks() const { return ticks_; }
  double operator()(double value) const {
    return from_ + (to_ - from_) * (warp(value) - warp(ticks_.front())) /
                       (warp(ticks_.back()) - warp(ticks_.front()));
  }

 private:
  double warp(double value) const { return logarithmic_ ? std::log(value) : value; }

  void lay_even_ticks(double low, double high) {
    constexpr double most_steps = 6;
    const double decade = std::pow(10, std::floor(std::log10((high - low) / most_steps)));
    double step = decade;
    for (const double factor : {2, 5, 10}) {
      if ((high - low) / step > most_steps) step = decade * factor;
    }
    const auto last = static_cast<int>(std::ceil(high / step));
    for (auto index = static_cast<int>(std::floor(low / step)); index <= last; ++index)
      ticks_.push_back(index * step);
  }

  void lay_log_ticks(double low, double high) {
    const bool sparse = high / low > 200;
    for (auto power = static_cast<int>(std::floor(std::log10(low)));
         ticks_.size() < 2 || ticks_.back() < high; ++power) {
      for (const double factor : {1, 2, 5}) {
        const double tick = factor * std::pow(10, power);
        if ((sparse && factor > 1) || (ticks_.size() > 1 && ticks_.back() >= high)) break;
        if (tick <= low) ticks_.clear();
        ticks_.push_back(tick);
      }
    }
  }

  bool logarithmic_;
  double from_;
  double to_;
  std::vector<double> ticks_;
};

std::string colour_class(int colour) {
  return colour == chart_grey ? "grey" : fmt::format("c{}", colour % chart_colours);
}

std::string tick_text(double value) {
  return std::abs(value) >= 1e6 ? number_text(value / 1e6, 4) + "M" : amount_text(value);
}

class Plot {
 public:
  Plot(const Chart& chart, const std::vector<ChartPoint>& points, double width)
      : chart_(chart),
        width_(width),
        x_(chart.x, std::ranges::min(points, {}, &ChartPoint::x).x,
           std::ranges::max(points, {}, &ChartPoint::x).x, left, width - right),
        y_(chart.y, std::ranges::min(points, {}, &ChartPoint::y).y,
           std::ranges::max(points, {}, &ChartPoint::y).y, height - bottom, top) {}

  std::string svg() const {
    std::string marks;
    for (const ChartSeries& series : chart_.series) marks += series_svg(series);
    return fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">\n{}{}{}</svg>",
                       width_, height, escape_html(chart_.caption), axes(), marks, labels());
  }

 private:
  static constexpr double height = 320;
  static constexpr double left = 68;
  static constexpr double right = 22;
  static constexpr double top = 14;
  static constexpr double bottom = 44;

  std::string axes() const {
    std::string text;
    for (const double tick : x_.ticks()) {
      text += fmt::format(
          R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
          x_(tick), top, height - bottom, height - bottom + 16, tick_text(tick));
    }
    for (const double tick : y_.ticks()) {
      text += fmt::format(
          R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
          y_(tick), left, width_ - right, left - 6, tick_text(tick));
    }
    text += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)",
                        (left + width_ - right) / 2, height - 8, escape_html(chart_.x.title));
    return text + fmt::format(
                      "<text transform=\"translate(12 {}) rotate(-90)\" "
                      "text-anchor=\"middle\">{}</text>\n",
                      (top + height - bottom) / 2, escape_html(chart_.y.title));
  }

  std::string series_svg(const ChartSeries& series) const {
    using Style = ChartSeries::Style;
    using Mark = ChartPoint::Mark;
    std::string line;
    std::string dots;
    for (const ChartPoint& point : series.points) {
      line += fmt::format("{:.1f},{:.1f} ", x_(point.x), y_(point.y));
      if (series.style == Style::guide) continue;
      const char* look = point.mark == Mark::ringed    ? "ringed"
                         : point.mark == Mark::hollow  ? "hollow"
                         : series.style == Style::line ? "unseen"
                                                       : "";
      const double radius = point.mark == Mark::ringed    ? 6
                            : series.colour == chart_grey ? 2.5
                                                          : 3.5;
      dots += fmt::format(
          "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" class=\"{}\" data-tip=\"{}\"/>\n",
          x_(point.x), y_(point.y), radius, look, escape_html(point.detail));
    }
    if (series.style == Style::dots) line.clear();
    return fmt::format("<g class=\"{}\"><polyline class=\"{}\" points=\"{}\"/>\n{}</g>\n",
                       colour_class(series.colour), series.style == Style::guide ? "guide" : "",
                       line, dots);
  }

  /// Earlier labels win where two would overlap.
  std::string labels() const {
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
    for (const ChartSeries& series : chart_.series) {
      for (const ChartPoint& point : series.points) {
        if (point.label.empty()) continue;
        const double length = letter_width * static_cast<double>(point.label.size());
        const bool flipped = x_(point.x) + gap + length > width_;
        const double anchor = x_(point.x) + (flipped ? -gap : gap);
        const Box box{flipped ? anchor - length : anchor, flipped ? anchor : anchor + length,
                      y_(point.y)};
        if (std::ranges::any_of(taken, [&](const Box& other) {
              return box.left < other.right && other.left < box.right &&
                     std::abs(box.y - other.y) < line_height;
            }))
          continue;
        taken.push_back(box);
        text += fmt::format(
            "<text class=\"label\" x=\"{:.1f}\" y=\"{:.1f}\" dy=\"4\" "
            "text-anchor=\"{}\">{}</text>\n",
            anchor, box.y, flipped ? "end" : "start", escape_html(point.label));
      }
    }
    return text;
  }

  const Chart& chart_;
  double width_;
  AxisScale x_;
  AxisScale y_;
};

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
  std::vector<ChartPoint> points;
  std::string legend;
  for (ChartSeries& series : chart.series) {
    std::erase_if(series.points, [&](const ChartPoint& point) {
      return !shows(chart.x, point.x) || !shows(chart.y, point.y);
    });
    for (const ChartPoint& point : series.points) points.push_back({point.x, point.y});
    if (!series.name.empty() && !series.points.empty())
      legend += legend_entry(series.name, series.colour);
  }
  if (points.empty()) return {};
  constexpr double page_width = 952;
  constexpr double column_width = 464;
  return fmt::format(
      "<figure><figcaption>{}</figcaption>\n{}<div class=\"legend\">{}</div></figure>\n",
      escape_html(chart.caption), Plot(chart, points, half_width ? column_width : page_width).svg(),
      legend);
}

}  // namespace rackcast
