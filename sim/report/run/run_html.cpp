// The report of one run.
#include <fmt/core.h>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/html_reports.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

std::string run_answer(const RunResult& result, const Value& run) {
  std::string text = fmt::format("{} It serves {} requests a second on {}", headline(result),
                                 amount_text(figure_at(run, "throughput.requests_per_s")),
                                 counted(figure_at(run, "gpus"), "GPU"));
  if (!items_at(run, "slo.limits").empty())
    text += fmt::format(", and {} of this run's requests are within every limit",
                        percent_text(figure_at(run, "slo.attainment")));
  return text + ".";
}

void add_limit_table(const Value& run, HtmlPage& page) {
  CellRows rows{{"Service level", "Limit", "Simulated", "Verdict"}};
  for (const Value& limit : items_at(run, "slo.limits")) {
    const Figure observed = figure_at(limit, "observed_ms");
    rows.push_back({limit_words(text_at(limit, "name")), ms_text(figure_at(limit, "limit_ms")),
                    observed                ? ms_text(observed)
                    : flag_at(limit, "met") ? "-"
                                            : "unbounded",
                    flag_at(limit, "met") ? "met" : "MISSED"});
  }
  if (rows.size() > 1) page.table(rows, 0);
}

void add_pool_sections(const Value& run, HtmlPage& page) {
  CellRows rows{
      {"Pool", "Layout", "GPUs", "Engine", "Mean decode batch", "Busy", "KV used at the peak"}};
  std::vector<NamedRun> pools;
  for (const Value& pool : items_at(run, "pools")) {
    const std::string phase = text_at(pool, "phase");
    pools.push_back({phase == "both" ? text_at(pool, "gpu") : phase, pool});
    rows.push_back({pools.back().name, text_at(pool, "layout"),
                    amount_text(figure_at(pool, "gpus")), text_at(pool, "engine"),
                    amount_text(figure_at(pool, "mean_decode_batch")),
                    percent_text(figure_at(pool, "busy_share")),
                    percent_text(figure_at(pool, "peak_kv_share"))});
  }
  page.table(rows, 0);
  add_time_bars(pools, page);
  add_memory_bars(pools, page);
}

}  // namespace

std::string run_html(const ScenarioSpec& scenario, const RunResult& result) {
  const Value run = describe(result);
  const System& system = scenario.system;
  const auto amount = [&](std::string_view path) { return amount_text(figure_at(run, path)); };
  HtmlPage page;
  page.title(fmt::format("{} on {}", system.model.name, system.cluster.name),
             fmt::format("{} weights; {}, with prompts of {} and replies of {} tokens on average. "
                         "Simulated, not measured.",
                         name_of(system.precisions.weights),
                         counted(figure_at(run, "requests.arrived"), "request"),
                         amount_text(scenario.workload.mean_input_tokens()),
                         amount_text(scenario.workload.mean_output_tokens())));
  page.answer(run_answer(result, run));
  add_trace_summary(run, page);
  const auto p99 = [&](std::string_view path) {
    return figure_at(run, path) ? ms_text(figure_at(run, path)) : "-";
  };
  page.figures(
      {{p99("ttft_ms.p99"), "to the first token, p99"},
       {p99("tpot_ms.p99"), "for each later token, p99"},
       {amount("throughput.output_tokens_per_s"),
        fmt::format("output tokens a second (80% band: {} to {})",
                    amount("error_band.output_tokens_per_s.low"),
                    amount("error_band.output_tokens_per_s.high"))},
       {amount("throughput.output_tokens_per_s_per_gpu"), "output tokens a second a GPU"}});
  add_limit_table(run, page);
  if (const auto reasons = reasons_of(result.verdict, result.plan); reasons.size() > 1)
    page.bullets(reasons);
  page.heading("Latency");
  add_latency_section(scenario, result, page);
  page.heading("The deployment");
  add_pool_sections(run, page);
  add_topology(result.plan.network->cluster(), page);
  CellRows links{{"Busiest links", "Carried", "Busy"}};
  for (const LinkShare& link : result.busiest_links)
    links.push_back({link.name, to_text(link.carried), percent_text(link.utilisation)});
  if (links.size() > 1) page.table(links, 0);
  add_appendix({breakdown_of(system.cluster.name, result)}, result.warnings,
               without_private_parts(scenario.document), page);
  return page.html();
}

}  // namespace rackcast
