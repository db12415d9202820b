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

using Sized = const SizedCandidate&;

/// One line of a table that has a column for each candidate.
struct CandidateLine {
  std::string label;
  std::function<std::string(Sized)> cell;
  bool stressed = false;
};

/// A line of the figure that `part` and `member` lead to.
template <typename Part, typename Member>
CandidateLine figure_line(const std::string& label, Part part, Member member,
                          std::string (*text)(Figure) = usd_text) {
  return {label, [=](Sized one) { return text(one.*part.*member); }};
}

/// Lines that are unknown throughout are named underneath.
void add_columns(const ShownCandidates& shown, Page& page, const std::string& corner,
                 const std::vector<CandidateLine>& lines) {
  CellRows rows{{corner}};
  for (const SizedCandidate* one : shown) rows.front().push_back(one->name);
  std::vector<std::string> unknown;
  std::size_t stressed = 0;
  for (const CandidateLine& line : lines) {
    std::vector<std::string> row{line.label};
    for (const SizedCandidate* one : shown) row.push_back(line.cell(*one));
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

}  // namespace

std::string cost_basis_words(const SizedCandidate& one) {
  if (!one.cost.total) return "no price";
  return one.prices.rented   ? "rented"
         : one.prices.server ? "owned, from quotes"
                             : "owned, estimated";
}

/// The parts of a cost and its sources give a vendor's quote away, so only the file has them.
void add_money_section(const ShownCandidates& shown, Page& page) {
  constexpr auto cost = &SizedCandidate::cost;
  constexpr auto unit = &SizedCandidate::unit;
  page.heading("Money and power");
  add_columns(shown, page, "US dollars",
              {{"Basis", cost_basis_words},
               figure_line("Purchase", cost, &YearlyCost::purchase),
               figure_line("A year, if owned", cost, &YearlyCost::own),
               figure_line("A year, if rented", cost, &YearlyCost::rent),
               {"Cost a year", [](Sized one) { return usd_text(one.cost.total); }, true},
               figure_line("Months until buying beats renting", cost,
                           &YearlyCost::break_even_months, amount_text)});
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
  add_columns(shown, detail, "In detail",
              {figure_line("Depreciation a year", cost, &YearlyCost::depreciation),
               figure_line("Hosting a year", cost, &YearlyCost::hosting),
               figure_line("Electricity a year", cost, &YearlyCost::electricity),
               figure_line("Licences a year", cost, &YearlyCost::licences),
               figure_line("Assumed for unquoted parts, a year", cost, &YearlyCost::assumed),
               figure_line("A GPU-hour", unit, &UnitCosts::gpu_hour),
               figure_line("A million output tokens", unit, &UnitCosts::million_output),
               figure_line("A million input tokens", unit, &UnitCosts::million_input),
               figure_line("A million tokens of either kind", unit, &UnitCosts::million_tokens),
               figure_line("A million output tokens at the highest load", unit,
                           &UnitCosts::million_output_at_highest_load)});
  detail.note("Each cost for a million tokens carries the whole bill, so they do not add up.");
  for (const auto& [source, names] : sources)
    detail.note(fmt::format("Prices of {}: {}", join(names, ", "), source));
  add_columns(
      shown, page, "Site",
      {figure_line("Power, kW", cost, &YearlyCost::kw, amount_text),
       {"Racks",
        [](Sized one) { return amount_text(one.racking ? Figure(one.racking->racks) : Figure()); }},
       {"Power a rack, kW",
        [](Sized one) { return amount_text(one.racking.value_or(Racking()).kw_per_rack); }},
       figure_line("Joules an output token", unit, &UnitCosts::joules_per_output_token,
                   amount_text),
       figure_line("Output tokens a second a MW", unit, &UnitCosts::output_tokens_per_s_per_mw,
                   amount_text),
       {"Network cards", [](Sized one) { return amount_text(one.purchase.equipment.nics); }},
       {"Gb/s a network card",
        [](Sized one) { return amount_text(one.cluster().nic_bandwidth.value * 8 / 1e9); }},
       {"Switches", [](Sized one) { return amount_text(one.purchase.equipment.switches); }}});
}

void add_count_section(const ShownCandidates& shown, Page& page) {
  page.heading("Why this many");
  add_columns(
      shown, page, "GPUs",
      {{"The fewest that meet the SLO",
        [](Sized one) { return amount_text(gpus_of(one.minimum.system.deployment)); }},
       {"With growth and headroom", [](Sized one) { return amount_text(gpus_of(one.planned)); }},
       {"With spares", [](Sized one) { return amount_text(gpus_of(one.purchase.deployment)); }},
       {"In whole nodes or racks",
        [](Sized one) { return amount_text(one.purchase.equipment.gpus); }, true},
       {"Highest load, with every node in use", [](Sized one) {
          return one.highest_load ? load_text(one.scenario.workload, *one.highest_load) : "none";
        }}});
  const auto time = [](const std::optional<Duration>& one) { return one ? to_text(*one) : "-"; };
  CellRows rows{
      {"One replica fewer fails", "Layout", "Limit broken", "Allowed", "Simulated", "Seed"}};
  for (const SizedCandidate* one : shown) {
    for (const Shortfall& fewer : one->one_fewer) {
      rows.push_back({one->name, to_text(fewer.deployment), fewer.limit, time(fewer.allowed),
                      time(fewer.observed), std::to_string(fewer.seed)});
    }
  }
  page.detail().table(rows);
}

}  // namespace rackcast
