#include "base/document.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

/// The example, on fewer candidates and layouts and a lighter load.
const std::string small_rfp =
    "rackcast size scenarios/rfp.yaml --set 'candidates=[hgx-h200, hgx-b200]' "
    "--set 'workload={rate: 8, input_tokens: {median: 400, p99: 800}, output_tokens: 4}' "
    "--set 'sizing={tp: [2, 4], pp: 1, cp: 1, seeds: 1, max_requests: 200, nodes_down: 1}'";

TEST(SizeCommand, WritesAScenarioThatRunTakes) {
  const Scratch scratch;
  const Outcome sized = shell(small_rfp + " --scenario " + scratch.path("won.yaml"));
  ASSERT_EQ(sized.status, 0) << sized.err;
  for (const char* part :
       {"cheapest", "Does the winner change?", "vllm serve", "the SLO holds with 1 node down"}) {
    EXPECT_TRUE(contains(sized.out, part));
  }
  const Outcome ran = shell("cd / && rackcast run --format json " + scratch.path("won.yaml"));
  EXPECT_TRUE(parse_json(ran.out, "run").at("slo").at("met").as_bool());
}

TEST(SizeCommand, GivesTheSameBytesOnOneCore) {
  const std::string command = small_rfp + " --format json";
  const Outcome all = shell(command);
  ASSERT_EQ(all.status, 0) << all.err;
  EXPECT_EQ(shell("taskset -c $(taskset -cp $$ | sed 's/.*: //; s/[-,].*//') " + command).out,
            all.out);
}

TEST(SizeCommand, ExitsWithThreeAndStillPrintsWhenNothingIsFeasible) {
  const Outcome outcome = shell(
      "rackcast size scenarios/size-qwen3-32b.yaml --set slo.tpot.mean=100us --set "
      "sizing.max_replica_gpus=4 --format json");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_FALSE(parse_json(outcome.out, "size").find_path("candidates.0.feasible")->as_bool());
  EXPECT_TRUE(contains(outcome.err, "tpot mean"));
  EXPECT_EQ(shell("rackcast size scenarios/rfp.yaml --set sizing.headrom=1").status, 2);
}

}  // namespace
}  // namespace rackcast::testing
