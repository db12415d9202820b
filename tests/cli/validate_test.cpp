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

TEST(ValidateCommand, ShowsADeliverysTestsAsTextAndAsHtml) {
  const Scratch scratch;
  const std::string tests = scratch.write("tests.yaml", R"(
format: 1
candidates:
  - cluster: ours
    gemm: [{dtype: bf16, least_tflops: 500}]
    all_reduce: []
    scenario:
      model: llama-3.1-8b
      cluster: hgx-h100
      workload: {rate: 1, input_tokens: 99, output_tokens: 9}
      slo: {ttft: {p90: 1 s}})");
  const std::string links = scratch.write(
      "links.csv", "op,library,nodes,gpus,bytes,latency_us\nall_reduce,nccl,1,8,8,9\n");
  const Outcome outcome = shell("rackcast validate " + links + " --accept " + tests + " --html " +
                                scratch.path("a.html"));
  EXPECT_EQ(outcome.status, 3) << outcome.err;
  for (const std::string& page : {outcome.out, read_text(scratch.path("a.html"))}) {
    for (const char* part :
         {"Acceptance tests of ours", "Not accepted.", "bf16 GEMM, best shape", "not measured"})
      EXPECT_TRUE(contains(page, part)) << part;
  }
}

}  // namespace
}  // namespace rackcast::testing
