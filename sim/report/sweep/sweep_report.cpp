#include "sim/report/sweep/sweep_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {
namespace {

struct PlottedPoint {
  double x = 0;
  double y = 0;
  const Value* fields = nullptr;

  bool on_front() const { return fields->at("pareto").as_bool(); }
  bool is_met() const { return fields->at("slo.met").as_bool(); }
};

std::string sweep_cell(const Value* value) {
  if (value == nullptr) return "-";
  if (!value->is_number()) return value->as_text();
  return std::abs(value->as_number()) >= 1000 ? with_commas(std::round(value->as_number()))
                                              : number_text(value->as_number(), 4);
}

/// `*` is on the front, `.` is behind it, and `x` misses the SLO or does not keep up.
std::string scatter_text(const std::vector<PlottedPoint>& points, const std::string& x_name,
                         const std::string& y_name) {
  constexpr int width = 64;
  constexpr int height = 16;
  const double right = std::ranges::max(points, {}, &PlottedPoint::x).x;
  const double top = std::ranges::max(points, {}, &PlottedPoint::y).y;
  const auto cell = [](double value, double most, int cells) {
    return most > 0 ? std::lround(value / most * (cells - 1)) : 0;
  };
  std::vector<std::string> grid(height, std::string(width, ' '));
  for (const PlottedPoint& point : points) {
    char& mark = grid[height - 1 - cell(point.y, top, height)][cell(point.x, right, width)];
    if (mark != '*' && (point.is_met() || mark == ' '))
      mark = point.on_front() ? '*' : point.is_met() ? '.' : 'x';
  }
  const auto label = [](const Value& number) { return sweep_cell(&number); };
  std::string text = fmt::format("  {} (* on the front, . behind it, x missed)\n", y_name);
  for (int row = 0; row < height; ++row) {
    const std::string tick = row % 5 == 0 ? label(top * (height - 1 - row) / (height - 1)) : "";
    text +=
        fmt::format("{:>10} |{}\n", tick, grid[row].substr(0, grid[row].find_last_not_of(' ') + 1));
  }
  text += fmt::format("{:>11}+{}\n{:>12}0{:>{}}\n", "", std::string(width, '-'), "", label(right),
                      width - 1);
  return text + fmt::format("{:>{}}\n", x_name, width + 12);
}

std::string front_text(const Value& result, std::vector<PlottedPoint> front) {
  constexpr std::size_t most_rows = 40;
  std::ranges::stable_sort(front, {}, &PlottedPoint::x);
  std::vector<std::string> columns;
  for (const Value& key : result.at("keys").items()) columns.push_back(key.as_text());
  const Value& axes = result.at("pareto");
  for (const std::string& field :
       {std::string("gpus"), axes.at("x").at("field").as_text(), axes.at("y").at("field").as_text(),
        std::string("ttft_ms.p99"), std::string("tpot_ms.p99")}) {
    if (std::ranges::count(columns, field) == 0) columns.push_back(field);
  }
  std::vector<std::vector<std::string>> rows(1);
  for (const std::string& column : columns)
    rows.front().push_back(replace_all(column, "throughput.output_", ""));
  const std::size_t shown = std::min(front.size(), most_rows);
  for (std::size_t row = 0; row < shown; ++row) {
    const Value& fields = *front[shown > 1 ? row * (front.size() - 1) / (shown - 1) : 0].fields;
    rows.emplace_back();
    for (const std::string& column : columns)
      rows.back().push_back(sweep_cell(fields.find(column)));
  }
  return fmt::format("\nPareto front{}\n{}", shown < front.size() ? " (an even sample)" : "",
                     text_table(rows));
}

std::string refusals_text(const Value& result) {
  constexpr std::size_t most_reasons = 5;
  std::vector<std::string> reasons;
  std::string text;
  for (const Value& point : result.at("points").items()) {
    const std::string status = point.at("status").as_text();
    if (status == "ok" || std::ranges::count(reasons, status) > 0) continue;
    if (reasons.size() == most_reasons) return text + "  ... and other reasons\n";
    reasons.push_back(status);
    std::vector<std::string> keys;
    for (const Value& key : result.at("keys").items())
      keys.push_back(key.as_text() + "=" + sweep_cell(point.find(key.as_text())));
    text += "  " + printable(join(keys, " ") + ": " + status) + "\n";
  }
  return text;
}

}  // namespace

std::string sweep_text(const Value& result) {
  const std::string x_name = result.at("pareto").at("x").at("field").as_text();
  const std::string y_name = result.at("pareto").at("y").at("field").as_text();
  std::vector<PlottedPoint> points;
  std::vector<PlottedPoint> front;
  for (const Value& fields : result.at("points").items()) {
    const Value* x = fields.find(x_name);
    const Value* y = fields.find(y_name);
    if (x == nullptr || y == nullptr) continue;
    points.push_back({x->as_number(), y->as_number(), &fields});
    if (points.back().on_front()) front.push_back(points.back());
  }
  const double all = result.at("point_count").as_number();
  const double ok = result.at("ok_count").as_number();
  const double met = result.at("met_count").as_number();
  const double rejecting = result.at("rejecting_count").as_number();
  std::string text = fmt::format(
      "{} points: {} simulated, {} infeasible; {} met and {} missed{}. `--format csv` lists them "
      "all.\n",
      with_commas(all), with_commas(ok), with_commas(all - ok), with_commas(met),
      with_commas(ok - met),
      rejecting > 0 ? fmt::format(", and requests are rejected in {}", with_commas(rejecting))
                    : "");
  for (const Value& line : result.at("trace_summary").items())
    text += printable(line.as_text()) + "\n";
  if (!front.empty()) {
    text += front_text(result, front);
  } else if (ok > 0 && met == 0) {
    text +=
        "\nThe Pareto front is empty: no point keeps up with its load within the SLO. "
        "`slo.reasons` says why.\n";
  }
  if (!points.empty()) text += "\n" + scatter_text(points, x_name, y_name);
  if (ok < all) text += "\nInfeasible\n" + refusals_text(result);
  return text;
}

}  // namespace rackcast
