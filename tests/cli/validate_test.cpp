#include "base/io/files.hpp"
#include "base/io/table.hpp"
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

TEST(ValidateCommand, ReplaysEachRunsSessionsOnItsOwnServer) {
  const Scratch scratch;
  const std::string servers = scratch.write(
      "runs.csv",
      "run,model,cluster,prefix_caching\na,qwen3-8b,hgx-h100,true\nb,qwen3-8b,hgx-h100,false\n");
  const std::string requests = scratch.write(
      "requests.csv",
      "run,arrival_s,session,input_tokens,output_tokens,ttft_ms,e2e_ms\nb,9.5,0,6500,9,200,300\n"
      "a,0,0,6400,9,200,300\nb,0,0,6400,9,200,300\na,9.5,0,6500,9,30,130\n");
  const std::string command = "rackcast validate " + servers + " " + requests;
  const Table table = read_table(scratch.write("out.csv", shell(command + " --format csv").out));
  std::vector<std::string> reused;
  reused.reserve(table.rows.size());
  for (const auto& row : table.rows) reused.push_back(row[table.column("predicted_reused_tokens")]);
  EXPECT_EQ(reused, (std::vector<std::string>{"0", "0", "0", "6400"}));
  EXPECT_TRUE(contains(shell(command + " --where run=a").out, "later turns' ttft_ms p50"));
  EXPECT_TRUE(contains(shell("rackcast validate " + servers).err, "requests beside it"));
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
