#include "sim/report/html_reports.hpp"
#include "sim/study/sweep.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

TEST(SweepPage, ShowsTheMemoryThatARunOfThePointHas) {
  const Value document = yaml(
      "{model: llama-3.1-8b, cluster: hgx-h200, sweep: {seed: [1]},"
      " workload: {rate: 1, requests: 3, input_tokens: 100, output_tokens: 4}}");
  const Memory memory = make_plan(read_scenario(document)).pools.front().memory;
  const std::string html = sweep_html(sweep(document), document);
  for (const Bytes size : {memory.kv, memory.activations + memory.runtime, memory.total})
    EXPECT_TRUE(contains(html, ">" + to_text(size) + "<"));
}

}  // namespace
}  // namespace rackcast::testing
