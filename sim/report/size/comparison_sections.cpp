// The tables that have a column for each candidate: the money, the site and the count.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/study/size/advice.hpp"

namespace rackcast {
namespace {

/// One line of a candidate's column.
struct LabelledCell {
  std::string label;
  std::string text;
  bool stressed = false;
};
using LabelledCells = std::vector<LabelledCell>;

/// Lines that are unknown throughout are named underneath.
void add_columns(const ShownCandidates& shown, Page& page, const std::string& corner,
                 const std::function<LabelledCells(const SizedCandidate&)>& column_of) {
  CellRows rows{{corner}};
  for (const SizedCandidate* one : shown) rows.front().push_back(one->name);
  std::vector<std::string> unknown;
  std::size_t stressed = 0;
  const LabelledCells lines = column_of(*shown.front());
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const LabelledCell& line = lines[index];
    std::vector<std::string> row{line.label};
    for (const SizedCandidate* one : shown) row.push_back(column_of(*one)[index].text);
    if (std::ranges::count(row, unknown_text) == std::ssize(shown)) {
      unknown.push_back(lower_case(line.label.substr(0, 1)) + line.label.substr(1));
      continue;
    }
    if (line.stressed) stressed = rows.size();
    rows.push_back(std::move(row));
  }
  page.table(rows, stressed);
  if (!unknown.empty())
    page.note("Unknown for every candidate, which is not zero: " + join(unknown, "; ") + ".");
}

LabelledCells money_column(const SizedCandidate& one) {
  return {{"Basis", cost_basis_words(one)},
          {"Purchase", money_text(one, one.cost.purchase)},
          {"A year, if owned", money_text(one, one.cost.own)},
          {"A year, if rented", money_text(one, one.cost.rent)},
          {"Cost a year", money_text(one, one.cost.total), true},
          {"Months until buying beats renting", amount_text(one.cost.break_even_months)}};
}

LabelledCells detail_column(const SizedCandidate& one) {
  return {{"Depreciation a year", money_text(one, one.cost.depreciation)},
          {"Hosting a year", money_text(one, one.cost.hosting)},
          {"Electricity a year", money_text(one, one.cost.electricity)},
          {"Licences a year", money_text(one, one.cost.licences)},
          {"Assumed for unquoted parts, a year", money_text(one, one.cost.assumed)},
          {"A GPU-hour", money_text(one, one.unit.gpu_hour)},
          {"A million output tokens", money_text(one, one.unit.million_output)},
          {"A million input tokens", money_text(one, one.unit.million_input)},
          {"A million tokens of either kind", money_text(one, one.unit.million_tokens)},
          {"A million output tokens at the highest load",
           money_text(one, one.unit.million_output_at_highest_load)}};
}

LabelledCells site_column(const SizedCandidate& one) {
  return {{"Power at the peak, kW", amount_text(one.cost.kw)},
          {"Power on average, kW", amount_text(one.cost.mean_kw)},
          {"A GPU's mean draw, W", amount_text(one.unit.gpu_w)},
          {"Racks", amount_text(one.racking.racks)},
          {"Power a rack, kW", amount_text(one.racking.kw_per_rack)},
          {"Joules an output token", amount_text(one.unit.joules_per_output_token)},
          {"Output tokens a second a MW", amount_text(one.unit.output_tokens_per_s_per_mw)},
          {"Network cards", amount_text(one.purchase.equipment.nics)},
          {"Gb/s a network card", amount_text(one.cluster().nic_bandwidth.value * 8 / 1e9)},
          {"Switches", amount_text(one.purchase.equipment.switches)}};
}

LabelledCells count_column(const Workload& workload, const SizedCandidate& one) {
  return {{"The fewest that meet the SLO", amount_text(gpus_of(one.minimum.system.deployment))},
          {"With growth and headroom", amount_text(gpus_of(one.planned))},
          {"With spares", amount_text(gpus_of(one.purchase.deployment))},
          {one.fleet ? "To add, in whole nodes or racks" : "In whole nodes or racks",
           amount_text(one.purchase.equipment.gpus), true},
          {"Highest load, with every node in use",
           one.highest_load ? load_text(workload, *one.highest_load) : "none"}};
}

}  // namespace

std::string cost_basis_words(const SizedCandidate& one) {
  if (!one.cost.total) return "no price";
  return one.prices.rented   ? "rented"
         : one.prices.server ? "owned, from quotes"
                             : "owned, estimated";
}

/// The parts of a cost and its sources give a vendor's quote away, so only the file has them.
void add_money_section(const ShownCandidates& shown, Page& page) {
  page.heading("Money and power");
  add_columns(shown, page,
              shown.front()->prices.currency == dollars_code ? "US dollars"
                                                             : shown.front()->prices.currency,
              money_column);
  std::vector<std::string> remarks;
  std::map<std::string, std::vector<std::string>> sources;
  for (const SizedCandidate* one : shown) {
    std::vector<std::string> texts = one->cost.missing;
    if (std::string text = buy_or_rent(one->purchase.order, one->prices, one->cost); !text.empty())
      texts.insert(texts.begin(), std::move(text));
    if (!texts.empty()) remarks.push_back(fmt::format("For {}, {}.", one->name, join(texts, "; ")));
    sources[one->prices.source].push_back(one->name);
  }
  page.bullets(remarks);
  Page& detail = page.detail();
  add_columns(shown, detail, "In detail", detail_column);
  detail.note("Each cost for a million tokens carries the whole bill, so they do not add up.");
  for (const auto& [source, names] : sources)
    detail.note(fmt::format("Prices of {}: {}", join(names, ", "), source));
  add_columns(shown, page, "Site", site_column);
}

void add_count_section(const ShownCandidates& shown, const Workload& workload, Page& page) {
  page.heading("Why this many");
  add_columns(shown, page, "GPUs", std::bind_front(count_column, std::cref(workload)));
  if (std::ranges::any_of(
          shown, [](const SizedCandidate* one) { return one->purchase.order.present_kw > 0; }))
    page.note(
        "Beside owned GPUs of another kind, these counts are for the share of the load that those "
        "leave.");
  const auto time = [](const std::optional<Duration>& one) { return one ? to_text(*one) : "-"; };
  CellRows rows{
      {"Fewer replicas fail", "Layout", "Limit broken", "Allowed", "Simulated", "Run", "Seed"}};
  for (const SizedCandidate* one : shown) {
    for (const Shortfall& fewer : one->one_fewer) {
      const Finding& miss = fewer.finding;
      rows.push_back({one->name, to_text(fewer.deployment), miss.limit, time(miss.allowed),
                      time(miss.observed), std::string(name_of(miss.extent)),
                      std::to_string(fewer.seed)});
    }
  }
  page.detail().table(rows);
}

}  // namespace rackcast
