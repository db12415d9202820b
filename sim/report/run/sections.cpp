#include "sim/report/run/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/show/cluster_report.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, metric_count> metric_words{
    "time to first token", "gap between tokens", "time per output token", "time for a whole reply"};

std::string words_of(Metric metric) {
  return std::string(metric_words.at(static_cast<std::size_t>(metric)));
}

std::string capitalised(std::string text) {
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

Chart distribution_chart(Metric metric, const Histogram& sample, const Slo& slo) {
  Chart chart{capitalised(words_of(metric)), {"Milliseconds"}, {"Requests at or under it, %"}};
  if (sample.count() == 0) return chart;
  ChartSeries curve{"simulated", 0, ChartSeries::Style::line};
  for (int percent = 0; percent <= 100; ++percent) {
    const Duration time = seconds(sample.quantile(percent / 100.0));
    curve.points.push_back(
        {in_ms(time), 1.0 * percent, fmt::format("{}% within {}", percent, to_text(time))});
  }
  chart.series.push_back(std::move(curve));
  for (const Limit& limit : slo.limits) {
    if (limit.metric != metric) continue;
    chart.series.push_back({fmt::format("limit on {}: {}", to_text(limit), to_text(limit.limit)),
                            1,
                            ChartSeries::Style::guide,
                            {{in_ms(limit.limit), 0}, {in_ms(limit.limit), 100}}});
  }
  return chart;
}

}  // namespace

std::string limit_words(std::string_view name) {
  for (std::size_t metric = 0; metric < metric_count; ++metric) {
    const std::string prefix = std::string(name_of(static_cast<Metric>(metric))) + " ";
    if (name.starts_with(prefix))
      return fmt::format("{} ({})", metric_words.at(metric), name.substr(prefix.size()));
  }
  return std::string(name);
}

void add_latency_section(const ScenarioSpec& scenario, const RunResult& result, HtmlPage& page) {
  const Metrics& metrics = result.outcome.metrics;
  page.charts(
      {distribution_chart(Metric::ttft, metrics.measured.latency(Metric::ttft), scenario.slo),
       distribution_chart(Metric::tpot, metrics.measured.latency(Metric::tpot), scenario.slo)});
  CellRows rows{{"", "Mean", "80% band of the mean", "p50", "p90", "p99", "Longest"}};
  const auto add = [&](const std::string& name, const std::optional<Spread>& spread,
                       const Band* band) {
    if (!spread) return;
    rows.push_back(
        {capitalised(name), to_text(spread->mean),
         band != nullptr
             ? to_text(spread->mean * band->low) + " to " + to_text(spread->mean * band->high)
             : "",
         to_text(spread->p50), to_text(spread->p90), to_text(spread->p99), to_text(spread->max)});
  };
  add(words_of(Metric::ttft) + " (TTFT)", result.latency(Metric::ttft), &result.bands.ttft);
  add(words_of(Metric::tpot) + " (TPOT)", result.latency(Metric::tpot), &result.bands.tpot);
  add(words_of(Metric::itl) + " (ITL)", result.latency(Metric::itl), nullptr);
  add(words_of(Metric::e2e), result.latency(Metric::e2e), nullptr);
  for (std::size_t index = 0; index < metrics.class_names.size(); ++index) {
    const std::string& name = metrics.class_names[index];
    const Tally::ClassLatency& one = metrics.measured.classes[index];
    add("TTFT, " + name, spread_of(one.ttft), nullptr);
    add("TPOT, " + name, spread_of(one.tpot), nullptr);
  }
  if (rows.size() == 1) {
    page.paragraph("No request completed.");
    return;
  }
  page.table(rows, 0);
  page.note(
      "p99 is the time that 99 requests in 100 stay within. Tail percentiles rest on less evidence "
      "than means.");
}

void add_time_bars(const std::vector<NamedRun>& runs, HtmlPage& page) {
  constexpr double least_share = 0.005;
  std::vector<std::string> legend;
  std::vector<PageBar> bars(runs.size());
  for (std::size_t index = 0; index < part_count; ++index) {
    const std::string part(name_of(static_cast<Part>(index)));
    const auto share = [&](const NamedRun& run) {
      return figure_at(run.fields, "time_share." + part).value_or(0);
    };
    if (std::ranges::all_of(runs, [&](const NamedRun& run) { return share(run) < least_share; }))
      continue;
    legend.push_back(spaced(part));
    for (std::size_t run = 0; run < runs.size(); ++run) bars[run].parts.push_back(share(runs[run]));
  }
  if (legend.empty()) return;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const auto largest = std::ranges::max_element(bars[run].parts);
    bars[run].label = runs[run].name;
    bars[run].text = legend[largest - bars[run].parts.begin()] + " " + percent_text(*largest);
  }
  page.subheading("Where the GPUs' working time goes");
  page.bars(legend, bars);
}

void add_memory_bars(const std::vector<NamedRun>& runs, HtmlPage& page) {
  std::vector<PageBar> bars;
  CellRows rows{
      {"", "Weights", "KV cache", "Activations and runtime", "All memory", "KV cache holds"}};
  for (const auto& [name, fields] : runs) {
    const auto size = [&run = fields](const std::string& part) {
      return Bytes(figure_at(run, "memory." + part + "_bytes_per_gpu").value_or(0));
    };
    const Bytes working = size("activation") + size("runtime");
    const Bytes unused = size("total") - size("weight") - size("kv") - working;
    bars.push_back({name,
                    {size("weight").value, size("kv").value, working.value, unused.value},
                    to_text(size("total"))});
    rows.push_back({name, to_text(size("weight")), to_text(size("kv")), to_text(working),
                    to_text(size("total")),
                    counted(figure_at(fields, "memory.kv_capacity_tokens"), "token")});
  }
  if (runs.empty()) return;
  page.subheading("Memory on the fullest GPU");
  page.bars({"weights", "KV cache", "activations and runtime", "left free"}, bars);
  page.table(rows, 0);
}

void add_topology(const Cluster& cluster, HtmlPage& page) {
  const ClusterSpec& spec = cluster.spec();
  page.subheading("Topology");
  page.drawing(
      cluster_svg(cluster),
      fmt::format(
          "{} of {} each. {} GPUs share a scale-up domain at {} a GPU; a node has {} of {} Gb/s.",
          counted(cluster.nodes(), "node"), counted(spec.gpus_per_node, "GPU"),
          spec.gpus_per_domain, to_text(spec.scale_up.bandwidth),
          counted(spec.nics_per_node, "NIC"), amount_text(spec.nic_bandwidth.value * 8 / 1e9)));
}

void add_appendix(const std::vector<NamedRun>& runs, const std::vector<Value>& warnings,
                  const Value& scenario_document, HtmlPage& page) {
  page.chapter("Appendix: method and inputs");
  const Value* seed = scenario_document.find("seed");
  page.paragraph(
      fmt::format("Every latency and rate here is simulated; none was measured on this deployment. "
                  "rackcast {} made the report "
                  "with seed {}, and gives the same figures again from the inputs below.",
                  rackcast_version(), seed != nullptr ? seed->as_text() : "1"));
  if (!runs.empty()) {
    CellRows rows{{"Share of kernel and network time", "Overall", "Calibrated", "Rescaled",
                   "Extrapolated", "Datasheet"}};
    for (const auto& [name, fields] : runs) {
      rows.push_back({name, text_at(fields, "standing")});
      for (const Standing standing : {Standing::calibrated, Standing::rescaled,
                                      Standing::extrapolated, Standing::datasheet}) {
        const Figure share = figure_at(fields, "standing_share." + std::string(name_of(standing)));
        rows.back().push_back(share ? percent_text(share) : "-");
      }
    }
    page.table(rows, 0);
    page.note(
        "Calibrated: inside the range of measurements on this hardware. Rescaled: measured on "
        "similar hardware and scaled. "
        "Extrapolated: measured hardware, outside the measured range. Datasheet: a physical model "
        "alone, the least certain.");
  }
  std::vector<std::string> texts;
  texts.reserve(warnings.size());
  for (const Value& warning : warnings) texts.push_back(warning.as_text());
  if (!texts.empty()) page.subheading("Warnings");
  page.bullets(texts);
  page.subheading("Scenario");
  page.listing(to_yaml(scenario_document));
}

}  // namespace rackcast
