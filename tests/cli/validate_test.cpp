#include "base/io/files.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

TEST(ValidateCommand, WarnsOfRowsWithoutAPredictionAndPlotsTheRest) {
  const Scratch scratch;
  const std::string path =
      scratch.write("runs.csv",
                    "note,model,cluster,engine,tp,concurrency,requests,input_tokens,output_tokens,"
                    "length_ratio,ttft_ms,tpot_ms\n,qwen3-8b,hgx-h100,vllm,1,2,4,99,9,1,60,7\n,<b>,"
                    "hgx-h100,vllm,1,2,4,99,9,1,60,7\n");
  const Outcome outcome = shell("rackcast validate " + path + " --html " + scratch.path("v.html"));
  EXPECT_TRUE(contains(outcome.err, "1 of 2 rows have no prediction; the first, on line 3"));
  const std::string html = read_text(scratch.path("v.html"));
  EXPECT_TRUE(contains(html, "Line 2: "));
  EXPECT_FALSE(contains(html, "Line 3: "));
  EXPECT_TRUE(contains(html, "&#60;b&#62;"));
}

}  // namespace
}  // namespace rackcast::testing
