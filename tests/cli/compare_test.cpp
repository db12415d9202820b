#include "base/document.hpp"
#include "base/io/files.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

TEST(CompareCommand, SavedResultsGiveWhatTheirScenariosDo) {
  const Scratch scratch;
  const std::string chat = " scenarios/chat.yaml --set workload.requests=300";
  const std::string a = scratch.write("a.json", shell("rackcast run --format json" + chat).out);
  const std::string b =
      scratch.write("b.json", shell("rackcast run --format json --set deployment.tp=4" + chat).out);
  const Outcome saved = shell("rackcast compare --format json " + a + " " + b);
  const Outcome ran =
      shell("rackcast compare --format json scenarios/chat.yaml --set-b deployment.tp=4" + chat);
  ASSERT_EQ(saved.status + ran.status, 0) << saved.err << ran.err;
  for (const char* key : {"summary", "inputs", "figures"})
    EXPECT_EQ(to_json(parse_json(saved.out, "saved").at(key)),
              to_json(parse_json(ran.out, "ran").at(key)));
  EXPECT_TRUE(contains(shell("rackcast compare " + a + " " + b).out, "deployment.tp  8  4"));

  const Outcome changed = shell("rackcast compare --set seed=2 " + a + " " + b);
  EXPECT_EQ(changed.status, 2);
  EXPECT_TRUE(contains(changed.err, "a.json"));
  EXPECT_EQ(shell("rackcast compare " + a + " " + b + " --html " + b).status, 2);
  EXPECT_TRUE(contains(read_text(b), "\"ttft_ms\""));
}

}  // namespace
}  // namespace rackcast::testing
