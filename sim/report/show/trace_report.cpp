#include "sim/report/show/trace_report.hpp"

#include <fmt/core.h>

#include "sim/report/figure_text.hpp"
#include "sim/report/page.hpp"

namespace rackcast {
namespace {

/// "1:05:00"
std::string offset_text(double time) {
  const auto whole = static_cast<std::int64_t>(time);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

void add_trace_rates(const Value& trace, Page& page) {
  if (trace.find("span_s") == nullptr) return;
  page.heading("Requests a second, over a span of " + offset_text(trace.at("span_s").as_number()));
  const double period = trace.at("rate_over_time").at("period_s").as_number();
  std::vector<PageBar> bars;
  for (const Value& rate : items_at(trace, "rate_over_time.requests_per_s"))
    bars.push_back({offset_text(period * static_cast<double>(bars.size())),
                    {rate.as_number()},
                    amount_text(rate.as_number())});
  page.bars({}, bars);
  const Value& busiest = trace.at("busiest_window");
  page.paragraph(fmt::format("The busiest window is the {} s from {}, with {} requests a second.",
                             text_at(busiest, "length_s"),
                             offset_text(busiest.at("start_s").as_number()),
                             amount_text(figure_at(busiest, "requests_per_s"))));
}

void add_trace_lengths(const Value& trace, Page& page) {
  page.heading("Lengths in tokens");
  CellRows rows{{"", "mean", "p50", "p90", "p99", "max", "total"}};
  for (const std::string key : {"input", "output"}) {
    std::vector<std::string> row{key};
    for (const std::string& column : std::span(rows.front()).subspan(1))
      row.push_back(amount_text(figure_at(trace.at(key + "_tokens"), column)));
    rows.push_back(std::move(row));
  }
  page.table(rows, 0);
}

}  // namespace

void add_trace_summary(const Value& fields, Page& page) {
  for (const Value& line : items_at(fields, "trace_summary")) page.note(line.as_text());
}

std::string trace_text(const Value& trace) {
  TextPage page;
  page.title(text_at(trace, "summary.0"), text_at(trace, "summary.1"));
  page.heading("Columns used");
  CellRows columns{{"key", "column"}};
  for (const auto& [key, name] : trace.at("columns").entries())
    columns.push_back({key, name.as_text()});
  page.table(columns, 0);
  add_trace_rates(trace, page);
  add_trace_lengths(trace, page);
  page.heading("Sessions and prefix reuse");
  page.paragraph(fmt::format(
      "{}. The log counts {} as cached; with those and its hash ids, a cache without a limit "
      "would hold {} of the prompt tokens.",
      counted(figure_at(trace, "sessions"), "session"),
      counted(figure_at(trace, "cached_tokens"), "token"),
      percent_text(figure_at(trace, "possible_reuse_share"))));
  page.heading("Rows left out");
  std::vector<std::string> omitted;
  for (const Value& rows : items_at(trace, "left_out")) {
    omitted.push_back(fmt::format("{} {}, the first on line {} of {}",
                                  counted(figure_at(rows, "rows"), "row"), text_at(rows, "text"),
                                  text_at(rows, "first_line"), text_at(rows, "first_file")));
  }
  omitted.empty() ? page.paragraph("None.") : page.bullets(omitted);
  return page.text();
}

}  // namespace rackcast
