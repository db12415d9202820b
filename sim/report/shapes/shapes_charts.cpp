#include "sim/report/shapes/shapes_charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/report/figure_text.hpp"

namespace rackcast {
namespace {

Chart size_chart(const Value& curves, const std::string& side, const std::string& title,
                 const std::string& held) {
  const Value& gemm = curves.at("gemm");
  const std::string layer = text_at(curves, "layer");
  const auto point = [&](double size, double tflops) {
    return ChartPoint{
        size, tflops,
        fmt::format("{} = {}\n{} TFLOPS", title, amount_text(size), amount_text(tflops))};
  };
  ChartSeries line{"predicted", 0, ChartSeries::Style::line};
  for (const Value& one : curves.at(side).items())
    line.points.push_back(point(one.at("size").as_number(), one.at("tflops").as_number()));
  ChartPoint own = point(gemm.at(side).as_number(), gemm.at("tflops").as_number());
  own.mark = ChartPoint::Mark::ringed;
  const double sustained = gemm.at("sustained_tflops").as_number();
  return {fmt::format("Throughput against {}, at M = {} and {}", title,
                      amount_text(figure_at(gemm, "m")), held),
          {title},
          {"TFLOPS"},
          {{"sustained",
            chart_grey,
            ChartSeries::Style::guide,
            {{0, sustained}, {line.points.back().x, sustained}}},
           line,
           {layer.empty() ? "this product" : layer, 1, ChartSeries::Style::dots, {own}}}};
}

}  // namespace

Chart roofline_chart(const std::vector<Value>& steps) {
  Chart chart{"Roofline: left of the bend a layer waits for memory, right of it for arithmetic",
              {"Operations for each byte moved", true},
              {"TFLOPS", true}};
  std::map<std::string, ChartPoint> bends;
  double least = 1e300;
  double most = 0;
  for (const Value& step : steps) {
    ChartSeries series{counted(figure_at(step, "tokens"), "token"),
                       static_cast<int>(chart.series.size()), ChartSeries::Style::dots};
    for (const Value& layer : step.at("layers").items()) {
      const double intensity = layer.at("intensity").as_number();
      const double ridge = layer.at("ridge").as_number();
      least = std::min({least, intensity, ridge});
      most = std::max({most, intensity, ridge});
      bends[text_at(layer, "precision")] = {ridge, layer.at("peak_tflops").as_number()};
      series.points.push_back(
          {.x = intensity,
           .y = layer.at("tflops").as_number(),
           .detail = fmt::format("{}\nM {}, N {}, K {}, {}\n{}-bound, {} of sustained",
                                 text_at(layer, "layer"), text_at(layer, "m"), text_at(layer, "n"),
                                 text_at(layer, "k"), text_at(layer, "precision"),
                                 text_at(layer, "bound"),
                                 percent_text(figure_at(layer, "share_of_sustained"))),
           .label = text_at(layer, "layer")});
    }
    chart.series.push_back(std::move(series));
  }
  constexpr double margin = 1.5;
  for (const auto& [precision, bend] : bends) {
    const ChartPoint start{least / margin, bend.y * least / margin / bend.x};
    chart.series.push_back(
        {"",
         chart_grey,
         ChartSeries::Style::guide,
         {start, bend, {.x = most * margin, .y = bend.y, .label = precision + " peak"}}});
  }
  return chart;
}

std::vector<Chart> size_charts(const Value& curves) {
  if (curves.is_null()) return {};
  return {size_chart(curves, "k", "K", "N = " + amount_text(figure_at(curves, "gemm.n"))),
          size_chart(curves, "n", "N", "K = " + amount_text(figure_at(curves, "gemm.k")))};
}

Chart front_chart(const std::string& caption) {
  return {
      caption, {"Output tokens a second for each user"}, {"Output tokens a second for each GPU"}};
}

ChartSeries front_series(const std::string& name, int colour, const std::vector<Value>& front) {
  ChartSeries series{name, colour};
  for (const Value& point : front) {
    const double user = point.at("output_tokens_per_s_per_user").as_number();
    const double gpu = point.at("output_tokens_per_s_per_gpu").as_number();
    series.points.push_back({user, gpu,
                             fmt::format("{}, {}\n{} tokens/s a user\n{} tokens/s a GPU", name,
                                         counted(figure_at(point, "clients"), "client"),
                                         amount_text(user), amount_text(gpu))});
  }
  return series;
}

}  // namespace rackcast
