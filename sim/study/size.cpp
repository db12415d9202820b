#include "sim/study/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/size/advice.hpp"
#include "sim/study/size/job/colleagues.hpp"
#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

constexpr std::size_t follow_up_count = 8;

void warn_about(const SizedCandidate& sized, const Warnings& shared, Warnings& warnings) {
  using enum Warning::Kind;
  if (!sized.found()) return;
  const auto warn = [&](Warning::Kind kind, const std::string& text) {
    warnings.add(kind, sized.name + ": " + text);
  };
  for (const Warning& warning : sized.run->warnings) {
    if (!shared.has(warning)) warn(warning.kind, warning.text);
  }
  // The count's range follows the speed of steps. Most of TTFT's wider band is not about speed.
  const double late = sized.run->bands.ttft.high;
  if (late > 2 * sized.run->bands.tpot.high &&
      std::ranges::count(sized.minimum.slo.limits, Metric::ttft, &Limit::metric) > 0) {
    warn(evidence,
         fmt::format("one in ten measured servers of this kind had a mean TTFT over {} times the "
                     "prediction, mostly from stalls that more GPUs would not cure; have the SLO "
                     "demonstrated",
                     number_text(late, 2)));
  }
  if (sized.run->evidence.runs == 0)
    warn(evidence, "its count rests on no measured run like it; none has " +
                       join(sized.run->evidence.unchecked, ", "));
  const Prices& prices = sized.prices;
  if (!prices.note.empty()) warn(price, prices.note);
  if (!sized.cost.total) {
    warn(price, fmt::format("its cost is unknown and it is not ranked; give it prices.{}",
                            prices.basis()));
  }
  if (const std::string tiers = unpriced_tiers(sized.purchase.equipment, prices); !tiers.empty())
    warn(price, tiers);
  if (!prices.rented && sized.cost.assumed > 0) warn(price, sized.cost.missing.front());
}

/// How much slower or faster steps may be, by the errors in the statistic that the SLO limits.
Band slowness_of(const SizedCandidate& sized) {
  constexpr double tail_from = 90;
  const auto is_of_tail = [=](const Limit& limit) { return limit.percentile >= tail_from; };
  const ErrorBands& bands = sized.run->bands;
  return std::ranges::any_of(sized.minimum.slo.limits, is_of_tail) ? bands.tpot_tail : bands.tpot;
}

std::string summary_of(const SizeResult& result) {
  if (result.candidates.empty()) return result.present->text;
  if (!result.has_answer()) {
    const SizedCandidate& first = result.candidates.front();
    return fmt::format("No candidate is feasible. For {}, {}.", first.name, first.reason);
  }
  const SizedCandidate* winner = result.winner();
  if (winner == nullptr)
    return "Several candidates meet the SLO, but none has a price to rank them by.";
  const Equipment& bought = winner->purchase.equipment;
  std::string text = fmt::format("{} node{} of {} ({} GPUs) meet{} the SLO", bought.nodes,
                                 bought.nodes == 1 ? "" : "s", winner->name, bought.gpus,
                                 bought.nodes == 1 ? "s" : "");
  const std::string rejections = rejections_of(*winner->run);
  const std::string but = rejections.empty() ? "" : " But " + rejections + ".";
  if (!winner->unit.million_output) return text + "; the cost is unknown." + but;
  text += fmt::format(" for ${} a year, or ${} a million output tokens.{}",
                      with_commas(*winner->cost.total),
                      number_text(*winner->unit.million_output, 3), but);
  if (!winner->cache_advice.empty()) text += " " + winner->cache_advice;
  std::vector<std::string> unpriced;
  for (const SizedCandidate& other : result.candidates) {
    if (other.feasible() && !other.cost.total) unpriced.push_back(other.name);
  }
  if (!unpriced.empty())
    text += fmt::format(" Without a price, and so perhaps cheaper: {}.", join(unpriced, ", "));
  if (const auto margin = result.ranking.margin())
    text += fmt::format(" The runner-up costs {:.0f}% more.", 100 * *margin);
  if (winner->run->standing == Standing::datasheet)
    text +=
        " Some or all of the winner's speed comes from its datasheet, so measure it before you "
        "buy.";
  return text;
}

}  // namespace

void do_job(const SizingQuestion& question, std::size_t job, std::shared_ptr<Ledger> ledger,
            SizingStatus& status, SizeResult& result,
            const std::function<void(std::size_t)>& advance) {
  using enum SizingStage;
  SizingOptions options = question.options;
  options.policy.ledger = std::move(ledger);
  status.update(job, {searching});
  if (job == question.candidates.size()) {
    result.present = review_present(*question.present, options.for_present());
    status.update(job, {.stage = done, .outcome = result.present->text});
    return advance(2 * follow_up_count);
  }
  const Candidate& candidate = question.candidates[job];
  const auto report = [&](SizingStage stage, const Purchase& best, const std::string& reason) {
    status.update(job, {stage, to_text(best.deployment), best.equipment.gpus,
                        yearly_cost(best.order, candidate.prices).total, reason});
  };
  SizedCandidate& sized = result.candidates[job];
  sized = size_candidate(candidate, options, [&](SizingStage stage, const Deployment& best) {
    report(
        stage,
        purchase_of(with_spares(best, candidate.cluster(), options.nodes_down), candidate, options),
        "");
  });
  if (!sized.found()) {
    for (const Remedy& other : other_engines(sized, options)) sized.reason += "; but " + other.text;
    status.update(job, {.stage = done, .outcome = sized.reason});
    return advance(2 * follow_up_count);
  }
  require_checkable_caps(sized, sized.cost, options);
  report(ranging, sized.purchase, sized.reason);
  advance(follow_up_count);
  options.policy.has_cells = sized.has_cells;
  options.policy.glance_load = sized.glance_load;
  options.policy.count_steps /= 4;  // Nothing is bought by what follows.
  const Band slowness = slowness_of(sized);
  std::vector<Remedy> by_engine;
  const std::array<std::function<void()>, follow_up_count> follow_ups{
      [&] { sized.if_faster = purchase_if(sized, options, slowness.low, 1); },
      [&] { sized.if_slower = purchase_if(sized, options, slowness.high, 1); },
      [&] { sized.at_half_load = purchase_if(sized, options, 1, 0.5); },
      [&] { sized.at_double_load = purchase_if(sized, options, 1, 2); },
      [&] { sized.highest_load = highest_load(sized, options); },
      [&] { sized.curve = load_curve(sized, options); },
      [&] { sized.remedies = remedies(sized, options); },
      [&] { by_engine = other_engines(sized, options); }};
  parallel_for(follow_up_count, [&](std::size_t task) {
    follow_ups.at(task)();
    advance(1);
  });
  sized.remedies.insert(sized.remedies.end(), by_engine.begin(), by_engine.end());
  sized.starved = starvation(*sized.run, sized.scenario.system);
  derive_figures(sized, options);
  report(done, sized.purchase, sized.reason);
}

SizeResult answer(const SizingQuestion& question, SizingStatus& status, Colleagues* colleagues,
                  const Progress& progress) {
  SizeResult result{
      .options = question.options, .scenario = question.common(), .warnings = question.warnings};
  result.candidates.resize(question.candidates.size());
  const std::size_t jobs = status.names().size();
  std::atomic<std::size_t> done = 0;
  // A search takes about as long as all that follows it.
  const auto advance = [&](std::size_t steps) {
    if (progress) progress("sizing", done += steps, 2 * follow_up_count * jobs);
  };
  advance(0);
  for (const bool is_theirs : {false, true}) {
    parallel_for(jobs, [&](std::size_t job) {
      if (is_theirs == (colleagues != nullptr && colleagues->have(job)))
        do_job(question, job, is_theirs ? colleagues->ledger_of(job) : nullptr, status, result,
               advance);
    });
  }
  result.seeds = static_cast<int>(Trials(result.scenario, result.options.policy).seeds().size());
  for (const SizedCandidate& sized : result.candidates) {
    if (sized.found()) result.seeds = std::min(result.seeds, sized.seeds);
  }
  for (const SizedCandidate& sized : result.candidates)
    warn_about(sized, question.warnings, result.warnings);
  rank_candidates(result);
  result.summary = summary_of(result);
  return result;
}

SizeResult answer(const SizingQuestion& question, const Progress& progress) {
  SizingStatus status(question);
  return answer(question, status, nullptr, progress);
}

Value size(const Value& document, const Progress& progress) {
  return describe(answer(load_question(document), progress));
}

}  // namespace rackcast
