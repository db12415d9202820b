#include "sim/report/run/comparison_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/run/sections.hpp"

namespace rackcast {
namespace {

std::string signed_time(Duration time) {
  if (time == Duration()) return "-";
  return time < Duration() ? "-" + to_text(time * -1) : "+" + to_text(time);
}

CellRows input_rows(const Comparison& comparison, bool follow) {
  const auto shown = [](const Value& value) {
    return value.is_null()     ? "not set"
           : value.is_number() ? number_text(value.as_number())
                               : value.as_text();
  };
  CellRows rows{{"", "A", "B"}};
  for (const ComparedInput& one : comparison.inputs) {
    if (one.follows == follow) rows.push_back({one.key, shown(one.before), shown(one.after)});
  }
  return rows;
}

void add_figure_differences(const Comparison& comparison, Page& page) {
  using enum ComparedFigure::Unit;
  constexpr std::array judgements{"the same", "within the noise", "", "noise not known"};
  CellRows rows{{"", "A", "B", "change", "noise", ""}};
  for (const ComparedFigure& one : comparison.figures) {
    const auto shown = [&](double amount) {
      return one.unit == milliseconds ? ms_text(amount)
             : one.unit == share      ? percent_text(amount)
                                      : amount_text(amount);
    };
    rows.push_back({one.label, shown(one.a), shown(one.b),
                    one.change() && one.a != one.b ? change_text(one.change()) : "-",
                    one.noise ? percent_text(one.noise) : "-",
                    judgements.at(static_cast<std::size_t>(one.judgement))});
  }
  page.heading("What that does");
  page.table(rows);
  page.note(
      "The noise is a change that chance alone seldom exceeds. It leaves out the model's error.");
}

void add_part_differences(const ComparedParts& parts, Page& page) {
  constexpr double least_share = 0.002;
  const Duration a = std::reduce(parts.a.begin(), parts.a.end());
  const Duration b = std::reduce(parts.b.begin(), parts.b.end());
  CellRows rows{{"", "A", "B", "change"}};
  std::vector<std::string> legend;
  std::vector<PageBar> bars{{"A", {}, to_text(a)}, {"B", {}, to_text(b)}};
  for (std::size_t at = 0; at < parts.names.size(); ++at) {
    if (parts.a[at] <= a * least_share && parts.b[at] <= b * least_share) continue;
    legend.push_back(delay_label(parts.names[at]));
    rows.push_back({legend.back(), to_text(parts.a[at]), to_text(parts.b[at]),
                    signed_time(parts.b[at] - parts.a[at])});
    bars[0].parts.push_back(parts.a[at].value);
    bars[1].parts.push_back(parts.b[at].value);
  }
  rows.push_back({"in all", to_text(a), to_text(b), signed_time(parts.change())});
  page.subheading(parts.label);
  page.bars(legend, bars);
  page.table(rows, rows.size() - 1);
}

}  // namespace

Page comparison_page(const Comparison& comparison) {
  const auto& [a, b] = comparison.sides;
  Page page;
  page.title("Two answers compared",
             fmt::format("A is {} and B is {}. {}", a.name, b.name,
                         comparison.has_same_requests ? "Both serve the same requests."
                                                      : "Their requests differ."));
  page.answer(comparison.summary);
  std::vector<std::string> remarks = comparison.notes;
  for (const auto& [letter, side] : {std::pair("A", &a), {"B", &b}}) {
    for (const std::string& reason : side->reasons)
      remarks.push_back(fmt::format("In {}, {}.", letter, reason));
  }
  page.bullets(remarks);
  page.heading("What differs in the inputs");
  if (comparison.inputs.empty()) page.paragraph("Nothing.");
  page.table(input_rows(comparison, false));
  const CellRows following = input_rows(comparison, true);
  if (following.size() > 1) {
    page.note(fmt::format("Those bring {} with them, which the HTML report lists at its end.",
                          counted(static_cast<double>(following.size() - 1), "more difference")));
  }
  add_figure_differences(comparison, page);
  if (!comparison.latency_parts.empty()) page.heading("Which part of the time accounts for it");
  for (const ComparedParts& parts : comparison.latency_parts)
    add_part_differences(parts, parts.key.starts_with("e2e") ? page.detail() : page);
  for (const ComparedParts& parts : comparison.step_parts) add_part_differences(parts, page);
  Page& last = page.detail();
  if (following.size() > 1) last.heading("Inputs that follow from the others");
  last.table(following);
  return page;
}

}  // namespace rackcast
