#include "sim/report/run/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/show/cluster_report.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

Chart distribution_chart(const char* caption, Metric metric, const Tally& tally, const Slo& slo) {
  const Histogram& sample = tally.latency(metric);
  Chart chart{caption, {"Milliseconds"}, {"Requests at or under it, %"}};
  if (sample.count() == 0) return chart;
  ChartSeries curve{"simulated", 0, ChartSeries::Style::line};
  for (int percent = 0; percent <= 100; ++percent) {
    const Duration time = seconds(sample.quantile(percent / 100.0));
    curve.points.push_back(
        {in_ms(time), 1.0 * percent, fmt::format("{}% within {}", percent, to_text(time))});
  }
  chart.series.push_back(std::move(curve));
  for (const Limit& limit : slo.limits) {
    if (limit.metric != metric || limit.is_of_a_class()) continue;
    chart.series.push_back({fmt::format("limit on {}: {}", to_text(limit), to_text(limit.limit)),
                            1,
                            ChartSeries::Style::guide,
                            {{in_ms(limit.limit), 0}, {in_ms(limit.limit), 100}}});
  }
  return chart;
}

}  // namespace

Breakdown breakdown_of(const std::string& name, const RunResult& result) {
  return {name, result.gpu_time(), result.plan.tightest_pool().memory, result.standing,
          result.standing_shares};
}

std::string limit_words(const Limit& limit) {
  return fmt::format("{}{} ({})", words_for(limit.metric),
                     limit.is_of_a_class() ? " of " + limit.scope->owner : "",
                     limit.percentile ? "p" + number_text(*limit.percentile) : "mean");
}

std::string observed_text(const std::optional<Duration>& time) {
  return !time ? "-" : std::isfinite(time->value) ? to_text(*time) : "unbounded";
}

void add_class_table(const RunResult& result, Page& page) {
  CellRows rows{{"Class", "", "predicted", "limit", ""}};
  const std::vector<std::string>& names = result.outcome.metrics.class_names;
  for (std::size_t index = 0; index < names.size(); ++index) {
    for (const LimitCheck& check : result.class_checks(index)) {
      const Limit& limit = check.limit;
      const char* missed = limit.is_of_a_class() ? "MISSED" : "OVER (the limit is on all classes)";
      rows.push_back({names[index], limit_words({limit.metric, limit.percentile}),
                      observed_text(check.observed), to_text(limit.limit),
                      check.met() ? "met" : missed});
    }
  }
  page.table(rows);
}

void add_latency_section(const Slo& slo, const RunResult& result, Page& page) {
  const Metrics& metrics = result.outcome.metrics;
  page.charts({distribution_chart("Time to first token", Metric::ttft, metrics.measured, slo),
               distribution_chart("Time per output token", Metric::tpot, metrics.measured, slo)});
  CellRows rows{{"", "mean", "p50", "p90", "p99", "max", "80% band of the mean", "of p99"}};
  const auto range = [](Duration time, const Band* band) {
    return band != nullptr ? to_text(time * band->low) + " to " + to_text(time * band->high) : "";
  };
  const auto add = [&](const std::string& name, const std::optional<Spread>& spread,
                       const Band* band = nullptr, const Band* tail = nullptr) {
    if (!spread) return;
    rows.push_back({name, to_text(spread->mean), to_text(spread->p50), to_text(spread->p90),
                    to_text(spread->p99), to_text(spread->max), range(spread->mean, band),
                    range(spread->p99, tail)});
  };
  add("TTFT", result.latency(Metric::ttft), &result.bands.ttft, &result.bands.ttft_tail);
  add("TPOT", result.latency(Metric::tpot), &result.bands.tpot, &result.bands.tpot_tail);
  add("ITL", result.latency(Metric::itl));
  add("End to end", result.latency(Metric::e2e));
  for (std::size_t index = 0; index < metrics.class_names.size(); ++index) {
    const Tally::ClassTally& one = metrics.measured.classes[index];
    add("TTFT, " + metrics.class_names[index], spread_of(one.latency(Metric::ttft)));
    add("TPOT, " + metrics.class_names[index], spread_of(one.latency(Metric::tpot)));
  }
  if (rows.size() == 1) return page.paragraph("No request completed.");
  page.table(rows);
  page.detail().note(
      "TTFT is the time to first token, TPOT the time per output token, and ITL the gap between "
      "tokens. p99 is the time that 99 requests in 100 stay within.");
}

void add_time_bars(const std::vector<Breakdown>& runs, Page& page) {
  constexpr double least_share = 0.005;
  std::vector<std::string> legend;
  std::vector<PageBar> bars(runs.size());
  for (std::size_t index = 0; index < part_count; ++index) {
    const auto part = static_cast<Part>(index);
    const auto share = [&](const Breakdown& run) {
      return run.time.total() > Duration() ? run.time[part] / run.time.total() : 0;
    };
    if (std::ranges::all_of(runs, [&](const Breakdown& run) { return share(run) < least_share; }))
      continue;
    legend.push_back(spaced(name_of(part)));
    for (std::size_t run = 0; run < runs.size(); ++run) bars[run].parts.push_back(share(runs[run]));
  }
  if (legend.empty()) return;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const auto largest = std::ranges::max_element(bars[run].parts);
    bars[run].label = runs[run].name;
    bars[run].text = legend[largest - bars[run].parts.begin()] + " " + percent_text(*largest);
  }
  page.detail().subheading("Where the GPUs' working time goes");
  page.bars(legend, bars);
}

void add_memory_bars(const std::vector<Breakdown>& runs, Page& page) {
  if (runs.empty()) return;
  std::vector<PageBar> bars;
  CellRows rows{{"", "weights", "activations and runtime", "KV cache", "all memory", "KV tokens",
                 "KV a token"}};
  for (const Breakdown& run : runs) {
    const Memory& memory = run.memory;
    const Bytes working = memory.activations + memory.runtime;
    const Bytes unused = memory.total - memory.weights - memory.kv - working;
    bars.push_back({run.name,
                    {memory.weights.value, memory.kv.value, working.value, unused.value},
                    to_text(memory.total)});
    rows.push_back({run.name, to_text(memory.weights), to_text(working), to_text(memory.kv),
                    to_text(memory.total), amount_text(memory.kv_capacity_tokens),
                    to_text(memory.kv_per_token)});
  }
  page.subheading("Memory on the fullest GPU");
  page.bars({"weights", "KV cache", "activations and runtime", "left free"}, bars);
  page.table(rows);
}

void add_topology(const Cluster& cluster, Page& page) {
  const ClusterSpec& spec = cluster.spec();
  page.detail().subheading("Topology");
  page.drawing(
      cluster_overview_svg(cluster),
      fmt::format(
          "{} of {} each. {} GPUs share a scale-up domain at {} a GPU; a node has {} of {} Gb/s.",
          counted(cluster.nodes(), "node"), counted(spec.gpus_per_node, "GPU"),
          spec.gpus_per_domain, to_text(spec.scale_up.bandwidth),
          counted(spec.nics_per_node, "NIC"), amount_text(spec.nic_bandwidth.value * 8 / 1e9)));
}

void add_appendix(const std::vector<Breakdown>& runs, const Warnings& warnings,
                  const Value& scenario_document, Page& page) {
  Page& appendix = page.detail();
  appendix.chapter("Appendix: method and inputs");
  const Value* seed = scenario_document.find("seed");
  appendix.paragraph(fmt::format(
      "Every latency and rate here is simulated; none was measured on this deployment. rackcast {} "
      "made the report with seed {}, and gives the same figures again from the inputs below.",
      rackcast_version(), seed != nullptr ? seed->as_text() : "1"));
  CellRows rows{{"Share of kernel and network time", "Overall", "Calibrated", "Rescaled",
                 "Extrapolated", "Datasheet"}};
  for (const Breakdown& run : runs) {
    rows.push_back({run.name, std::string(name_of(run.standing))});
    for (const double share : run.standing_shares) rows.back().push_back(percent_text(share));
  }
  appendix.table(rows);
  if (!runs.empty()) {
    appendix.note(
        "Calibrated: inside the range of measurements on this hardware. Rescaled: measured on "
        "similar hardware and scaled. Extrapolated: measured hardware, outside the measured range. "
        "Datasheet: a physical model alone, the least certain.");
  }
  if (!warnings.empty()) appendix.subheading("Warnings");
  appendix.bullets(warnings.texts());
  appendix.subheading("Scenario");
  appendix.listing(to_yaml(scenario_document));
}

void add_cache_section(const CacheFigures& cache, const Workload& workload, Page& page) {
  CellRows rows{{"", "of prompt tokens", "size", "room, tokens", "read", "written", "busy"}};
  std::vector<std::string> notes;
  double computed = 1;
  for (const TierFigures& tier : cache.tiers) {
    const bool moves = tier.busy_share.has_value();
    rows.push_back({tier.name, percent_text(tier.hit_share), to_text(tier.size),
                    amount_text(tier.room_tokens), moves ? to_text(tier.read) : "",
                    moves ? to_text(tier.written) : "",
                    moves ? percent_text(*tier.busy_share) : ""});
    computed -= tier.hit_share;
    if (tier.unwritten_share > 0) {
      notes.push_back(fmt::format("{} is too slow for {} of its writes, which are given up.",
                                  tier.name, percent_text(tier.unwritten_share)));
    }
  }
  rows.push_back({"computed", percent_text(computed), "", "", "", "", ""});
  if (cache.tiers.size() == 1) {
    for (auto& row : rows) row.resize(4);
  }
  page.table(rows);
  page.bullets(notes);
  if (cache.sessions) page.paragraph(to_text(*cache.sessions, workload));
}

}  // namespace rackcast
