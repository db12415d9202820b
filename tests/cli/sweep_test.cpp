#include "base/io/files.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

class SweepCommand : public ::testing::Test {
 protected:
  /// Starts the sweep, and signals it once `ready` holds.
  Outcome signalled(const std::string& options, const std::string& ready,
                    const std::string& signal) const {
    return shell(sweep_ + options + " & for i in $(seq 2000); do " + ready +
                 " && break; sleep 0.005; done; kill -" + signal + " $!; wait $!");
  }

  const Scratch scratch_;
  const std::string scenario_ = scratch_.write("sweep.yaml", R"(
model: llama-3.1-8b
cluster: hgx-h100
workload: {rate: 20, requests: 100, input_tokens: {median: 500, p99: 2000}, output_tokens: 32}
sweep: {seed: {from: 1, to: 40}, deployment.tp: [1, 2, 3]}
)");
  const std::string sweep_ = "env XDG_CACHE_HOME=" + scratch_.path("cache") + " rackcast sweep " +
                             scenario_ + " --format csv";
  const std::string output_ = scratch_.path("points.csv");
};

TEST_F(SweepCommand, PrintsTheFrontAsATableAndAPlot) {
  const Outcome outcome = shell(
      "rackcast sweep scenarios/sweep.yaml --set workload.output_tokens=20 --set "
      "'sweep={deployment: auto, workload.concurrency: [4]}'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "Pareto front"));
  EXPECT_TRUE(contains(outcome.out, "*"));
  EXPECT_EQ(shell(sweep_ + " --set 'sweep.seed={from: 1, to: 1e12}'").status, 2);
}

TEST_F(SweepCommand, ThreeRanksGiveTheSameBytesAsOneThread) {
  if (!is_file(binary_path("rackcast-mpi.so"))) GTEST_SKIP() << "built without MPI";
  const Outcome ranked = shell(on_three_ranks + sweep_);
  EXPECT_EQ(ranked.status, 0) << ranked.err;
  EXPECT_FALSE(contains(ranked.err, "rank 0 does all"));
  EXPECT_TRUE(ranked.out.starts_with("seed,deployment.tp,status,pareto,gpus,nodes,ttft_ms.mean"));
  EXPECT_EQ(ranked.out, shell(sweep_ + " --threads 1").out);
}

TEST_F(SweepCommand, AKilledSweepResumesToTheSameBytes) {
  const std::string options = " --set workload.requests=600 -o " + output_;
  const std::string journal = output_ + ".partial";
  EXPECT_NE(signalled(options + " --threads 1",
                      "test -f " + journal + " && test $(wc -l < " + journal + ") -gt 3", "KILL")
                .status,
            0);
  EXPECT_FALSE(is_file(output_));
  const Outcome resumed = shell(sweep_ + options);
  EXPECT_TRUE(contains(resumed.err, "resuming"));
  EXPECT_EQ(read_text(output_), shell(sweep_ + " --set workload.requests=600").out);
  EXPECT_FALSE(is_file(journal));
}

TEST_F(SweepCommand, AFullDiskLosesNoFinishedPoint) {
  const std::string expected = shell(sweep_).out;
  const Outcome limited = shell("ulimit -f 8; " + sweep_ + " -o " + output_);
  EXPECT_EQ(limited.status, 1);
  EXPECT_FALSE(is_file(output_));
  const Outcome resumed = shell(sweep_ + " -o " + output_);
  EXPECT_TRUE(contains(resumed.err, "resuming"));
  EXPECT_EQ(resumed.out, expected);

  EXPECT_EQ(shell(sweep_ + " > /dev/full").status, 1);
  const Outcome rescued = shell(sweep_);
  EXPECT_TRUE(contains(rescued.err, "120 of 120 points finished"));
  EXPECT_EQ(rescued.out, expected);
}

TEST_F(SweepCommand, AnInterruptionWithoutAnOutputFileKeepsThePoints) {
  // The mask of caught signals gains SIGTERM, bit 15, once the sweep has begun.
  const Outcome stopped = signalled(" --set 'sweep.seed={from: 1, to: 100000}'",
                                    "grep -q '^SigCgt:.*[4-7c-f]...$' /proc/$!/status", "TERM");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_EQ(stopped.out, "");
  EXPECT_TRUE(contains(stopped.err, "kept in " + scratch_.path("cache")));
}

}  // namespace
}  // namespace rackcast::testing
