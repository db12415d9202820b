// The tables, resuming from them, and the cluster file.
#include <filesystem>

#include "base/io/files.hpp"
#include "base/io/table.hpp"
#include "calibrate/findings.hpp"
#include "calibrate/recorder.hpp"
#include "tests/calibrate/fixtures.hpp"
#include "topologies/cluster.hpp"

namespace rackcast::bench {
namespace {

using rackcast::testing::Scratch;
using rackcast::testing::yaml;

class Output : public ::testing::Test {
 protected:
  Journal journal(const Layout& on) const {
    return {scratch_.path("out"), {"h100", "cublaslt", "calibrated-h100", "nccl"}, on};
  }

  Scratch scratch_;
  Layout layout_ = layout_of(2, 2);
  Plan plan_ = plan_for(layout_, {.quick = true, .kernels = false});
  const Stage& survey_ = plan_.stages.front();
};

TEST_F(Output, EachJobHasARowOfItsOwnThatALaterRunFinds) {
  Journal first = journal(layout_);
  int count = 0;
  for (const Stage& stage : plan_.stages) {
    for (const Job& job : stage.jobs) first.append(stage, job, {microseconds(++count), 0.02, 9}, 0);
  }
  const Journal second = journal(layout_);
  count = 0;
  for (const Stage& stage : plan_.stages) {
    for (const Job& job : stage.jobs) EXPECT_EQ(second.find(stage, job), microseconds(++count));
  }
  const Table table = read_table(first.path("gemm.csv"));
  EXPECT_EQ(table.number(3, table.column("spread")), 0.02);
  EXPECT_EQ(table.rows.at(3).at(table.column("where")), "node1:1");
}

TEST_F(Output, HalfARowIsDroppedAndMeasuredAgain) {
  Journal first = journal(layout_);
  for (const int job : {0, 1}) first.append(survey_, survey_.jobs[job], {seconds(1)}, job);
  const std::string path = first.path("gemm.csv");
  const std::string whole = read_text(path);
  std::filesystem::resize_file(path, whole.size() - 1);

  Journal second = journal(layout_);
  EXPECT_TRUE(second.find(survey_, survey_.jobs[0]));
  EXPECT_FALSE(second.find(survey_, survey_.jobs[1]));
  second.append(survey_, survey_.jobs[1], {seconds(1)}, 1);
  EXPECT_EQ(read_text(path), whole);
}

TEST_F(Output, AFolderOfAnotherClusterOrAnEditedTableIsRefused) {
  journal(layout_);
  EXPECT_TRUE(contains(error_of([&] { journal(layout_of(1, 4)); }), "new folder"));
  scratch_.write("out/gemm.csv", "op;gpu\n");
  EXPECT_TRUE(contains(error_of([&] { journal(layout_); }), "gemm.csv:1"));
}

TEST_F(Output, AWrongOrSkippedResultLeavesANoteAndNoRow) {
  Journal rows = journal(layout_);
  Recorder recorder(plan_, rows);
  recorder.record(decode_report(encode({0, 0, 0, {Outcome::Kind::wrong, {}, "rank 0"}})));
  recorder.record(decode_report(encode({0, 1, 1, {Outcome::Kind::skipped, {}, "too big"}})));
  recorder.record(decode_report(encode({0, 2, 2, {.timing = {microseconds(2.125), 0, 5}}})));
  EXPECT_EQ(recorder.pending(survey_).substr(0, 4), "1101");
  EXPECT_NEAR(in_us(*rows.find(survey_, survey_.jobs[2])), 2.125, 1e-6);
  EXPECT_TRUE(contains(recorder.wrong.at(0), "gemm bf16"));
  EXPECT_TRUE(contains(recorder.skipped().at(0), "too big"));
}

TEST(SlowParts, AreThoseMoreThanATenthBehindTheOthers) {
  const std::vector<PeerTime> peers{{"a", seconds(1)},    {"b", seconds(1.09)}, {"c", seconds(1)},
                                    {"d", seconds(1.12)}, {"e", seconds(0.5)},  {"f", seconds(1)}};
  const std::vector<std::string> lines = slower_than_peers(peers, "gemm");
  ASSERT_EQ(lines.size(), 1);
  EXPECT_TRUE(contains(lines[0], "d is 12% slower"));
  EXPECT_TRUE(slower_than_peers(std::span(peers).first(1), "gemm").empty());
}

}  // namespace
}  // namespace rackcast::bench
