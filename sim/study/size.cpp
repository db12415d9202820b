#include "sim/study/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/size/advice.hpp"
#include "sim/study/size/fleet/sizing.hpp"
#include "sim/study/size/job/colleagues.hpp"
#include "sim/study/size/nodes_down.hpp"
#include "sim/study/size/purchase.hpp"
#include "sim/study/size/search/runners_up.hpp"

namespace rackcast {
namespace {

constexpr std::size_t follow_up_count = 8;

void warn_about_evidence(const SizedCandidate& sized, const Warnings& shared, Warnings& warnings) {
  using enum Warning::Kind;
  const std::string service = sized.service.empty() ? "" : sized.service + ": ";
  const auto warn = [&](Warning::Kind kind, const std::string& text) {
    if (!shared.has({kind, service + text})) warnings.add(kind, sized.name + ": " + service + text);
  };
  for (const Warning& warning : sized.run->warnings) warn(warning.kind, warning.text);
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
}

void warn_about(const SizedCandidate& sized, const Warnings& shared, Warnings& warnings) {
  using enum Warning::Kind;
  if (!sized.found()) return;
  const auto warn = [&](Warning::Kind kind, const std::string& text) {
    warnings.add(kind, sized.name + ": " + text);
  };
  for (const SizedCandidate& part : parts_of(sized)) warn_about_evidence(part, shared, warnings);
  if (sized.fleet) {
    for (const std::string& note : sized.fleet->notes) warn(layout, note);
  }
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

/// With an availability, the present cluster too must do without the nodes that may be down.
SizingOptions options_for_present(const Candidate& present, SizingOptions options) {
  if (const auto& availability = options.availability) {
    const int nodes = present.cluster().nodes.value_or(
        nodes_of(present.scenario.system.deployment, present.cluster()));
    while (share_with_at_most(options.nodes_down, nodes, *availability) < availability->target)
      ++options.nodes_down;
  }
  return options.for_present();
}

/// `fleet` is null for a single purchase.
void follow_up(const FleetSizing* fleet, SizingOptions options, SizedCandidate& sized,
               const std::function<void(std::size_t)>& advance) {
  options.policy.has_cells = sized.has_cells;
  options.policy.glance_load = sized.glance_load;
  options.policy.count_steps /= 4;  // Nothing is bought by what follows.
  const Band slowness = slowness_of(sized);
  const auto what_if = [&](double slower, double load) {
    std::optional<Purchase> other = fleet != nullptr ? fleet->purchase_if(slower, load)
                                                     : purchase_if(sized, options, slower, load);
    // Its short runs may be luckier than those that proved the purchase, or less lucky.
    const int more = other ? other->equipment.gpus - sized.purchase.equipment.gpus : 0;
    if (slower * load > 1 ? more < 0 : more > 0) other = sized.purchase;
    return other;
  };
  std::vector<Remedy> by_engine;
  const std::array<std::function<void()>, follow_up_count> follow_ups{
      [&] { sized.if_faster = what_if(slowness.low, 1); },
      [&] { sized.if_slower = what_if(slowness.high, 1); },
      [&] { sized.at_half_load = what_if(1, 0.5); },
      [&] { sized.at_double_load = what_if(1, 2); },
      [&] {
        sized.highest_load =
            fleet != nullptr ? fleet->highest_load() : highest_load(sized, options);
      },
      [&] { sized.curve = load_curve(sized, options); },
      [&] { sized.remedies = remedies(sized, options); },
      [&] { by_engine = other_engines(sized, options); }};
  constexpr std::size_t of_the_purchase = 4;
  parallel_for(follow_up_count, [&](std::size_t task) {
    if (task < of_the_purchase || sized.services.empty()) follow_ups.at(task)();
    advance(1);
  });
  sized.remedies.insert(sized.remedies.end(), by_engine.begin(), by_engine.end());
  sized.starved = starvation(*sized.run, sized.scenario.system);
  derive_figures(sized, options);
}

void add_lost_layouts(const SizingOptions& options, SizedCandidate& winner) {
  const std::span<SizedCandidate> parts =
      winner.services.empty() ? std::span(&winner, 1) : std::span(winner.services);
  parallel_for(parts.size(), [&](std::size_t index) {
    SizedCandidate& part = parts[index];
    try {
      if (part.search.best && !part.fixed_layout) part.lost = find_lost_layouts(part, options);
    } catch (const Infeasible&) {
      part.lost = {};  // No spares give some loser its availability; the winner still stands.
    }
  });
  if (winner.fleet) return;
  for (RunnerUp& one : winner.lost.runners_up) {
    one.purchase = purchase_of(spared(one.deployment, winner.cluster(), options), winner, options);
    one.purchase->order.undrawn_kw_per_gpu = winner.purchase.order.undrawn_kw_per_gpu;
  }
}

}  // namespace

void do_job(const SizingQuestion& question, std::span<const OwnedLayouts> owned, std::size_t job,
            std::shared_ptr<Ledger> ledger, SizingStatus& status, SizeResult& result,
            const std::function<void(std::size_t)>& advance) {
  using enum SizingStage;
  SizingOptions options = question.options;
  options.policy.ledger = std::move(ledger);
  status.update(job, {searching});
  if (job == question.candidates.size()) {
    result.present =
        review_present(*question.present, options_for_present(*question.present, options));
    status.update(job, {.stage = done, .outcome = result.present->text});
    return advance(2 * follow_up_count);
  }
  const Candidate& candidate = question.candidates[job];
  const auto report = [&](SizingStage stage, const Purchase& best, const std::string& reason) {
    status.update(job, {stage, to_text(best.deployment), best.equipment.gpus,
                        yearly_cost(best.order, candidate.prices).total, reason});
  };
  SizedCandidate& sized = result.candidates[job];
  std::optional<FleetSizing> fleet;
  if (question.services.empty()) {
    sized = size_candidate(candidate, options, [&](SizingStage stage, const Deployment& best) {
      report(stage, purchase_of(spared(best, candidate.cluster(), options), candidate, options),
             "");
    });
  } else {
    fleet.emplace(
        question, owned, job, options, [&](SizingStage stage) { status.update(job, {stage}); },
        sized);
  }
  if (!sized.found()) {
    if (sized.service.empty()) {
      for (const Remedy& other : other_engines(sized, options))
        sized.reason += "; but " + other.text;
    }
    status.update(job, {.stage = done, .outcome = sized.reason});
    return advance(2 * follow_up_count);
  }
  require_checkable_caps(sized, sized.cost, options);
  report(ranging, sized.purchase, sized.reason);
  advance(follow_up_count);
  follow_up(fleet ? &*fleet : nullptr, options, sized, advance);
  report(done, sized.purchase, sized.reason);
}

SizeResult answer(const SizingQuestion& question, SizingStatus& status, Colleagues* colleagues,
                  const Progress& progress) {
  SizeResult result{.options = question.options,
                    .scenario = question.common(),
                    .services = question.services,
                    .warnings = question.warnings};
  result.candidates.resize(question.candidates.size());
  const std::size_t jobs = status.names().size();
  std::atomic<std::size_t> done = 0;
  // A search takes about as long as all that follows it.
  const auto advance = [&](std::size_t steps) {
    if (progress) progress("sizing", done += steps, 2 * follow_up_count * jobs);
  };
  advance(0);
  if (result.owned() != nullptr) status.update(0, {SizingStage::searching});
  const std::vector<OwnedLayouts> owned = owned_layouts(question);
  for (const bool is_theirs : {false, true}) {
    parallel_for(jobs, [&](std::size_t job) {
      if (is_theirs == (colleagues != nullptr && colleagues->have(job)))
        do_job(question, owned, job, is_theirs ? colleagues->ledger_of(job) : nullptr, status,
               result, advance);
    });
  }
  result.seeds = static_cast<int>(Trials(result.scenario, result.options.policy).seeds().size());
  for (const SizedCandidate& sized : result.candidates) {
    if (sized.found()) result.seeds = std::min(result.seeds, sized.seeds);
  }
  for (const SizedCandidate& sized : result.candidates)
    warn_about(sized, question.warnings, result.warnings);
  rank_candidates(result);
  if (result.winner() != nullptr && result.winner()->purchase.equipment.nodes > 0)
    add_lost_layouts(result.options, result.candidates[result.ranking.feasible.front()]);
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
