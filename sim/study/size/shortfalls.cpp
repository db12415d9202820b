#include "sim/study/size/shortfalls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace rackcast {
namespace {

bool fails_on(const Trials& trials, const Shortfall& fewer, std::uint64_t seed) {
  return !trials.test(fewer.deployment, seed, fewer.rigour).met;
}

/// A seed on which the deployment passes and one replica fewer fails in either pool. Where the two
/// pools fail on different seeds, further ones are tried, and failing that the seed shows the first
/// pool's shortfall.
std::uint64_t deciding_seed(const Trials& trials, const Deployment& deployment,
                            const std::vector<Shortfall>& smaller) {
  constexpr int further_seeds = 20;
  std::vector<std::uint64_t> seeds = trials.seeds();
  if (trials.needs_one_seed(deployment, Rigour::proof)) return seeds.front();
  for (int further = 0; further < further_seeds && !trials.is_large(); ++further)
    seeds.push_back(seeds.back() + 1);
  for (const std::uint64_t seed : seeds) {
    const auto fails = [&](const Shortfall& fewer) { return fails_on(trials, fewer, seed); };
    if (std::ranges::all_of(smaller, fails) && trials.test(deployment, seed, Rigour::proof).met)
      return seed;
  }
  const auto first = std::ranges::find_if(
      trials.seeds(), [&](std::uint64_t seed) { return fails_on(trials, smaller.front(), seed); });
  return first != trials.seeds().end() ? *first : seeds.front();
}

/// Fills in how the shortfall's deployment fails. False where it meets the SLO on every seed.
bool explain_shortfall(const Trials& trials, std::uint64_t preferred, Shortfall& shortfall) {
  std::vector<std::uint64_t> seeds = trials.seeds();
  seeds.insert(seeds.begin(), preferred);
  const auto failed = std::ranges::find_if(
      seeds, [&](std::uint64_t seed) { return fails_on(trials, shortfall, seed); });
  if (failed == seeds.end()) return false;
  shortfall.seed = *failed;
  Finding& finding = shortfall.finding =
      trials.test(shortfall.deployment, *failed, shortfall.rigour);
  if (finding.limit == "memory") finding.reason = "the longest requests do not fit in memory";
  return true;
}

/// For each pool of several replicas. One that was counted on a cell has the most that fail there.
std::vector<Shortfall> with_fewer_replicas(const Trials& trials, const Deployment& deployment) {
  std::vector<Shortfall> one_fewer;
  for (std::size_t pool = 0; pool < deployment.pools.size(); ++pool) {
    if (deployment.pools[pool].layout.replicas == 1) continue;
    Shortfall fewer{deployment.pools[pool].phase, step_below(trials, deployment, pool)};
    if (trials.is_counted_on_cells(deployment, pool)) {
      fewer.rigour = Rigour::all_seeds;
      while (fewer.deployment.pools[pool].layout.replicas > 1 &&
             trials.passes(fewer.deployment, fewer.rigour))
        fewer.deployment = step_below(trials, fewer.deployment, pool);
    }
    one_fewer.push_back(fewer);
  }
  return one_fewer;
}

/// "with one prefill replica fewer"
std::string change_to(const Shortfall& fewer, const Deployment& deployment) {
  const std::size_t pool = fewer.pool == deployment.pools.front().phase ? 0 : 1;
  const int lost =
      deployment.pools[pool].layout.replicas - fewer.deployment.pools[pool].layout.replicas;
  return fmt::format("with {} {}replica{} fewer", lost == 1 ? "one" : with_commas(lost),
                     fewer.pool == Phase::both ? "" : fmt::format("{} ", name_of(fewer.pool)),
                     lost == 1 ? "" : "s");
}

}  // namespace

void gather_evidence(const Trials& trials, const Deployment& deployment, SizedCandidate& sized) {
  const std::vector<Shortfall> one_fewer = with_fewer_replicas(trials, deployment);
  sized.minimum = trials.scenario_for(deployment);
  sized.minimum.seed = deciding_seed(trials, deployment, one_fewer);
  sized.seeds = trials.needs_one_seed(deployment, Rigour::proof)
                    ? 1
                    : static_cast<int>(trials.seeds().size());
  sized.run = trials.result_of(deployment, sized.minimum.seed);
  std::vector<std::string> reasons;
  constexpr std::array where{"", " at the load's peak", " in a cell of the fleet",
                             " in that pool alone"};
  const auto try_smaller = [&](Shortfall shortfall, const std::string& words) {
    if (!explain_shortfall(trials, sized.minimum.seed, shortfall)) return;
    const Finding& finding = shortfall.finding;
    if (reasons.empty()) sized.limit = finding.limit;
    reasons.push_back(words + ", " + finding.reason +
                      where.at(static_cast<std::size_t>(finding.extent)));
    if (!one_fewer.empty()) sized.one_fewer.push_back(std::move(shortfall));
  };
  for (const Shortfall& fewer : one_fewer) try_smaller(fewer, change_to(fewer, deployment));
  const std::optional<Deployment>& smaller = sized.search.next_smaller;
  if (reasons.empty() && smaller && gpus_of(*smaller) < gpus_of(deployment)) {
    try_smaller({Phase::both, *smaller},
                fmt::format("on the most promising smaller layout ({})", to_text(*smaller)));
  }
  sized.limit_text = join(reasons, "; ");
  if (!reasons.empty()) return;
  if (gpus_of(deployment) != sized.search.smallest_fit) {
    sized.limit = "layout";
    sized.limit_text = "one replica of this layout is enough for the stated load";
    return;
  }
  sized.limit = "memory";
  sized.limit_text = fmt::format(
      "this is the smallest layout that holds the model in memory, with {} of weights on each GPU",
      to_text(sized.run->plan.tightest_pool().memory.weights));
}

}  // namespace rackcast
