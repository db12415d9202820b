// Line and scatter charts as inline SVG, or as characters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rackcast {

inline constexpr int chart_colours = 10;
inline constexpr int chart_grey = -1;

struct ChartPoint {
  enum class Mark : std::uint8_t { plain, hollow, ringed };
  double x = 0;
  double y = 0;
  std::string detail;  ///< Shown under the pointer.
  Mark mark = Mark::plain;
  std::string label;  ///< Written beside the point, where there is room.
};

struct ChartSeries {
  /// A `band` is the area that its points enclose.
  enum class Style : std::uint8_t { joined_dots, dots, line, guide, band };
  std::string name;  ///< For the legend; may be empty.
  int colour = 0;
  Style style = Style::joined_dots;
  std::vector<ChartPoint> points;
};

struct ChartAxis {
  std::string title;
  bool logarithmic = false;  ///< Else it includes 0.
};

struct Chart {
  std::string caption;
  ChartAxis x;
  ChartAxis y;
  std::vector<ChartSeries> series;
  std::optional<std::pair<double, double>> shaded;  ///< A stretch of `x`.
};

/// A figure with its legend. Points that an axis cannot show are left out; with none, it is empty.
/// It stretches to any width, and its text keeps its size. `in_row` charts share the page's width.
std::string chart_html(Chart chart, int in_row);
/// For a terminal, from 0 on even axes. `*` is a point of a joined series, `.` a point that stands
/// alone, and `x` a hollow one.
std::string chart_text(const Chart& chart);
/// For a terminal: a line of bars for each chart's last series that is no guide, from 0 to its
/// highest, over the first chart's `x`.
std::string strip_text(const std::vector<Chart>& charts);
std::string legend_entry(const std::string& name, int colour);

}  // namespace rackcast
