#include "sim/study/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/measure/acceptance/acceptance.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/size/advice.hpp"
#include "sim/study/size/caps.hpp"
#include "sim/study/size/fields.hpp"

namespace rackcast {
namespace {

/// The four doubts, the highest load, the curve and the remedies.
constexpr std::size_t follow_up_count = doubt_count + 3;

void follow_up(std::size_t task, const Candidate& candidate, const SizingOptions& options,
               Assessment& assessment) {
  const Sizing& sizing = assessment.sizing;
  const ErrorBands& bands = sizing.run->bands;
  const std::array<WhatIf, doubt_count> doubts{
      {{1, bands.tpot.low}, {1, bands.tpot.high}, {0.5}, {2}}};
  if (task < doubt_count) {
    assessment.purchases.at(task) = purchase_if(candidate, options, sizing, doubts.at(task));
  } else if (task == doubt_count) {
    assessment.highest_load = highest_load(candidate, options, sizing);
  } else if (task == doubt_count + 1) {
    assessment.curve = load_curve(sizing);
  } else {
    assessment.remedies = remedies(candidate, options, sizing);
  }
}

/// One way that things may turn out, and what each candidate then costs a year.
class Ranking {
 public:
  explicit Ranking(const SizingQuestion& question) : question_(question) {}

  /// Called for each candidate in order.
  void add(const std::optional<Purchase>& purchase, const Prices& prices) {
    const YearlyCost cost = purchase ? yearly_cost(purchase->order, prices) : YearlyCost();
    const ClusterSpec& cluster = question_.candidates[costs_.size()].scenario.system.cluster;
    if (purchase &&
        broken_cap(purchase->order.at(prices), cost, cluster, question_.options).empty())
      feasible_.push_back(costs_.size());
    costs_.push_back(cost.total);
    // Candidates without a price come last.
    std::ranges::stable_sort(feasible_, {},
                             [&](std::size_t index) { return costs_[index].value_or(HUGE_VAL); });
  }

  /// Nothing where none is feasible, or several are and none has a price.
  std::optional<std::size_t> winner() const {
    return feasible_.size() == 1 || (!feasible_.empty() && costs_[feasible_.front()])
               ? std::optional(feasible_.front())
               : std::nullopt;
  }
  Value winner_name() const {
    return winner() ? Value(question_.candidates[*winner()].name) : Value();
  }
  bool any_feasible() const { return !feasible_.empty(); }
  std::vector<std::string> unranked() const {
    std::vector<std::string> names;
    for (const std::size_t index : feasible_) {
      if (!costs_[index] && index != winner()) names.push_back(question_.candidates[index].name);
    }
    return names;
  }
  bool any_priced() const { return std::ranges::any_of(costs_, &std::optional<double>::has_value); }

  std::optional<double> margin() const {
    if (feasible_.size() < 2 || !costs_[feasible_[1]] || !(costs_[feasible_[0]] > 0))
      return std::nullopt;
    return *costs_[feasible_[1]] / *costs_[feasible_[0]] - 1;
  }

  Value fields(const std::string& name, std::string_view kind, const Ranking& usual) const {
    std::vector<Value::Entry> costs;
    for (std::size_t index = 0; index < costs_.size(); ++index)
      costs.push_back({question_.candidates[index].name, costs_[index]});
    return Value::map({{"case", name},
                       {"kind", kind},
                       {"winner", winner_name()},
                       {"changes", winner() != usual.winner()},
                       {"usd_per_year", Value::from_entries(std::move(costs))}});
  }

 private:
  const SizingQuestion& question_;
  std::vector<std::optional<double>> costs_;
  std::vector<std::size_t> feasible_;
};

class Comparison {
 public:
  Comparison(const SizingQuestion& question, const std::vector<Assessment>& assessments)
      : question_(question),
        assessments_(assessments),
        usual_(at_prices([](const Candidate& candidate) { return candidate.prices; })) {}

  const Ranking& usual() const { return usual_; }

  Value sensitivity() const {
    Value cases = Value::list();
    if (!usual_.winner()) return cases;
    const auto add = [&](const std::string& name, std::string_view kind, const Ranking& ranking) {
      if (ranking.any_priced()) cases.push(ranking.fields(name, kind, usual_));
    };
    const bool rented = question_.candidates[*usual_.winner()].prices.rented;
    add(rented ? "owned instead of rented" : "rented instead of owned", "price",
        at_prices([&](const Candidate& candidate) {
          Prices prices = candidate.prices;
          prices.rented = !rented;
          return prices;
        }));
    // A shipped list says nothing about a price that the user has been quoted.
    const bool quoted = std::ranges::any_of(question_.candidates, [](const Candidate& candidate) {
      return candidate.prices.quotes_owning || candidate.prices.quotes_rent;
    });
    for (const std::string_view preset : names_in(quoted ? EmbeddedFolder() : price_presets())) {
      const auto listed = [&](const Candidate& candidate) {
        return load_prices(Value::map({{"preset", preset}, {"basis", rented ? "rent" : "own"}}), {},
                           candidate.scenario.system.cluster.gpu);
      };
      const auto covered = [&](const Candidate& candidate) {
        return yearly_cost({{.gpus = 1}, {.gpus = 1}}, listed(candidate)).total.has_value();
      };
      if (std::ranges::all_of(question_.candidates, covered))
        add(fmt::format("prices of {}", preset), "price", at_prices(listed));
    }
    add("half the load", "load", in_doubt(Doubt::half_load, Doubt::half_load));
    add("twice the load", "load", in_doubt(Doubt::double_load, Doubt::double_load));
    add("all at the fast end of their error bands", "model_error",
        in_doubt(Doubt::faster, Doubt::faster));
    add("all at the slow end of their error bands", "model_error",
        in_doubt(Doubt::slower, Doubt::slower));
    if (assessments_.size() > 1)
      add("the winner at its slow end, the others at their fast ends", "model_error",
          in_doubt(Doubt::slower, Doubt::faster));
    return cases;
  }

 private:
  Ranking at_prices(const std::function<Prices(const Candidate&)>& prices_of) const {
    Ranking ranking(question_);
    for (std::size_t index = 0; index < assessments_.size(); ++index) {
      const Sizing& sizing = assessments_[index].sizing;
      ranking.add(sizing.found() ? std::optional(sizing.purchase) : std::nullopt,
                  prices_of(question_.candidates[index]));
    }
    return ranking;
  }

  Ranking in_doubt(Doubt of_winner, Doubt of_others) const {
    Ranking ranking(question_);
    for (std::size_t index = 0; index < assessments_.size(); ++index) {
      ranking.add(assessments_[index].purchase_if(index == usual_.winner() ? of_winner : of_others),
                  question_.candidates[index].prices);
    }
    return ranking;
  }

  const SizingQuestion& question_;
  const std::vector<Assessment>& assessments_;
  Ranking usual_;
};

Value input_fields(const SizingQuestion& question, const std::vector<Assessment>& assessments) {
  const ScenarioSpec& scenario = question.common();
  const Workload& workload = scenario.workload;
  const SizingOptions& options = question.options;
  std::vector<std::int64_t> lengths;
  for (const Assessment& assessment : assessments) {
    if (assessment.sizing.found())
      lengths.push_back(assessment.sizing.run->outcome.metrics.requests.arrived);
  }
  if (lengths.empty()) lengths.push_back(workload.until_steady ? 0 : workload.requests);
  Value limits;
  for (const Limit& limit : scenario.slo.limits)
    limits.push(Value::map({{"name", to_text(limit)}, {"limit_ms", in_ms(limit.limit)}}));
  const Value* trace = scenario.document.find_path("workload.trace");
  const std::vector<std::string> lines = trace_lines(workload);
  return Value::map({{"model", scenario.system.model.name},
                     {"seed", scenario.seed},
                     {"seeds", Trials(scenario, options.policy).seeds().size()},
                     {"slo", limits},
                     {"window", describe(scenario.slo).or_null("window")},
                     {"max_rejected", scenario.slo.rejections_allowed()},
                     {"load_test_s", load_test_length(workload).value},
                     {"requests_per_s", workload.offered_rate()},
                     {"concurrency", workload.concurrency},
                     {"trace", trace != nullptr ? *trace : Value()},
                     {"trace_summary", Value::list({lines.begin(), lines.end()})},
                     {"mean_input_tokens", workload.mean_input_tokens()},
                     {"mean_output_tokens", workload.mean_output_tokens()},
                     {"requests", std::ranges::min(lengths)},
                     {"long_run_requests", std::ranges::max(lengths)},
                     {"growth", options.growth},
                     {"headroom", options.headroom},
                     {"nodes_down", options.nodes_down},
                     {"utilisation", options.utilisation},
                     {"budget_usd", options.budget},
                     {"budget_usd_per_year", options.yearly_budget},
                     {"rack_power_kw", options.rack_kw},
                     {"power_cap_kw", options.power_cap_kw}});
}

void warn_about(const Candidate& candidate, const Sizing& sizing, const SizingQuestion& question,
                std::vector<std::string>& warnings) {
  const auto warn = [&](const std::string& text) {
    warnings.push_back(candidate.name + ": " + text);
  };
  if (!sizing.found()) return;
  for (const std::string& warning : sizing.run->warnings.texts()) {
    if (std::ranges::count(question.warnings, warning) == 0) warn(warning);
  }
  // The count's range follows the speed of steps. Most of TTFT's wider band is not about speed.
  const double late = sizing.run->bands.ttft.high;
  if (late > 2 * sizing.run->bands.tpot.high &&
      std::ranges::count(sizing.minimum.slo.limits, Metric::ttft, &Limit::metric) > 0) {
    warn(fmt::format(
        "one in ten measured servers of this kind had a mean TTFT over {} times the prediction, "
        "mostly from stalls that more GPUs would not cure; have the SLO demonstrated",
        number_text(late, 2)));
  }
  if (!candidate.prices.note.empty()) warn(candidate.prices.note);
  const YearlyCost cost = yearly_cost(sizing.purchase.order, candidate.prices);
  if (!cost.total)
    warn(fmt::format("its cost is unknown and it is not ranked; give it prices.{}",
                     candidate.prices.rented ? "rent" : "own"));
  if (!candidate.prices.rented && cost.assumed > 0) warn(cost.missing.front());
}

std::string summary_of(const Ranking& ranking, const Value& candidates) {
  if (!ranking.any_feasible()) {
    const Value& first = candidates.items().front();
    return fmt::format("No candidate is feasible. For {}, {}.", first.at("cluster").as_text(),
                       first.at("reason").as_text());
  }
  if (!ranking.winner())
    return "Several candidates meet the SLO, but none has a price to rank them by.";
  const Value& winner = candidates.items()[*ranking.winner()];
  const std::string nodes = winner.at("nodes").as_text();
  std::string text = fmt::format("{} node{} of {} ({} GPUs) meet{} the SLO", nodes,
                                 nodes == "1" ? "" : "s", winner.at("cluster").as_text(),
                                 winner.at("gpus").as_text(), nodes == "1" ? "s" : "");
  const Value* price = winner.find("usd_per_million_output_tokens");
  const std::string rejections = winner.at("rejections").as_text();
  const std::string but = rejections.empty() ? "" : " But " + rejections + ".";
  if (price == nullptr) return text + "; the cost is unknown." + but;
  text += fmt::format(" for ${} a year, or ${} a million output tokens.",
                      with_commas(std::round(winner.at("cost").at("usd_per_year").as_number())),
                      number_text(price->as_number(), 3));
  text += but;
  if (const std::vector<std::string> names = ranking.unranked(); !names.empty())
    text += fmt::format(" Without a price, and so perhaps cheaper: {}.", join(names, ", "));
  if (ranking.margin())
    text += fmt::format(" The runner-up costs {:.0f}% more.", 100 * *ranking.margin());
  if (winner.find_path("run.standing")->as_text() == name_of(Standing::datasheet))
    text += " The winner's speed comes from its datasheet, so measure it before you buy.";
  return text;
}

}  // namespace

Value size(const Value& document, const Progress& progress) {
  const SizingQuestion question = load_question(document);
  const std::vector<Candidate>& candidates = question.candidates;
  std::vector<Assessment> assessments(candidates.size());
  Value present;
  std::atomic<std::size_t> done = 0;
  const std::size_t jobs = candidates.size() + (question.present ? 1 : 0);
  // A search takes about as long as all that follows it.
  const auto advance = [&](std::size_t steps) {
    if (progress) progress("sizing", done += steps, 2 * follow_up_count * jobs);
  };
  advance(0);
  parallel_for(jobs, [&](std::size_t index) {
    if (index == candidates.size()) {
      present = review_present(*question.present, question.options);
      return advance(2 * follow_up_count);
    }
    Assessment& assessment = assessments[index];
    assessment.sizing = size_candidate(candidates[index], question.options);
    if (const Candidate& candidate = candidates[index]; assessment.sizing.found()) {
      require_checkable_caps(
          candidate.name, yearly_cost(assessment.sizing.purchase.order, candidate.prices),
          candidate.prices, question.options, document.or_null("sizing").place());
    }
    advance(follow_up_count);
    parallel_for(follow_up_count, [&](std::size_t task) {
      if (assessment.sizing.found())
        follow_up(task, candidates[index], question.options, assessment);
      advance(1);
    });
  });

  Value entries = Value::list();
  std::vector<std::string> warnings = question.warnings;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    entries.push(describe(candidates[index], question.options, assessments[index]));
    warn_about(candidates[index], assessments[index].sizing, question, warnings);
  }
  const Comparison comparison(question, assessments);
  const Ranking& ranking = comparison.usual();
  return Value::map({{"format", size_format},
                     {"rackcast", rackcast_version()},
                     {"winner", ranking.winner_name()},
                     {"summary", candidates.empty() ? present.at("text").as_text()
                                                    : summary_of(ranking, entries)},
                     {"warnings", Value::list({warnings.begin(), warnings.end()})},
                     {"inputs", input_fields(question, assessments)},
                     {"candidates", entries},
                     {"sensitivity", comparison.sensitivity()},
                     {"price_margin", ranking.margin()},
                     {"present", present}});
}

bool has_answer(const Value& result) {
  const std::vector<Value>& candidates = result.at("candidates").items();
  if (candidates.empty())
    return result.find_path("present.reason") == nullptr &&
           (result.find_path("present.max_load") != nullptr ||
            result.at("present").at("met").as_bool());
  return std::ranges::any_of(
      candidates, [](const Value& candidate) { return candidate.at("feasible").as_bool(); });
}

}  // namespace rackcast
