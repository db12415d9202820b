#include "base/document.hpp"
#include "base/io/files.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

TEST(Init, WritesAScenarioThatRunsAndMeetsItsSlo) {
  const Scratch scratch;
  const Outcome run = shell("cd " + scratch.path("") +
                            " && rackcast init >&2 && rackcast run scenario.yaml --format json");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_TRUE(parse_json(run.out, "result").at("slo").at("met").as_bool());
  EXPECT_EQ(read_text(scratch.path("scenario.yaml")), shell("rackcast init -").out);
}

TEST(Init, NeverOverwrites) {
  const Scratch scratch;
  const std::string path = scratch.write("mine.yaml", "model: ours\n");
  const Outcome init = shell("rackcast init " + path);
  EXPECT_EQ(init.status, 2);
  EXPECT_TRUE(contains(init.err, "exists already"));
  EXPECT_EQ(read_text(path), "model: ours\n");
}

TEST(Init, LeavesNothingWhereItCannotWrite) {
  const Scratch scratch;
  EXPECT_EQ(shell("rackcast init " + scratch.path("absent/new.yaml")).status, 2);
  EXPECT_EQ(shell("ulimit -f 1; rackcast init " + scratch.path("new.yaml")).status, 1);
  EXPECT_FALSE(is_file(scratch.path("new.yaml")));
}

}  // namespace
}  // namespace rackcast::testing
