#include "base/document.hpp"
#include "base/io/files.hpp"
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
  const Outcome sized = shell(small_rfp + " --scenario " + scratch.path("won.yaml") + " --rfp " +
                              scratch.path("rfp.html"));
  ASSERT_EQ(sized.status, 0) << sized.err;
  for (const char* part :
       {"cheapest", "Does the winner change?", "vllm serve", "the SLO holds with 1 node down"}) {
    EXPECT_TRUE(contains(sized.out, part));
  }
  EXPECT_TRUE(contains(read_text(scratch.path("rfp.html")), "Form for the reply"));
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

TEST(SizeCommand, GivesTheSameBytesOnThreeRanks) {
  if (!is_file(binary_path("rackcast-mpi.so"))) GTEST_SKIP() << "built without MPI";
  const std::string command = small_rfp + " --format json";
  const Outcome ranked = shell(on_three_ranks + command);
  EXPECT_EQ(ranked.status, 0) << ranked.err;
  EXPECT_FALSE(contains(ranked.err, "rank 0 does all"));
  EXPECT_EQ(ranked.out, shell(command).out);
}

TEST(SizeCommand, ShowsItsProgressAndPrintsWhatIsKnownWhenItIsInterrupted) {
  const Scratch scratch;
  // A month of this takes hours to judge whole, and a second to size by its peak.
  const std::string month = scratch.write("month.yaml", R"(
model: llama-3.1-8b
workload: {schedule: [{duration: 700 h, rate: 40}, {duration: 20 h, rate: 60}], input_tokens: 2000, output_tokens: 4}
slo: {ttft: {p90: 1 s}}
candidates: [{name: ours, cluster: hgx-h200, deployment: {tp: 1}}]
)");
  const std::string log = scratch.path("log");
  const Outcome stopped = shell(
      "rackcast size " + month + " --format json --scenario " + scratch.path("won.yaml") + " 2> " +
      log + " & for i in $(seq 2000); do grep -q 'ours: judging it whole; best so far' " + log +
      " && break; sleep 0.05; done; kill -INT $!; wait $!");
  EXPECT_EQ(stopped.status, 1);
  const Value known = parse_json(stopped.out, "size");
  EXPECT_TRUE(known.at("unfinished").as_bool());
  EXPECT_TRUE(known.at("summary").as_text().starts_with("UNFINISHED"));
  EXPECT_EQ(known.find_path("candidates.0.best_gpus")->as_number(), 8);
  EXPECT_FALSE(known.find_path("candidates.0.is_final")->as_bool());
  EXPECT_FALSE(is_file(scratch.path("won.yaml")));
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
