// The report of a sweep.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/html_reports.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

std::string field_words(const std::string& field) {
  if (field == "throughput.output_tokens_per_s_per_user") return "output tokens a second a user";
  if (field == "throughput.output_tokens_per_s_per_gpu") return "output tokens a second a GPU";
  return field;
}

class SweepReport {
 public:
  explicit SweepReport(const Value& sweep)
      : sweep_(sweep), x_(text_at(sweep, "pareto.x.field")), y_(text_at(sweep, "pareto.y.field")) {
    for (const Value& point : items_at(sweep, "points")) {
      if (text_at(point, "status") == "ok") ran_.push_back(&point);
      if (flag_at(point, "pareto")) front_.push_back(&point);
    }
    std::ranges::stable_sort(front_, {}, [&](const Value* point) { return figure_at(*point, x_); });
  }

  std::string html(const Value& document) {
    const Value& model = field_at(document, "model");
    std::vector<std::string> keys;
    for (const Value& key : items_at(sweep_, "keys")) keys.push_back(key.as_text());
    page_.title(model.is_text() ? "Sweep of " + model.as_text() : "Sweep",
                fmt::format("{} over {}. Simulated, not measured.",
                            counted(figure_at(sweep_, "point_count"), "point"), join(keys, ", ")));
    page_.answer(answer(document.find("slo") != nullptr));
    add_trace_summary(sweep_, page_);
    page_.charts({front_plot()});
    add_front_table(keys);
    const std::vector<NamedRun> sample = front_sample();
    if (!sample.empty()) page_.heading("Along the front");
    page_.charts({latency_plot("ttft_ms", "Time to first token"),
                  latency_plot("tpot_ms", "Time per output token")});
    add_time_bars(sample, page_);
    add_memory_bars(sample, page_);
    add_refusals();
    add_appendix(sample, warnings(), without_private_parts(document), page_);
    return page_.html();
  }

 private:
  static std::string setting_of(const Value& point, const std::string& key) {
    const Value& value = field_at(point, key);
    return value.is_map() || value.is_list() ? std::string(trim(to_json(value, false)))
                                             : text_at(point, key);
  }

  std::string settings(const Value& point, std::string_view separator) const {
    std::vector<std::string> parts;
    for (const Value& key : items_at(sweep_, "keys"))
      parts.push_back(key.as_text() + " " + setting_of(point, key.as_text()));
    return join(parts, separator);
  }

  std::string answer(bool has_slo) const {
    const double sign = flag_at(sweep_, "pareto.y.maximise") ? 1 : -1;
    const Value* best = nullptr;
    for (const Value* point : ran_) {
      const Figure y = figure_at(*point, y_);
      if (y && flag_at(*point, "slo.met") &&
          (best == nullptr || sign * *y > sign * *figure_at(*best, y_)))
        best = point;
    }
    std::string counts = fmt::format(
        "{} of {} run, and {} are on the Pareto front.", amount_text(figure_at(sweep_, "ok_count")),
        counted(figure_at(sweep_, "point_count"), "point"), front_.size());
    if (const Figure rejecting = figure_at(sweep_, "rejecting_count"); rejecting > 0)
      counts += " Requests are rejected in " + counted(rejecting, "point") + ".";
    const bool sampled = figure_at(sweep_, "point_count") > items_at(sweep_, "points").size();
    const std::string scope =
        sampled ? fmt::format(" This report holds {} of them: the front and an even sample.",
                              amount_text(items_at(sweep_, "points").size()))
                : "";
    if (best == nullptr)
      return (ran_.empty() ? ""
              : has_slo    ? "No point here meets the SLO. "
                           : "No point here keeps up with its load. ") +
             counts + scope;
    return fmt::format("The best point {} is {}, with {} {}. {}{}",
                       has_slo ? "that meets the SLO" : "that keeps up", settings(*best, ", "),
                       amount_text(figure_at(*best, y_)), field_words(y_), counts, scope);
  }

  Chart front_plot() const {
    const auto series = [&](const std::string& name, int colour, ChartSeries::Style style,
                            const std::vector<const Value*>& points, bool on_front) {
      ChartSeries one{name, colour, style};
      for (const Value* point : points) {
        const Figure x = figure_at(*point, x_);
        const Figure y = figure_at(*point, y_);
        if (!x || !y || flag_at(*point, "pareto") != on_front) continue;
        const bool met = flag_at(*point, "slo.met");
        one.points.push_back(
            {*x, *y,
             fmt::format("{}\n{} {}\n{} {}\n{}, TTFT p99 {}{}", settings(*point, "\n"),
                         amount_text(x), field_words(x_), amount_text(y), field_words(y_),
                         counted(figure_at(*point, "gpus"), "GPU"),
                         ms_text(figure_at(*point, "ttft_ms.p99")), met ? "" : "\nmisses the SLO"),
             met ? ChartPoint::Mark::plain : ChartPoint::Mark::hollow});
      }
      return one;
    };
    return {
        "The Pareto front: no other point that meets the SLO is better on both axes. Hollow points "
        "miss it, or do not keep up.",
        {field_words(x_)},
        {field_words(y_)},
        {series("other points", chart_grey, ChartSeries::Style::dots, ran_, false),
         series("front", 0, ChartSeries::Style::joined_dots, front_, true)}};
  }

  Chart latency_plot(const std::string& metric, const std::string& caption) const {
    Chart chart{caption, {field_words(x_)}, {"Milliseconds", true}};
    for (const char* percentile : {"p50", "p90", "p99"}) {
      ChartSeries series{percentile, static_cast<int>(chart.series.size())};
      for (const Value* point : front_) {
        const Figure x = figure_at(*point, x_);
        const Figure time = figure_at(*point, metric + "." + percentile);
        if (x && time)
          series.points.push_back(
              {*x, *time,
               fmt::format("{}\n{} {}", settings(*point, "\n"), percentile, ms_text(time))});
      }
      chart.series.push_back(std::move(series));
    }
    return chart;
  }

  void add_front_table(const std::vector<std::string>& keys) {
    if (front_.empty()) return;
    CellRows rows{keys};
    rows.front().insert(rows.front().end(),
                        {"GPUs", field_words(x_), field_words(y_), "TTFT p99", "TPOT p99"});
    for (const Value* point : front_) {
      std::vector<std::string>& row = rows.emplace_back();
      for (const std::string& key : keys) row.push_back(setting_of(*point, key));
      row.insert(row.end(),
                 {amount_text(figure_at(*point, "gpus")), amount_text(figure_at(*point, x_)),
                  amount_text(figure_at(*point, y_)), ms_text(figure_at(*point, "ttft_ms.p99")),
                  ms_text(figure_at(*point, "tpot_ms.p99"))});
    }
    page_.heading("Points on the front");
    page_.table(rows, 0);
  }

  std::vector<NamedRun> front_sample() const {
    constexpr std::size_t most = 8;
    const std::size_t count = std::min(most, front_.size());
    std::vector<NamedRun> sample;
    for (std::size_t i = 0; i < count; ++i) {
      const Value& point = *front_[i * (front_.size() - 1) / std::max<std::size_t>(1, count - 1)];
      sample.push_back({settings(point, ", "), point});
    }
    return sample;
  }

  void add_refusals() {
    constexpr std::size_t most = 20;
    std::map<std::string, std::pair<const Value*, int>> reasons;
    for (const Value& point : items_at(sweep_, "points")) {
      if (text_at(point, "status") != "ok")
        ++reasons.try_emplace(text_at(point, "status"), &point, 0).first->second.second;
    }
    if (reasons.empty()) return;
    CellRows rows{{"First such point", "Points", "Reason"}};
    for (const auto& [reason, points] : reasons) {
      if (rows.size() <= most)
        rows.push_back({settings(*points.first, ", "), amount_text(points.second), reason});
    }
    page_.heading("Points that cannot run");
    page_.table(rows, 0);
    if (reasons.size() > most)
      page_.note(fmt::format("The CSV output has {} more reasons.", reasons.size() - most));
  }

  std::vector<Value> warnings() const {
    std::vector<Value> distinct;
    for (const Value* point : front_) {
      const std::string text = text_at(*point, "warnings");
      if (!text.empty() && std::ranges::count(distinct, text, &Value::as_text) == 0)
        distinct.emplace_back(text);
    }
    return distinct;
  }

  const Value& sweep_;
  std::string x_;
  std::string y_;
  std::vector<const Value*> ran_;
  std::vector<const Value*> front_;
  HtmlPage page_;
};

}  // namespace

std::string sweep_html(const Value& result, const Value& scenario_document) {
  return SweepReport(result).html(scenario_document);
}

}  // namespace rackcast
