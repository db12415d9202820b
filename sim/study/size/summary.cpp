// A sizing's answer in a few sentences.
#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {
namespace {

std::string listed_with_and(std::vector<std::string> parts) {
  const std::string last = parts.back();
  parts.pop_back();
  return parts.empty() ? last : join(parts, ", ") + " and " + last;
}

std::string what_to_add(const SizeResult& result, const SizedCandidate& winner) {
  const Equipment& bought = winner.purchase.equipment;
  const Candidate* owned = result.owned();
  const std::string slo = result.services.size() > 1 ? "every service's SLO" : "the SLO";
  const std::string nodes = fmt::format("{} of {} ({} GPUs)", counted(bought.nodes, "node"),
                                        winner.name, with_commas(bought.gpus));
  const std::string there =
      owned == nullptr ? ""
                       : fmt::format("{} of {} that you have",
                                     counted(owned->cluster().nodes.value(), "node"), owned->name);
  const bool hires = winner.purchase.order.hired_per_year > 0;
  if (bought.nodes == 0 && !hires)
    return fmt::format("Nothing needs to be bought: the {} meet {}", there, slo);
  std::string text = bought.nodes == 0  ? "Buy nothing"
                     : owned != nullptr ? fmt::format("Add {} to the {}", nodes, there)
                     : hires || !winner.purchase.years.empty()
                         ? (winner.prices.rented ? "Rent " : "Buy ") + nodes
                         : fmt::format("{} meet{} {}", nodes, bought.nodes == 1 ? "s" : "", slo);
  std::vector<std::string> years;
  for (int year = 1, before = 0; const Order& order : winner.purchase.years) {
    if (const int more = order.at(winner.prices).nodes - before; more > 0)
      years.push_back(fmt::format("{} in year {}", with_commas(more), year));
    before = order.at(winner.prices).nodes;
    ++year;
  }
  const std::vector<Order>& plan = winner.purchase.years;
  if (!years.empty())
    text += plan.front().at(winner.prices).nodes == bought.nodes ? " in year 1"
                                                                 : ": " + listed_with_and(years);
  if (hires) {
    text += fmt::format(", and hire up to {} GPUs of {} for the peaks",
                        with_commas(most_of(winner.fleet->years.back().hired)), winner.name);
  }
  return text;
}

std::string cost_clause(const SizedCandidate& winner) {
  const std::string& currency = winner.prices.currency;
  if (!winner.cost.total) return "; the cost is unknown.";
  if (winner.purchase.equipment.nodes == 0 && winner.cost.total == 0) return ".";
  if (winner.fleet && winner.fleet->cash) {
    return fmt::format(". Over {} that has a present value of {}.",
                       counted(winner.fleet->years.size(), "year"),
                       sum_text(winner.fleet->cash->present_value, currency));
  }
  const bool is_whole_sentence =
      winner.purchase.order.present_kw > 0 || winner.purchase.order.hired_per_year > 0;
  const std::string yearly = fmt::format("{} for {} a year", is_whole_sentence ? "," : "",
                                         sum_text(*winner.cost.total, currency));
  if (!winner.unit.million_output) return yearly + ".";
  return fmt::format(
      "{}{} {} a million output tokens.", yearly,
      winner.purchase.order.present_kw > 0 ? "; with the running of those, that is" : ", or",
      with_currency(number_text(*winner.unit.million_output, 3), currency));
}

/// Owning everything, and a hosted API, in the last year.
std::string other_ways(const SizedCandidate& winner) {
  if (!winner.fleet) return "";
  const FleetYear& year = winner.fleet->years.back();
  const char* when = winner.purchase.years.empty() ? "a year" : "in the last year";
  const auto sum = [&](double amount) { return sum_text(amount, winner.prices.currency); };
  std::string text;
  if (year.owning_all && year.order.hired_per_year == 0)
    text += " Hiring the peaks would not be cheaper.";
  if (const auto all = year.order.hired_per_year > 0
                           ? yearly_cost(year.owning_all.value(), winner.prices).total
                           : std::nullopt) {
    text += fmt::format(" Without hiring it takes {} GPUs and {} {}.",
                        with_commas(year.owning_all->at(winner.prices).gpus), sum(*all), when);
  }
  if (const auto api = year.api_per_year()) {
    text += fmt::format(" A hosted API would cost {} {}", sum(*api), when);
    if (winner.cost.total && year.order.present_per_year)
      text += fmt::format(", against {} for the whole fleet",
                          sum(*winner.cost.total + *year.order.present_per_year));
    text += ".";
  }
  return text;
}

std::string rivals(const SizeResult& result) {
  std::string text;
  std::vector<std::string> unpriced;
  for (const SizedCandidate& other : result.candidates) {
    if (other.feasible() && !other.cost.total) unpriced.push_back(other.name);
  }
  if (!unpriced.empty() && result.winner()->cost.total != 0)
    text += fmt::format(" Without a price, and so perhaps cheaper: {}.", join(unpriced, ", "));
  if (const auto margin = result.ranking.margin()) {
    text +=
        result.ranking.is_tie()
            ? fmt::format(" {} costs the same.", result.candidates[result.ranking.feasible[1]].name)
            : fmt::format(" The runner-up costs {}% more.", *margin < 0.01
                                                                ? number_text(100 * *margin, 1)
                                                                : with_commas(100 * *margin));
  }
  return text;
}

std::string deciding_test(const SizeResult& result, const CloseCall& call) {
  // Cost goes with the inverse of speed only over many nodes, none of which is owned already.
  constexpr int many_nodes = 4;
  const std::size_t won = result.ranking.feasible.front();
  const SizedCandidate& unsure = result.candidates[call.to_measure];
  if (result.cost_ranges[won].fast == 0)
    return "A load test of this workload on the present cluster would decide, since that may be "
           "enough";
  std::string text =
      "A load test of this workload on a few replicas of " + unsure.name + " would decide";
  if (result.owned() != nullptr || unsure.purchase.equipment.nodes < many_nodes) return text;
  const bool is_winner = call.to_measure == won;
  const double ratio = result.ranking.costs[call.rival].value() / result.ranking.costs[won].value();
  const double edge = is_winner ? 1 - 1 / ratio : ratio - 1;
  return fmt::format("{}: it {} if it serves {} {} than predicted", text,
                     is_winner ? "loses" : "wins",
                     edge < 0.01 ? "any" : fmt::format("about {}%", with_commas(100 * edge)),
                     is_winner ? "less" : "more");
}

std::string close_call_text(const SizeResult& result, const CloseCall& call) {
  const std::size_t won = result.ranking.feasible.front();
  const auto cost = [&](std::size_t index) { return result.ranking.costs[index].value(); };
  const auto range_of = [&](std::size_t index) {
    const CostRange& range = result.cost_ranges[index];
    const auto sum = [&](double amount) { return sum_text(amount, result.options.currency); };
    return sum(range.fast.value_or(cost(index))) + (!range.slow ? " or more"
                                                    : range.slow == range.fast
                                                        ? ""
                                                        : " to " + sum(*range.slow));
  };
  return fmt::format(
      "It is too close to call: within the model's error, {} costs {}{} and {} {}{}. {}. As "
      "predicted: ",
      result.candidates[won].name, range_of(won),
      result.options.years.empty() ? " a year" : " in present value",
      result.candidates[call.rival].name, range_of(call.rival),
      call.others > 0 ? fmt::format(" (with {} in reach)", counted(call.others, "more candidate"))
                      : "",
      deciding_test(result, call));
}

}  // namespace

std::string summary_of(const SizeResult& result) {
  if (result.candidates.empty()) return result.present->text;
  if (!result.has_answer()) {
    const SizedCandidate& first = result.candidates.front();
    return fmt::format("No candidate is feasible. For {}, {}.", first.name, first.reason);
  }
  const SizedCandidate* winner = result.winner();
  if (winner == nullptr)
    return "Several candidates meet the SLO, but none has a price to rank them by.";
  std::string text = result.close_call ? close_call_text(result, *result.close_call) : "";
  text += what_to_add(result, *winner) + cost_clause(*winner);
  bool rests_on_datasheet = false;
  for (const SizedCandidate& part : parts_of(*winner)) {
    const std::string in = part.service.empty() ? "" : "in " + part.service + ", ";
    if (const std::string rejections = rejections_of(*part.run); !rejections.empty())
      text += fmt::format(" But {}{}.", in, rejections);
    if (const auto over = classes_over_limits(*part.run); !over.empty())
      text += fmt::format(" But {}{}.", in, over.front());
    if (!part.cache_advice.empty() && !winner->fleet) text += " " + part.cache_advice;
    rests_on_datasheet = rests_on_datasheet || part.run->standing == Standing::datasheet;
  }
  text += other_ways(*winner) + rivals(result);
  if (rests_on_datasheet && winner->purchase.equipment.nodes > 0)
    text +=
        " Some or all of the winner's speed comes from its datasheet, so measure it before you "
        "buy.";
  return text;
}

}  // namespace rackcast
