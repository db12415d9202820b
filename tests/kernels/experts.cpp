#include <algorithm>
#include <cmath>

#include "base/math/random.hpp"
#include "tests/kernels/support.hpp"

namespace rackcast::testing {
namespace {

ExpertShape deepseek_experts(int ep, Routing routing = {}) {
  return {7168, 2048, 256, 8, 1, ep, Precision::fp8_block, std::move(routing)};
}

/// The mean over many batches of the busiest rank's load, when tokens pick distinct experts.
ExpertLoad drawn_load(const ExpertShape& shape, int tokens) {
  constexpr int draws = 150;
  Random random(1);
  ExpertLoad mean;
  for (int draw = 0; draw < draws; ++draw) {
    std::vector<int> last_token(shape.experts, -1);
    std::vector<ExpertLoad> ranks(shape.ep);
    for (int pick = 0; pick < tokens * shape.top_k;) {
      const auto expert = random.integer(0, shape.experts - 1);
      if (last_token[expert] == pick / shape.top_k) continue;
      ExpertLoad& rank = ranks[expert % shape.ep];
      rank.active_experts += last_token[expert] < 0 ? 1 : 0;
      rank.assignments += 1;
      last_token[expert] = pick++ / shape.top_k;
    }
    mean.active_experts +=
        std::ranges::max(ranks, {}, &ExpertLoad::active_experts).active_experts / draws;
    mean.assignments += std::ranges::max(ranks, {}, &ExpertLoad::assignments).assignments / draws;
  }
  return mean;
}

TEST(Experts, MixtralReadsOnlyTheExpertsThatItsBatchPicks) {
  const ExpertShape mixtral{4096, 14336, 8, 2};
  EXPECT_DOUBLE_EQ(busiest_rank_load(mixtral, 1).active_experts, 2);
  EXPECT_DOUBLE_EQ(busiest_rank_load(mixtral, 3).active_experts, 4.625);
  for (const double batch : {2, 8, 64}) {
    EXPECT_NEAR(busiest_rank_load(mixtral, batch).active_experts, 8 * (1 - std::pow(0.75, batch)),
                1e-9);
    EXPECT_DOUBLE_EQ(busiest_rank_load(mixtral, batch).assignments, 2 * batch);
  }
  const KernelModel model = kernels_on("h200");
  EXPECT_NEAR(us(model.experts(mixtral, 3)) / us(model.experts(mixtral, 1)), 4.625 / 2, 0.45);
}

TEST(Experts, TheBusiestRankMatchesRandomDraws) {
  for (const int ep : {2, 8, 64}) {
    for (const int tokens : {1, 16, 256}) {
      const ExpertLoad drawn = drawn_load(deepseek_experts(ep), tokens);
      const ExpertLoad load = busiest_rank_load(deepseek_experts(ep), tokens);
      EXPECT_NEAR(load.assignments / drawn.assignments, 1, 0.1) << ep << " " << tokens;
      EXPECT_NEAR(load.active_experts / drawn.active_experts, 1, 0.1) << ep << " " << tokens;
    }
  }
}

TEST(Experts, BalancedRoutingDealsEvenly) {
  const ExpertLoad load = busiest_rank_load(deepseek_experts(8, {Routing::Kind::balanced}), 16);
  EXPECT_DOUBLE_EQ(load.assignments, 16);
  EXPECT_DOUBLE_EQ(load.active_experts, 16);
}

TEST(Experts, SkewLoadsOneRankAndRebalancingRelievesIt) {
  const auto load = [](Routing routing) {
    return busiest_rank_load(deepseek_experts(64, std::move(routing)), 8192).assignments;
  };
  const double even = 8192.0 * 8 / 64;
  const double skewed = load({Routing::Kind::power_law, 1.2});
  const double placed =
      load({.kind = Routing::Kind::power_law, .exponent = 1.2, .rebalanced = true});
  const double copied = load({.kind = Routing::Kind::power_law, .exponent = 1.2, .redundant = 64});
  EXPECT_GT(skewed, 2 * even);
  // With four experts a rank, the hottest one alone sets the pace, wherever it is placed.
  EXPECT_LE(placed, skewed);
  ExpertShape narrow = deepseek_experts(8, {Routing::Kind::power_law, 1.2});
  const double unplaced = busiest_rank_load(narrow, 8192).assignments;
  narrow.routing.rebalanced = true;
  EXPECT_LT(busiest_rank_load(narrow, 8192).assignments, 0.8 * unplaced);
  EXPECT_LT(copied, placed);
  EXPECT_GE(copied, even);
}

TEST(Experts, CountsSetTheSkew) {
  Routing routing{.kind = Routing::Kind::counts, .counts = std::vector<double>(256, 5)};
  const ExpertLoad uniform = busiest_rank_load(deepseek_experts(8), 100);
  EXPECT_NEAR(busiest_rank_load(deepseek_experts(8, routing), 100).assignments, uniform.assignments,
              1e-6);
  std::fill_n(routing.counts.begin(), 128, 0);
  EXPECT_NEAR(busiest_rank_load(deepseek_experts(1, routing), 1e4).active_experts, 128, 1e-6);
}

TEST(Experts, ARankThatIsSentItsTokensSkipsTheOthers) {
  const KernelModel model = kernels_on("b200", "sglang");
  ExpertShape shape = deepseek_experts(64);
  const double sees_all = us(model.experts(shape, 16384));
  shape.dispatched = true;
  EXPECT_LT(us(model.experts(shape, 16384)), 0.7 * sees_all);
}

}  // namespace
}  // namespace rackcast::testing
