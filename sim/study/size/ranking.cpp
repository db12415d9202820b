// The candidates ranked by cost, and whether other prices, loads or speeds change the winner.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "sim/study/size/money/cash_flow.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {
namespace {

using PricesOf = std::function<Prices(const SizedCandidate&)>;
using PurchaseOf = std::function<std::optional<Purchase>(const SizedCandidate&)>;

std::optional<Purchase> as_sized(const SizedCandidate& sized) {
  return sized.found() ? std::optional(sized.purchase) : std::nullopt;
}

constexpr double tie_share = 1e-9;

/// Of equals, the result's winner comes first.
Ranking ranked(const SizeResult& result, const PricesOf& prices_of, const PurchaseOf& purchase_of) {
  Ranking ranking;
  std::vector<double> book_values;
  std::set<bool> is_bought;
  for (const SizedCandidate& sized : result.candidates) {
    const Prices prices = prices_of(sized);
    const std::optional<Purchase> purchase = purchase_of(sized);
    const YearlyCost cost = purchase ? yearly_cost(purchase->order, prices) : YearlyCost();
    if (purchase &&
        broken_cap(purchase->order.at(prices), cost, sized.cluster(), result.options).empty())
      ranking.feasible.push_back(ranking.costs.size());
    const auto flow = purchase && !purchase->years.empty()
                          ? cash_flow(purchase->years, prices, result.options.discount_rate)
                          : std::nullopt;
    ranking.costs.push_back(flow ? flow->present_value : cost.total);
    book_values.push_back(flow ? flow->book_value : 0);
    if (flow) is_bought.insert(!prices.rented && prices.server);
  }
  // Beside GPUs that are paid for by the hour, those that are bought are still worth something.
  ranking.credits_book_value = is_bought.size() > 1;
  for (std::size_t index = 0; index < book_values.size() && ranking.credits_book_value; ++index) {
    if (auto& cost = ranking.costs[index]) *cost -= book_values[index];
  }
  std::ranges::stable_sort(ranking.feasible, {}, [&](std::size_t index) {
    const bool has_won = &result.candidates[index] == result.winner();
    return std::pair(ranking.costs[index].value_or(HUGE_VAL) * (has_won ? 1 - tie_share : 1),
                     !has_won);
  });
  return ranking;
}

/// Offers of one system are wrong by the same factor, so their prices alone rank them.
bool share_their_error(const SizedCandidate& one, const SizedCandidate& other) {
  return is_same_kind(one.cluster(), other.cluster()) && one.engine == other.engine &&
         one.precision_text() == other.precision_text() &&
         to_text(one.planned) == to_text(other.planned);
}

std::optional<CloseCall> find_close_call(const SizeResult& result) {
  const std::vector<std::size_t>& feasible = result.ranking.feasible;
  const std::size_t won = feasible.front();
  const double cost = result.ranking.costs[won].value_or(0);
  const double slow = result.cost_ranges[won].slow.value_or(HUGE_VAL);
  std::optional<CloseCall> call;
  for (const std::size_t index : std::span(feasible).subspan(1)) {
    const std::optional<double> rival = result.ranking.costs[index];
    if (!rival || cost == 0 || share_their_error(result.candidates[won], result.candidates[index]))
      continue;
    const double fast = result.cost_ranges[index].fast.value_or(*rival);
    if (fast >= slow) continue;
    if (call) {
      ++call->others;
    } else {
      call = {index, slow * fast >= cost * *rival ? won : index};
    }
  }
  return call;
}

}  // namespace

const SizedCandidate* SizeResult::winner(const Ranking& by) const {
  if (by.feasible.empty() || (by.feasible.size() > 1 && !by.costs[by.feasible[0]])) return nullptr;
  return &candidates[by.feasible[0]];
}

std::optional<double> Ranking::margin() const {
  if (feasible.size() < 2 || !costs[feasible[1]] || !(costs[feasible[0]] > 0)) return std::nullopt;
  return *costs[feasible[1]] / *costs[feasible[0]] - 1;
}

bool Ranking::is_tie() const {
  return feasible.size() > 1 && costs[feasible[1]] &&
         *costs[feasible[1]] <= *costs[feasible[0]] * (1 + tie_share);
}

void rank_candidates(SizeResult& result) {
  result.ranking = ranked(result, &Candidate::prices, as_sized);
  const SizedCandidate* winner = result.winner();
  if (winner == nullptr) return;
  const auto add = [&](const std::string& name, const char* kind, const PurchaseOf& purchase_of,
                       const PricesOf& prices_of = &Candidate::prices) {
    const Ranking ranking = ranked(result, prices_of, purchase_of);
    if (std::ranges::any_of(ranking.costs, [](const auto& cost) { return cost.has_value(); }))
      result.sensitivity.push_back({name, kind, ranking});
    return ranking.costs;
  };

  const bool rented = winner->prices.rented;
  add(rented ? "owned instead of rented" : "rented instead of owned", "price", as_sized,
      [&](const Candidate& candidate) {
        Prices prices = candidate.prices;
        prices.rented = !rented;
        return prices;
      });
  // A shipped list says nothing about a price that the user has been quoted.
  const bool quoted = std::ranges::any_of(result.candidates, [](const Candidate& candidate) {
    return candidate.prices.is_quoted() || candidate.prices.currency != dollars_code;
  });
  for (const std::string_view preset : names_in(quoted ? EmbeddedFolder() : price_presets())) {
    const auto listed = [&](const Candidate& candidate) {
      return load_prices(Value::map({{"preset", preset}, {"basis", rented ? "rent" : "own"}}), {},
                         candidate.cluster().gpu);
    };
    const auto covered = [&](const Candidate& candidate) {
      return yearly_cost({{.gpus = 1}, {.gpus = 1}}, listed(candidate)).total.has_value();
    };
    if (std::ranges::all_of(result.candidates, covered))
      add(fmt::format("prices of {}", preset), "price", as_sized, listed);
  }

  const auto half = add("half the load", "load", &SizedCandidate::at_half_load);
  const auto twice = add("twice the load", "load", &SizedCandidate::at_double_load);
  const auto fast =
      add("all at the fast end of their error bands", "model_error", &SizedCandidate::if_faster);
  const auto slow =
      add("all at the slow end of their error bands", "model_error", &SizedCandidate::if_slower);
  for (std::size_t index = 0; index < result.candidates.size(); ++index)
    result.cost_ranges.push_back({half[index], twice[index], fast[index], slow[index]});
  result.close_call = find_close_call(result);
  if (result.candidates.size() == 1) return;
  add("the winner at its slow end, the others at their fast ends", "model_error",
      [&](const auto& sized) { return &sized == winner ? sized.if_slower : sized.if_faster; });
}

}  // namespace rackcast
