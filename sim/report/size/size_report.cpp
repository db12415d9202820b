#include "sim/report/size/size_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/report/text_table.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/size/advice.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

std::string gpu_range_words(const SizedCandidate& one) {
  const std::string low = amount_text(one.low.gpus);
  if (!one.high) return low + " or more";
  return one.high->gpus == one.low.gpus ? low : low + " to " + amount_text(one.high->gpus);
}

class SizeReport {
 public:
  explicit SizeReport(const SizeResult& result)
      : result_(result),
        options_(result.options),
        workload_(result.scenario.workload),
        winner_(result.winner()) {
    for (const SizedCandidate& one : result.candidates) {
      if (one.found()) sized_.push_back(&one);
    }
    std::ranges::stable_sort(sized_, {}, [&](const SizedCandidate* one) {
      return std::tuple(one != winner_, !one->feasible(), one->cost.total.value_or(HUGE_VAL));
    });
    add_answer();
    if (!result.candidates.empty()) add_candidates();
    if (result.present) add_present_cluster(*result.present);
    if (!result.sensitivity.empty()) add_sensitivity();
    if (sized_.empty()) return;
    add_money_section(sized_, page_);
    add_count_section(sized_, page_);
    for (const SizedCandidate* one : sized_) add_deployment(*one);
  }

  const Page& page() const { return page_; }

  std::string html(const Value& document) {
    std::vector<Breakdown> runs;
    runs.reserve(sized_.size());
    for (const SizedCandidate* one : sized_) runs.push_back(breakdown_of(one->name, *one->run));
    if (!sized_.empty()) {
      page_.chapter("Performance");
      page_.charts({load_curves()});
      add_time_bars(runs, page_);
      add_memory_bars(runs, page_);
    }
    if (winner_ != nullptr) {
      page_.heading(winner_->name + " in detail");
      page_.paragraph("Latencies are those of the fewest GPUs that meet the SLO (" +
                      to_text(winner_->minimum.system.deployment) + "), before growth and spares.");
      add_latency_section(winner_->minimum.slo, *winner_->run, page_);
      add_topology(Cluster(winner_->cluster(), winner_->purchase.equipment.nodes), page_);
    }
    add_rfp_section(result_, page_);
    add_appendix(runs, result_.warnings, without_hosts(document), page_);
    return to_html(page_);
  }

 private:
  void add_answer() {
    page_.title(
        "What to buy for " + result_.scenario.system.model.name,
        fmt::format("For {}, with prompts of {} and replies of {} tokens on average; {}.",
                    workload_.is_batch() ? "all requests at once" : load_words(workload_, 0),
                    amount_text(workload_.mean_input_tokens()),
                    amount_text(workload_.mean_output_tokens()), slo_words(result_.scenario.slo)));
    // That nothing need be bought matters more than what is cheapest.
    const bool both = result_.present && !result_.candidates.empty();
    page_.verdict((both ? result_.present->text + " " : "") + result_.summary,
                  result_.has_answer());
    page_.notes(trace_lines(workload_));
    page_.note(
        fmt::format("With {} growth, {} headroom, {} and {} utilisation. Judged on {}, on {}.",
                    percent_text(options_.growth), percent_text(options_.headroom),
                    nodes_down_text(options_.nodes_down), percent_text(options_.utilisation),
                    workload_.replay ? "the whole trace" : "runs until they are steady",
                    counted(result_.seeds, "seed")));
    if (winner_ == nullptr) return;
    const Equipment& bought = winner_->purchase.equipment;
    page_.figures({{counted(bought.gpus, "GPU"),
                    fmt::format("in {}; {} within the model's 80% error band",
                                counted(bought.nodes, "node"), gpu_range_words(*winner_))},
                   {usd_text(winner_->cost.total), "a year; " + cost_basis_words(*winner_)},
                   {usd_text(winner_->unit.million_output),
                    fmt::format("for a million output tokens, at {} utilisation",
                                percent_text(options_.utilisation))},
                   {amount_text(winner_->cost.kw) + " kW", "with hosts, network and cooling"}});
  }

  void add_candidates() {
    CellRows rows{{"Candidate", "GPUs", "80% range", "Nodes", "A year", "A million out", "kW",
                   "Set by", "Timing"}};
    std::vector<PageBar> bars;
    std::vector<std::string> dates;
    for (const SizedCandidate* one : sized_) {
      const std::string name = one->name + (one == winner_    ? " (cheapest)"
                                            : one->feasible() ? ""
                                                              : " (ruled out)");
      const Equipment& bought = one->purchase.equipment;
      rows.push_back({name, amount_text(bought.gpus), gpu_range_words(*one),
                      amount_text(bought.nodes), usd_text(one->cost.total),
                      usd_text(one->unit.million_output), amount_text(one->cost.kw), one->limit,
                      std::string(name_of(one->run->standing))});
      bars.push_back({name, {one->cost.total.value_or(0)}, usd_text(one->cost.total) + " a year"});
      if (std::ranges::count(dates, one->prices.date) == 0) dates.push_back(one->prices.date);
    }
    page_.heading("The candidates");
    page_.table(rows, winner_ != nullptr ? 1 : 0);
    page_.detail().bars({}, bars);
    if (!sized_.empty()) {
      page_.note(
          "Counts come from simulation, not from a test of these systems. Prices are dated " +
          join(dates, " and ") + "; confirm them with quotes.");
    }
    std::vector<std::string> refused;
    for (const SizedCandidate& one : result_.candidates) {
      if (!one.feasible())
        refused.push_back(fmt::format("{} ({}; {}) is ruled out: {}", one.name,
                                      one.precision_text(), one.engine, one.reason));
    }
    page_.bullets(refused);
  }

  void add_present_cluster(const PresentReview& present) {
    page_.heading(fmt::format("The present cluster: {} of {}",
                              counted(present.equipment.gpus, "GPU"), present.name));
    CellRows rows{{"On the same GPUs", "Layout", "Highest load within the SLO", "Enough?"},
                  {"as it is", present.deployment ? to_text(*present.deployment) : "none",
                   present.load ? load_text(workload_, *present.load) : "none",
                   present.is_enough ? "yes" : "no"}};
    for (const PresentOption& option : present.options) {
      rows.push_back({option.change, to_text(option.limit.deployment),
                      load_text(workload_, option.limit.load), option.is_enough ? "yes" : "no"});
    }
    page_.table(rows);
    std::vector<std::string> facts{fmt::format("As it is, it {} the SLO at the stated load.",
                                               present.met ? "meets" : "misses")};
    if (!present.reason.empty()) facts.push_back("Infeasible: " + present.reason);
    for (const Starvation& cause : present.starved) facts.push_back("Starved: " + cause.text);
    page_.bullets(facts);
  }

  void add_sensitivity() {
    CellRows rows{{"Cost a year if", "Cheapest"}};
    for (const SizedCandidate* one : sized_) rows.front().push_back(one->name);
    int changes = 0;
    for (const Sensitivity& what_if : result_.sensitivity) {
      const SizedCandidate* cheapest = result_.winner(what_if.ranking);
      changes += cheapest != winner_ ? 1 : 0;
      rows.push_back({what_if.name, (cheapest != nullptr ? cheapest->name : "none") +
                                        (cheapest != winner_ ? " (changes)" : "")});
      for (const SizedCandidate* one : sized_) {
        const Figure yearly = what_if.ranking.costs[one - result_.candidates.data()];
        rows.back().push_back(yearly ? usd_text(yearly) : "-");
      }
    }
    const std::size_t cases = result_.sensitivity.size();
    std::string text = changes == 0 ? fmt::format("The choice holds in all {} cases below.", cases)
                                    : fmt::format("The choice changes in {} of the {} cases below.",
                                                  changes, cases);
    if (const Figure margin = result_.ranking.margin())
      text += " Its cost may rise by " + percent_text(margin) + " before the runner-up is cheaper.";
    page_.heading("Does the winner change?");
    page_.paragraph(text);
    page_.table(rows);
  }

  void add_deployment(const SizedCandidate& one) {
    const std::string minimum = to_text(one.minimum.system.deployment);
    std::vector<std::string> latencies;
    latencies.reserve(one.run->verdict.limits.size());
    for (const LimitCheck& check : one.run->verdict.limits)
      latencies.push_back(to_text(check.limit) + " " +
                          (check.observed ? to_text(*check.observed) : "-"));
    std::vector<std::string> facts{"Minimum: " + minimum,
                                   "Latency at the minimum: " + join(latencies, ", "),
                                   "Set by: " + one.limit_text};
    if (to_text(one.planned) != minimum) facts.push_back("Planned: " + to_text(one.planned));
    if (one.degraded) {
      facts.push_back(fmt::format("With spares: {}; the SLO holds with {}",
                                  to_text(one.purchase.deployment),
                                  nodes_down_text(options_.nodes_down)));
    }
    if (!one.high)
      facts.emplace_back("Risk: at the slow end of the error band, no layout meets the SLO");
    if (const std::string rejections = rejections_of(*one.run); !rejections.empty())
      facts.push_back("Rejects: " + rejections);
    for (const Starvation& cause : one.starved) facts.push_back("Starved: " + cause.text);
    for (const Remedy& remedy : one.remedies) facts.push_back("Instead: " + remedy.text);
    page_.subheading(fmt::format("{} ({}; {})", one.name, one.precision_text(), one.engine));
    page_.bullets(facts);
    for (const PoolLaunch& launch : one.launches) {
      page_.note(fmt::format("Launch {}. {}", counted(launch.replicas, "replica"), launch.note));
      if (!launch.command.empty()) page_.listing(launch.command);
    }
  }

  Chart load_curves() const {
    using enum ChartPoint::Mark;
    Chart chart{
        "Speed against throughput as the load varies. Ringed: the chosen point. Hollow: misses the "
        "SLO.",
        {"Output tokens a second for each user"},
        {"Output tokens a second for each GPU"}};
    for (const SizedCandidate* one : sized_) {
      ChartSeries series{one->name, static_cast<int>(chart.series.size())};
      for (const CurvePoint& point : one->curve) {
        if (!point.ttft || !point.tpot) continue;
        const double user = 1 / point.tpot->mean.value;
        const double gpu = point.throughput.output_tokens / one->run->plan.gpus;
        series.points.push_back(
            {user, gpu,
             fmt::format(
                 "{} at {} requests/s\n{} tokens/s a user, {} a GPU\nTTFT p99 {}, TPOT p99 {}",
                 one->name, amount_text(point.throughput.requests), amount_text(user),
                 amount_text(gpu), to_text(point.ttft->p99), to_text(point.tpot->p99)),
             point.load == 1 ? ringed
             : point.met     ? plain
                             : hollow});
      }
      chart.series.push_back(std::move(series));
    }
    return chart;
  }

  const SizeResult& result_;
  const SizingOptions& options_;
  const Workload& workload_;
  const SizedCandidate* winner_;
  ShownCandidates sized_;
  Page page_;
};

}  // namespace

Page size_page(const SizeResult& result) { return SizeReport(result).page(); }

std::string size_html(const SizeResult& result, const Value& scenario_document) {
  return SizeReport(result).html(scenario_document);
}

std::string size_csv(const SizeResult& result) {
  const Value document = describe(result);
  if (result.candidates.empty()) return csv_of(document.at("present"));
  return csv_of(Value::list_of(document.at("candidates").items(), [](Value candidate) {
    for (const char* detail : {"scenario", "run", "curve", "counts", "starved", "remedies"})
      candidate.erase(detail);
    return candidate;
  }));
}

}  // namespace rackcast
