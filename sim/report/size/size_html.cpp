// The report of a sizing, ordered for a reader in finance: the answer, the money, then the proof.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/html_reports.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/report/size/rfp_section.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

std::string cost_basis_words(const Value& candidate) {
  const std::string method = text_at(candidate, "cost.method");
  return method == "quote"          ? "owned, from quotes"
         : method == "own_estimate" ? "owned, estimated"
         : method == "rent"         ? "rented"
                                    : "no price";
}

std::string gpu_range_words(const Value& candidate) {
  const Figure low = figure_at(candidate, "range.low_gpus");
  const Figure high = figure_at(candidate, "range.high_gpus");
  if (!high) return low ? amount_text(low) + " or more" : std::string(unknown_text);
  return low == high ? amount_text(low) : amount_text(low) + " to " + amount_text(high);
}

std::string sustained_load_words(const Value& load) {
  if (const Figure clients = figure_at(load, "concurrency")) return counted(clients, "user");
  const Figure rate = figure_at(load, "requests_per_s");
  return rate ? amount_text(rate) + " requests/s" : "none";
}

std::vector<std::string> texts_of(const Value& document, std::string_view list) {
  std::vector<std::string> texts;
  for (const Value& item : items_at(document, list))
    texts.push_back(item.is_map() ? text_at(item, "text") : item.as_text());
  return texts;
}

class SizeReport {
 public:
  explicit SizeReport(const Value& result) : result_(result), inputs_(result.at("inputs")) {
    for (const Value& candidate : items_at(result, "candidates")) {
      if (candidate.find("layout") != nullptr) sized_.push_back(&candidate);
      if (winner_ == nullptr && text_at(candidate, "cluster") == text_at(result, "winner"))
        winner_ = &candidate;
    }
    std::ranges::stable_sort(sized_, {}, [&](const Value* candidate) {
      return std::tuple(candidate != winner_, !flag_at(*candidate, "feasible"),
                        figure_at(*candidate, "cost.usd_per_year").value_or(1e300));
    });
  }

  std::string html(const Value& document) {
    page_.title(
        "What to buy for " + text_at(inputs_, "model"),
        fmt::format("For {}, with prompts of {} and replies of {} tokens on average; {}.",
                    load_words(inputs_, 0), amount_text(figure_at(inputs_, "mean_input_tokens")),
                    amount_text(figure_at(inputs_, "mean_output_tokens")), slo_words(inputs_)));
    page_.answer(text_at(result_, "summary"));
    add_trace_summary(inputs_, page_);
    if (winner_ != nullptr) add_key_figures();
    add_candidates();
    add_present_cluster();
    std::vector<NamedRun> runs;
    runs.reserve(sized_.size());
    for (const Value* candidate : sized_)
      runs.push_back({text_at(*candidate, "cluster"), candidate->at("run")});
    if (!sized_.empty()) {
      add_sensitivity();
      add_money();
      add_counts();
      add_performance(runs);
    }
    add_rfp_section(result_, page_);
    add_appendix(runs, items_at(result_, "warnings"), without_hosts(document), page_);
    return page_.html();
  }

 private:
  using Cell = std::function<std::string(const Value&)>;

  static Cell cell(std::string (*text)(Figure), const std::string& path) {
    return [text, path](const Value& candidate) { return text(figure_at(candidate, path)); };
  }

  /// A column for each sized candidate. Rows that are unknown throughout are named underneath.
  void add_columns(const std::string& corner,
                   const std::vector<std::pair<std::string, Cell>>& lines,
                   std::string_view stressed_line) {
    CellRows rows{{corner}};
    for (const Value* candidate : sized_) rows.front().push_back(text_at(*candidate, "cluster"));
    std::vector<std::string> unknown;
    std::size_t stressed = 0;
    for (const auto& [label, text] : lines) {
      std::vector<std::string> row{label};
      for (const Value* candidate : sized_) row.push_back(text(*candidate));
      if (std::ranges::count(row, unknown_text) == std::ssize(sized_)) {
        unknown.push_back(lower_case(label.substr(0, 1)) + label.substr(1));
        continue;
      }
      if (label == stressed_line) stressed = rows.size();
      rows.push_back(std::move(row));
    }
    page_.table(rows, stressed);
    if (!unknown.empty())
      page_.note("Unknown for every candidate, which is not zero: " + join(unknown, "; ") + ".");
  }

  void add_key_figures() {
    const Value& winner = *winner_;
    page_.figures(
        {{counted(figure_at(winner, "gpus"), "GPU"),
          fmt::format("in {}; {} within the model's 80% error band",
                      counted(figure_at(winner, "nodes"), "node"), gpu_range_words(winner))},
         {usd_text(figure_at(winner, "cost.usd_per_year")), "a year; " + cost_basis_words(winner)},
         {usd_text(figure_at(winner, "usd_per_million_output_tokens")),
          fmt::format("for a million output tokens, at {} utilisation",
                      percent_text(figure_at(inputs_, "utilisation")))},
         {amount_text(figure_at(winner, "power.kw")) + " kW", "with hosts, network and cooling"}});
  }

  void add_candidates() {
    if (items_at(result_, "candidates").empty()) return;
    CellRows rows{{"Candidate", "GPUs", "Likely range", "Nodes", "Cost a year",
                   "A million output tokens", "kW", "Timing rests on"}};
    std::vector<PageBar> bars;
    std::vector<std::string> dates;
    for (const Value* one : sized_) {
      const Value& candidate = *one;
      const std::string name =
          text_at(candidate, "cluster") + (flag_at(candidate, "feasible") ? "" : " (ruled out)");
      const std::string standing = text_at(candidate, "run.standing");
      const Figure yearly = figure_at(candidate, "cost.usd_per_year");
      rows.push_back({name, amount_text(figure_at(candidate, "gpus")), gpu_range_words(candidate),
                      amount_text(figure_at(candidate, "nodes")), usd_text(yearly),
                      usd_text(figure_at(candidate, "cost.usd_per_million_output_tokens")),
                      amount_text(figure_at(candidate, "power.kw")),
                      standing == "calibrated"  ? "measurements"
                      : standing == "datasheet" ? "datasheet only"
                                                : standing + " measurements"});
      bars.push_back({name, {yearly.value_or(0)}, usd_text(yearly) + " a year"});
      const std::string date = text_at(candidate, "prices.date");
      if (!date.empty() && std::ranges::count(dates, date) == 0) dates.push_back(date);
    }
    page_.heading("The candidates");
    if (!sized_.empty()) {
      page_.table(rows, winner_ != nullptr ? 1 : 0);
      page_.bars({}, bars);
      page_.note(
          fmt::format("Counts come from simulation, not from a test of these systems. Prices are "
                      "{}; confirm them with quotes.",
                      dates.empty() ? "undated" : "dated " + join(dates, " and ")));
    }
    std::vector<std::string> refused;
    for (const Value& candidate : items_at(result_, "candidates")) {
      if (!flag_at(candidate, "feasible"))
        refused.push_back(text_at(candidate, "cluster") +
                          " is ruled out: " + text_at(candidate, "reason"));
    }
    page_.bullets(refused);
  }

  void add_present_cluster() {
    const Value* present = result_.find("present");
    if (present == nullptr) return;
    page_.heading("The present cluster");
    page_.paragraph(text_at(*present, "text"));
    page_.bullets(texts_of(*present, "starved"));
    CellRows rows{{"On the same GPUs", "Layout", "Highest load within the SLO", "Enough?"},
                  {"as it is", text_at(*present, "layout"),
                   sustained_load_words(field_at(*present, "max_load")),
                   flag_at(*present, "meets_load") ? "yes" : "no"}};
    for (const Value& option : items_at(*present, "options")) {
      rows.push_back({text_at(option, "change"), text_at(option, "layout"),
                      sustained_load_words(field_at(option, "max_load")),
                      flag_at(option, "meets_load") ? "yes" : "no"});
    }
    page_.table(rows, 0);
  }

  void add_sensitivity() {
    const std::vector<Value>& cases = items_at(result_, "sensitivity");
    if (cases.empty()) return;
    CellRows rows{{"Cost a year if", "Cheapest"}};
    for (const Value* candidate : sized_) rows.front().push_back(text_at(*candidate, "cluster"));
    for (const Value& one : cases) {
      const std::string cheapest = one.find("winner") != nullptr ? text_at(one, "winner") : "none";
      rows.push_back(
          {text_at(one, "case"), cheapest + (flag_at(one, "changes") ? " (changes)" : "")});
      for (const Value* candidate : sized_) {
        const Figure yearly =
            figure_at(field_at(one, "usd_per_year"), text_at(*candidate, "cluster"));
        rows.back().push_back(yearly ? usd_text(yearly) : "-");
      }
    }
    const auto changes =
        std::ranges::count_if(cases, [](const Value& one) { return flag_at(one, "changes"); });
    const Figure margin = figure_at(result_, "price_margin");
    page_.heading("Would the answer change?");
    page_.paragraph(
        (changes == 0 ? fmt::format("The choice holds in all {} cases below.", cases.size())
                      : fmt::format("The choice changes in {} of the {} cases below.", changes,
                                    cases.size())) +
        (margin ? fmt::format(" Its cost may rise by {} before the runner-up is cheaper.",
                              percent_text(margin))
                : ""));
    page_.table(rows, 0);
  }

  void add_money() {
    page_.heading("Money and power");
    add_columns(
        "US dollars",
        {{"Basis", cost_basis_words},
         {"Purchase", cell(usd_text, "cost.purchase_usd")},
         {"Depreciation a year", cell(usd_text, "cost.depreciation_usd_per_year")},
         {"Hosting a year", cell(usd_text, "cost.hosting_usd_per_year")},
         {"Electricity a year", cell(usd_text, "cost.electricity_usd_per_year")},
         {"Licences a year", cell(usd_text, "cost.licences_usd_per_year")},
         {"Assumed for unquoted parts, a year", cell(usd_text, "cost.assumed_usd_per_year")},
         {"A year, if owned", cell(usd_text, "cost.own_usd_per_year")},
         {"A year, if rented", cell(usd_text, "cost.rent_usd_per_year")},
         {"Cost a year", cell(usd_text, "cost.usd_per_year")},
         {"A GPU-hour", cell(usd_text, "cost.usd_per_gpu_hour")},
         {"A million output tokens", cell(usd_text, "cost.usd_per_million_output_tokens")},
         {"A million input tokens", cell(usd_text, "cost.usd_per_million_input_tokens")},
         {"A million tokens of either kind", cell(usd_text, "cost.usd_per_million_tokens")},
         {"A million output tokens at the highest load",
          cell(usd_text, "cost.usd_per_million_output_tokens_at_max_load")},
         {"Months until buying beats renting", cell(amount_text, "cost.break_even_months")}},
        "Cost a year");
    page_.note("Each cost for a million tokens carries the whole bill, so they do not add up.");
    std::vector<std::string> comparisons;
    for (const Value* candidate : sized_) {
      if (const std::string text = text_at(*candidate, "cost.buy_or_rent"); !text.empty())
        comparisons.push_back(fmt::format("For {}, {}.", text_at(*candidate, "cluster"), text));
    }
    page_.bullets(comparisons);
    add_columns(
        "Site",
        {{"Power, kW", cell(amount_text, "power.kw")},
         {"Racks", cell(amount_text, "hardware.racks")},
         {"Power a rack, kW", cell(amount_text, "power.kw_per_rack")},
         {"Joules an output token", cell(amount_text, "power.joules_per_output_token")},
         {"Output tokens a second a MW", cell(amount_text, "power.output_tokens_per_s_per_mw")},
         {"Network cards", cell(amount_text, "hardware.nics")},
         {"Gb/s a network card", cell(amount_text, "hardware.nic_gbps")},
         {"Switches", cell(amount_text, "hardware.switches")}},
        "");
    std::map<std::string, std::vector<std::string>> sources;
    for (const Value* candidate : sized_) {
      if (const std::string source = text_at(*candidate, "prices.source"); !source.empty())
        sources[source].push_back(text_at(*candidate, "cluster"));
    }
    for (const auto& [source, names] : sources)
      page_.note(fmt::format("Prices of {}: {}", join(names, ", "), source));
  }

  void add_counts() {
    const auto step = [](std::string_view name) -> Cell {
      return [name](const Value& candidate) {
        for (const Value& count : items_at(candidate, "counts")) {
          if (text_at(count, "step") == name) return amount_text(figure_at(count, "gpus"));
        }
        return std::string("-");
      };
    };
    page_.heading("Why this many");
    add_columns(
        "GPUs",
        {{"The fewest that meet the SLO", step("minimum")},
         {fmt::format("With {} growth and {} headroom", percent_text(figure_at(inputs_, "growth")),
                      percent_text(figure_at(inputs_, "headroom"))),
          step("planned")},
         {"With spares for " + counted(figure_at(inputs_, "nodes_down"), "node") + " down",
          step("with_spares")},
         {"In whole nodes or racks", step("bought")},
         {"Highest load within the SLO",
          [](const Value& candidate) {
            return sustained_load_words(field_at(candidate, "max_load"));
          }}},
        "In whole nodes or racks");
    std::vector<std::string> proofs;
    for (const Value* candidate : sized_) {
      std::string text = fmt::format(
          "{} needs {} ({}): {}", text_at(*candidate, "cluster"), text_at(*candidate, "layout"),
          text_at(*candidate, "precision"), text_at(*candidate, "limit.text"));
      if (!text.ends_with('.')) text += '.';
      if (candidate->find("nodes_down") != nullptr) {
        text += fmt::format(" With {} down the SLO is met.",
                            counted(figure_at(*candidate, "nodes_down.nodes"), "node"));
      }
      proofs.push_back(text);
    }
    page_.bullets(proofs);
    CellRows rows{
        {"One replica fewer fails", "Layout", "Limit broken", "Allowed", "Simulated", "Seed"}};
    for (const Value* candidate : sized_) {
      for (const Value& fewer : items_at(*candidate, "one_fewer")) {
        const auto time = [&](std::string_view key) {
          return figure_at(fewer, key) ? ms_text(figure_at(fewer, key)) : "-";
        };
        rows.push_back({text_at(*candidate, "cluster"), text_at(fewer, "layout"),
                        limit_words(text_at(fewer, "limit")), time("limit_ms"), time("observed_ms"),
                        text_at(fewer, "seed")});
      }
    }
    if (rows.size() > 1) page_.table(rows, 0);
  }

  Chart load_curves() const {
    Chart chart{
        "Speed against throughput as the load varies. Ringed: the chosen point. Hollow: misses the "
        "SLO.",
        {"Output tokens a second for each user"},
        {"Output tokens a second for each GPU"}};
    for (const Value* candidate : sized_) {
      ChartSeries series{text_at(*candidate, "cluster"), static_cast<int>(chart.series.size())};
      for (const Value& point : items_at(*candidate, "curve")) {
        const Figure user = figure_at(point, "output_tokens_per_s_per_user");
        const Figure gpu = figure_at(point, "output_tokens_per_s_per_gpu");
        if (!user || !gpu) continue;
        series.points.push_back(
            {*user, *gpu,
             fmt::format(
                 "{} at {} requests/s\n{} tokens/s a user, {} a GPU\nTTFT p99 {}, TPOT p99 {}",
                 series.name, amount_text(figure_at(point, "requests_per_s")), amount_text(user),
                 amount_text(gpu), ms_text(figure_at(point, "ttft_p99_ms")),
                 ms_text(figure_at(point, "tpot_p99_ms"))),
             flag_at(point, "chosen")    ? ChartPoint::Mark::ringed
             : flag_at(point, "slo_met") ? ChartPoint::Mark::plain
                                         : ChartPoint::Mark::hollow});
      }
      chart.series.push_back(std::move(series));
    }
    return chart;
  }

  void add_performance(const std::vector<NamedRun>& runs) {
    page_.chapter("Performance");
    page_.charts({load_curves()});
    add_time_bars(runs, page_);
    add_memory_bars(runs, page_);
    if (winner_ == nullptr) return;
    const ScenarioSpec scenario = read_scenario(winner_->at("scenario"));
    page_.heading(text_at(*winner_, "cluster") + " in detail");
    page_.paragraph(fmt::format(
        "Latencies are those of the fewest GPUs that meet the SLO ({}), before growth and spares.",
        text_at(*winner_, "layout")));
    add_latency_section(scenario, run(scenario), page_);
    std::vector<std::string> advice = texts_of(*winner_, "starved");
    std::ranges::copy(texts_of(*winner_, "remedies"), std::back_inserter(advice));
    if (!advice.empty()) page_.subheading("Are the GPUs starved?");
    page_.bullets(advice);
    add_topology(Cluster(scenario.system.cluster, winner_->at("nodes").as_int(1, max_cluster_gpus)),
                 page_);
    if (!items_at(*winner_, "launch").empty()) page_.subheading("Launching it");
    for (const Value& launch : items_at(*winner_, "launch")) {
      if (!text_at(launch, "command").empty()) page_.listing(text_at(launch, "command"));
      page_.note(fmt::format("{}. {}", counted(figure_at(launch, "replicas"), "replica"),
                             text_at(launch, "note")));
    }
  }

  const Value& result_;
  const Value& inputs_;
  std::vector<const Value*> sized_;  ///< Those that meet the SLO: the winner, then by cost.
  const Value* winner_ = nullptr;
  HtmlPage page_;
};

}  // namespace

std::string size_html(const Value& result, const Value& scenario_document) {
  return SizeReport(result).html(scenario_document);
}

}  // namespace rackcast
