#include "sim/report/show/trace_report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/workload/trace_account.hpp"

namespace rackcast {
namespace {

/// "1:05:00"
std::string offset_text(Duration time) {
  const auto whole = static_cast<std::int64_t>(time.value);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Page trace_page(const Trace& trace) {
  const TraceSurvey& survey = trace.survey;
  const TraceSummary& summary = trace.summary;
  const std::vector<std::string> lines = trace_lines(trace);
  Page page;
  page.title(lines.front(), lines.back());
  page.heading("Columns used");
  CellRows columns{{"key", "column"}};
  for (const auto& [key, name] : trace.reading.columns) columns.push_back({key, name});
  page.table(columns);
  if (has_clock(trace)) {
    page.heading("Requests a second, over a span of " + offset_text(span_of(trace)));
    std::vector<PageBar> bars;
    bars.reserve(survey.rates.size());
    for (double periods = 0; const double rate : survey.rates)
      bars.push_back({offset_text(survey.period * periods++), {rate}, amount_text(rate)});
    page.bars({}, bars);
    page.paragraph(fmt::format("The busiest window is the {} s from {}, with {} requests a second.",
                               amount_text(survey.busiest_length.value),
                               offset_text(survey.busiest_start),
                               amount_text(survey.busiest_rate)));
  }
  const auto lengths = [&](const char* name, const TraceSurvey::Tokens& tokens, double total) {
    return std::vector<std::string>{name,
                                    amount_text(total / static_cast<double>(summary.rows)),
                                    amount_text(std::round(tokens.p50)),
                                    amount_text(std::round(tokens.p90)),
                                    amount_text(std::round(tokens.p99)),
                                    amount_text(tokens.max),
                                    amount_text(total)};
  };
  page.heading("Lengths in tokens");
  page.table({{"", "mean", "p50", "p90", "p99", "max", "total"},
              lengths("input", survey.input, summary.input_tokens),
              lengths("output", survey.output, summary.output_tokens)});
  page.heading("Sessions and prefix reuse");
  page.paragraph(fmt::format(
      "{}. The log counts {} as cached; with those and its hash ids, a cache without a limit "
      "would hold {} of the prompt tokens.",
      counted(survey.sessions, "session"), counted(survey.cached_tokens, "token"),
      percent_text(survey.reusable_tokens / summary.input_tokens)));
  page.heading("Rows left out");
  for (const auto& [why, rows] : trace.reading.omitted) {
    page.bullets({fmt::format("{}, the first on line {} of {}", omission_text(why, rows.rows),
                              rows.first.line, file_name(rows.first.file))});
  }
  if (trace.reading.omitted.empty()) page.paragraph("None.");
  return page;
}

}  // namespace rackcast
