#include "base/document.hpp"
#include "sim/plan/cache/handover.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

std::string fault_of(const std::string& changes) {
  return error_of([&] { make_plan(scenario_with(changes)); });
}

TEST(Layout, FaultsNameTheKeyAndWhatWouldWork) {
  EXPECT_TRUE(contains(fault_of("deployment:\n  tp: 3"),
                       "test.yaml:2: deployment.tp: tp 3 does not split"));
  EXPECT_TRUE(contains(fault_of("deployment: {tp: 3}"), "1, 2, 4, 8, 16, 32"));
  EXPECT_TRUE(contains(fault_of("deployment: {tp: 2, ep: 2}"), "no routed experts"));
  EXPECT_TRUE(contains(fault_of("deployment: {pp: 33}"), "32 layers"));
  EXPECT_TRUE(contains(fault_of("deployment: {pp: 2, stage_layers: [10, 10]}"), "add up to 32"));
  EXPECT_TRUE(contains(fault_of("deployment: {replica: 2}"), "replicas"));
  EXPECT_TRUE(contains(fault_of("{model: deepseek-r1, deployment: {dp: 72, ep: 72}}"),
                       "redundant_experts: 32"));
  EXPECT_TRUE(
      contains(fault_of("{model: deepseek-r1, deployment: {dp: 4, ep: 8}}"), "must divide"));
  EXPECT_TRUE(contains(fault_of("engine: {max_batch_token: 5}"), "max_batch_tokens"));
  EXPECT_TRUE(
      contains(fault_of("{cluster: {preset: hgx-h200, nodes: 1}, deployment: {replicas: 9}}"),
               "needs 2 nodes"));
}

TEST(Placement, ReplicasStayInsideADomainWhereThereIsRoom) {
  ClusterSpec cluster = load_cluster("gb200-nvl72");
  EXPECT_EQ(place({{.replicas = 5, .tp = 16}}, cluster).pools[0][4][0].front(), 72);
  cluster.nodes = 20;
  EXPECT_EQ(place({{.replicas = 5, .tp = 16}}, cluster).pools[0][4][0].front(), 64);
}

TEST(Placement, TensorParallelismGetsTheFastLinksUnlessOverridden) {
  const std::string layout = "{model: llama-3.1-70b, deployment: {tp: 8, pp: 2";
  const RunResult natural = run_with(layout + "}}");
  EXPECT_EQ(natural.plan.pools[0].replicas[0].gpus[1], (Group{8, 9, 10, 11, 12, 13, 14, 15}));
  EXPECT_TRUE(natural.plan.warnings.empty());

  const RunResult crossed = run_with(layout + ", placement: {order: [pp, tp]}}}");
  EXPECT_EQ(crossed.plan.pools[0].replicas[0].gpus[1], (Group{1, 3, 5, 7, 9, 11, 13, 15}));
  EXPECT_TRUE(contains(crossed.plan.warnings.at(0).text, "tp 8 crosses a slow tier"));
  EXPECT_GT(mean_ms(crossed, Metric::tpot), 1.1 * mean_ms(natural, Metric::tpot));
}

TEST(Placement, ADeadNodeLosesItsReplicas) {
  const RunResult result = run_with(
      "{cluster: {preset: hgx-h200, nodes: 2, dead_nodes: [0]}, deployment: {replicas: 4, tp: 4}}");
  EXPECT_EQ(result.plan.pools[0].replicas.size(), 2);
  EXPECT_EQ(result.plan.gpus, 16);
  EXPECT_EQ(result.outcome.metrics.requests.completed, 20);
  EXPECT_THROW(
      run_with("{cluster: {preset: hgx-h200, nodes: 2, dead_nodes: [0]}, deployment: {tp: 16}}"),
      Infeasible);
}

TEST(Handover, EveryReceiverGetsItsShardWhateverTheSendersLayout) {
  for (const char* prefill : {"{tp: 2}", "{tp: 8}", "{tp: 2, pp: 3}", "{tp: 1, cp: 3}"}) {
    const Plan plan = make_plan(scenario_with(
        fmt::format("deployment: {{prefill: {}, decode: {{tp: 4, pp: 2}}}}", prefill)));
    std::vector<Transfer> transfers;
    handover_transfers({plan.pools[0]}, {plan.pools[1]}, 1000, transfers);
    for (int stage = 0; stage < 2; ++stage) {
      for (const int gpu : plan.pools[1].replicas[0].gpus[stage]) {
        Bytes received;
        for (const Transfer& transfer : transfers)
          received += transfer.to == gpu ? transfer.size : Bytes();
        EXPECT_NEAR(received / cache_bytes(plan.pools[1].stages[stage], 1000), 1, 1e-9) << prefill;
      }
    }
  }
}

}  // namespace
}  // namespace rackcast::testing
