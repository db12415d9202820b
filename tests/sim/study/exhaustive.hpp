// Small sizing questions, and their answers by trying every deployment.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/document.hpp"
#include "base/parallel.hpp"
#include "sim/study/size/result.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

/// Short replies, a tight limit on waiting and one seed keep the runs short.
inline Value question(const std::string& overrides = "{}") {
  Value document = yaml(R"(
model: llama-3.1-8b
workload: {rate: 40, requests: 200, input_tokens: {min: 1000, max: 3000}, output_tokens: 16}
slo: {ttft: {p90: 300 ms}, tpot: {p90: 30 ms}}
candidates: [hgx-h100]
sizing: {tp: [1, 2], pp: 1, cp: 1, pools: 1, max_batch_tokens: 2048, seeds: 1, max_requests: 400}
)");
  document.merge(yaml(overrides));
  return document;
}

inline constexpr int most_exhaustive_gpus = 16;

/// Every deployment of the space that uses exactly so many GPUs.
inline std::vector<Deployment> deployments_of(const SearchSpace& space, int gpus) {
  const auto pools_of = [&](Phase phase, int pool_gpus) {
    std::vector<PoolSpec> pools;
    for (const int tp : space.tp) {
      for (const int pp : space.pp) {
        for (const int tokens : space.max_batch_tokens) {
          if (pool_gpus % (tp * pp) != 0) continue;
          Value engine = Value::map({{"max_batch_tokens", tokens}});
          if (!space.max_batch_size.empty()) engine.set("max_batch_size", space.max_batch_size[0]);
          pools.push_back({phase, {.replicas = pool_gpus / (tp * pp), .tp = tp, .pp = pp}, engine});
        }
      }
    }
    return pools;
  };
  std::vector<Deployment> all;
  for (const PoolSpec& pool : pools_of(Phase::both, gpus)) {
    if (space.has_pools(1)) all.push_back({{pool}});
  }
  for (int prefills = 1; space.has_pools(2) && prefills < gpus; ++prefills) {
    for (const PoolSpec& prefill : pools_of(Phase::prefill, prefills)) {
      for (const PoolSpec& decode : pools_of(Phase::decode, gpus - prefills))
        all.push_back({{prefill, decode}});
    }
  }
  return all;
}

/// The search's answer passes, and no deployment with a smaller footprint does. The footprint is
/// what has to be bought: it counts the gaps that keep each replica inside one node.
inline std::optional<Deployment> expect_exhaustive_answer(const std::string& overrides) {
  const SizingQuestion asked = load_question(question(overrides));
  const SearchSpace& space = asked.options.space;
  const ClusterSpec& cluster = asked.common().system.cluster;
  std::optional<Deployment> found =
      find_cheapest(Trials(asked.common(), asked.options.policy), space).best;
  const Trials afresh(asked.common(), asked.options.policy);
  int most = most_exhaustive_gpus;
  if (found) {
    EXPECT_TRUE(afresh.passes(*found, Rigour::all_seeds));
    most = std::min(most, footprint(*found, cluster) - 1);
  }
  // Each trial would begin with this bound on its pools, so it is asked once for each. Nor is a
  // pool bought that would not start with 1 GiB less, which is the memory model's error.
  std::map<std::string, bool> ruled_out;
  const auto is_ruled_out = [&](const PoolSpec& pool) {
    const auto [known, is_new] =
        ruled_out.try_emplace(fmt::format("{} {} {}", name_of(pool.phase), to_text(pool.layout),
                                          to_json(pool.engine, false)),
                              true);
    if (!is_new) return known->second;
    try {
      const ScenarioSpec alone = afresh.scenario_for({{pool}});
      const Plan plan = make_plan(alone);
      const Memory& memory = plan.pools.front().memory;
      const auto longest = static_cast<std::int32_t>(alone.workload.longest_request());
      known->second = memory.sequence_bytes(longest) + gibibytes(1) > memory.kv ||
                      exceeds_every_bound(alone, plan);
    } catch (const Infeasible&) {
      // It does not fit.
    }
    return known->second;
  };
  for (int gpus = 1; gpus <= most; ++gpus) {
    std::vector<Deployment> all = deployments_of(space, gpus);
    std::erase_if(
        all, [&](const Deployment& each) { return std::ranges::any_of(each.pools, is_ruled_out); });
    parallel_for(all.size(), [&](std::size_t index) {
      const Deployment& smaller = all[index];
      // One that passes only a short run could not be bought.
      EXPECT_FALSE(footprint(smaller, cluster) <= most &&
                   afresh.passes(smaller, Rigour::all_seeds) &&
                   afresh.passes(smaller, Rigour::proof))
          << to_text(smaller) << " passes, but the search gave "
          << (found ? to_text(*found) : "none") << " for " << overrides;
    });
  }
  return found;
}

/// With one pool or two. The prompts are from half of `input` to all of it.
inline std::string two_pool_question(std::string_view model, std::string_view engine,
                                     std::int64_t rate, int input, int output, std::int64_t ttft_ms,
                                     std::int64_t tpot_ms) {
  return fmt::format(
      "{{model: {}, engine: {}, precision: fp8, workload: {{rate: {}, input_tokens: {{min: {}, "
      "max: {}}}, output_tokens: {}}}, slo: {{ttft: {{p90: {} ms}}, tpot: {{p90: {} ms}}}}, "
      "sizing: {{tp: [1, 2, 4], pp: [1, 2], ep: 1, dp: 1, pools: [1, 2], max_batch_tokens: [2048, "
      "8192], max_batch_size: 256, max_requests: 1600}}}}",
      model, engine, rate, input / 2, input, output, ttft_ms, tpot_ms);
}

}  // namespace rackcast::testing
