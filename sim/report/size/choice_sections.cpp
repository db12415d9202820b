// What the winner was chosen over: other candidates at other loads and prices, and other layouts.
#include <fmt/core.h>

#include "base/text.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/study/explain/inputs.hpp"

namespace rackcast {
namespace {

void add_lost_layouts(const SizedCandidate& part, Page& page) {
  const LostLayouts& lost = part.lost;
  const int chosen = lost.chosen_gpus;
  const bool has_costs = !lost.runners_up.empty() && lost.runners_up.front().purchase;
  CellRows rows{{"", "Layout", "GPUs", "More", has_costs ? "A year" : "", "Engine settings"}};
  std::array<int, 2> listed{};
  const auto add = [&](const RunnerUp& one) {
    const auto& [deployment, gpus, purchase] = one;
    const std::size_t pools = deployment.pools.size();
    const char* kind = pools == 1 ? "one pool" : "two pools";

    const bool is_first = listed.at(pools - 1)++ == 0;
    rows.push_back({fmt::format("{}, {}",
                                rows.size() == 1 ? "chosen"
                                : is_first       ? "best"
                                                 : "next",
                                kind),
                    to_text(deployment), amount_text(gpus),
                    rows.size() == 1 ? "-" : change_text(1.0 * gpus / chosen - 1),
                    purchase && has_costs
                        ? money_text(part, yearly_cost(purchase->order, part.prices).total)
                        : "",
                    engine_changes_text(deployment)});
  };
  add({part.planned, chosen, part.purchase});
  for (const RunnerUp& one : lost.runners_up) add(one);
  if (!part.service.empty()) page.subheading(part.service);
  page.table(rows, 1);
  for (const int pools : lost.pools_without) {
    page.paragraph(fmt::format("No {}layout of {} was found to meet the SLO on up to {}.",
                               listed.at(pools - 1) > 0 ? "other " : "",
                               pools == 1 ? "one pool" : "two pools",
                               counted(lost.most_gpus, "GPU")));
  }
}

}  // namespace

void add_cost_chart(const SizeResult& result, const ShownCandidates& shown, Page& page) {
  using enum ChartSeries::Style;
  if (result.cost_ranges.empty()) return;
  const Workload& workload = result.scenario.workload;
  const double growth = 1 + result.options.growth;
  const bool is_share = result.has_named_services() || workload.is_batch();
  const double load = is_share ? 100
                               : growth * (workload.concurrency ? *workload.concurrency
                                                                : workload.offered_rate().value());
  const std::string unit = is_share               ? "% of the load"
                           : workload.concurrency ? "concurrent users"
                                                  : "requests a second";
  const bool is_plan = !result.options.years.empty();
  Chart chart{"Cost against load, with 80% error bands",
              {unit + (growth > 1 ? ", with growth" : "")},
              {shown.front()->prices.currency + (is_plan ? ", present value" : " a year"), true}};
  std::vector<ChartSeries> lines;
  for (int colour = 0; const SizedCandidate* one : shown) {
    const auto index = one - result.candidates.data();
    const CostRange& range = result.cost_ranges[index];
    const Figure cost = result.ranking.costs[index];
    if (!(cost > 0) || !one->feasible()) continue;
    ChartSeries line{one->name + (range.slow ? "" : " (no layout passes at its slow end)"), colour};
    ChartSeries area{"", colour++, band};
    for (const auto& [times, sum] :
         {std::pair(0.5, range.half_load), {1.0, cost}, {2.0, range.double_load}}) {
      if (!(sum > 0)) continue;
      line.points.push_back({times * load, *sum,
                             fmt::format("{}: {} at {} {}", one->name, money_text(*one, sum),
                                         amount_text(times * load), unit),
                             times == 1 ? ChartPoint::Mark::ringed : ChartPoint::Mark::plain});
      area.points.push_back({times * load, *sum * range.slow.value_or(*cost) / *cost});
      area.points.insert(area.points.begin(),
                         {times * load, *sum * (range.fast > 0 ? *range.fast / *cost : 1)});
    }
    chart.series.push_back(std::move(area));
    lines.insert(lines.begin(), std::move(line));
  }
  if (lines.empty()) return;
  chart.series.insert(chart.series.end(), lines.rbegin(), lines.rend());
  page.charts({chart});
  page.detail().note(
      "Each point is a purchase that was simulated; the costs are on a logarithmic scale. The band "
      "was simulated at the ringed load, and "
      "is drawn in proportion at the others.");
}

void add_what_lost(const SizedCandidate& winner, Page& page) {
  const auto parts = parts_of(winner);
  if (std::ranges::none_of(parts,
                           [](const SizedCandidate& part) { return part.lost.most_gpus > 0; }))
    return;
  page.heading("The layouts that lost on " + winner.name);
  for (const SizedCandidate& part : parts) {
    if (part.lost.most_gpus > 0) add_lost_layouts(part, page);
  }
  page.note(
      "Layouts are for the planned load, and GPUs include their spares. The losers are counted on "
      "short runs, so a difference of a few percent may be chance.");
}

void add_sensitivity(const SizeResult& result, const ShownCandidates& shown, Page& page) {
  const bool has_rivals = shown.size() > 1;
  CellRows rows{{result.options.years.empty() ? "Cost a year if" : "Present value if",
                 has_rivals ? "Cheapest" : ""}};
  for (const SizedCandidate* one : shown) rows.front().push_back(one->name);
  int changes = 0;
  for (const Sensitivity& what_if : result.sensitivity) {
    const SizedCandidate* cheapest = result.winner(what_if.ranking);
    const bool changed = cheapest != result.winner();
    changes += changed ? 1 : 0;
    rows.push_back({what_if.name, cheapest != nullptr ? cheapest->name : "none"});
    if (changed) rows.back().back() += " (changes)";
    if (!changed && what_if.ranking.is_tie()) rows.back().back() += " (a tie)";
    if (!has_rivals) rows.back().back() = cheapest != nullptr ? "" : "infeasible";
    for (const SizedCandidate* one : shown) {
      const Figure yearly = what_if.ranking.costs[one - result.candidates.data()];
      rows.back().push_back(yearly ? money_text(*one, yearly) : "-");
    }
  }
  const std::size_t cases = result.sensitivity.size();
  std::string text =
      changes == 0 ? fmt::format("The choice holds in all {} cases below.", cases)
                   : fmt::format("The choice changes in {} of the {} cases below.", changes, cases);
  if (const Figure margin = result.ranking.margin())
    text += " Its cost may rise by " + percent_text(margin) + " before the runner-up is cheaper.";
  page.heading(has_rivals ? "Does the winner change?" : "What would move the cost");
  if (has_rivals) page.paragraph(text);
  page.table(rows);
}

}  // namespace rackcast
