#include "sim/report/sweep/sweep_page.hpp"

#include "sim/study/sweep/runner.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Page page_of_sweep(const Value& document) {
  const SweepSpace space(document);
  PointTable table(space);
  fill(table);
  return sweep_page(table.result(), document);
}

TEST(SweepPage, TheTerminalCountsAndPlotsEachKindOfPoint) {
  const std::string text = to_text(
      page_of_sweep(yaml("{model: llama-3.1-8b, cluster: hgx-h200, slo: {tpot: {mean: 8 ms}},"
                         " sweep: {deployment.tp: [1, 3], workload.rate: [1, 5000]},"
                         " workload: {requests: 20, input_tokens: 200, output_tokens: 8}}")));
  EXPECT_TRUE(contains(text, "2 simulated, 2 infeasible; 1 met and 1 missed; 1 on the Pareto"));
  EXPECT_TRUE(contains(text, "meets the SLO is deployment.tp 1, workload.rate 1,"));
  EXPECT_TRUE(contains(text, "(x missed, * on the front)"));
  EXPECT_TRUE(contains(text, "deployment.tp 3, workload.rate 1, and 1 more:"));
}

TEST(SweepPage, ShowsTheMemoryThatARunOfThePointHas) {
  const Value document = yaml(
      "{model: llama-3.1-8b, cluster: hgx-h200, sweep: {seed: [1]},"
      " workload: {rate: 1, requests: 3, input_tokens: 100, output_tokens: 4}}");
  const Memory memory = make_plan(read_scenario(document)).pools.front().memory;
  const std::string html = to_html(page_of_sweep(document));
  for (const Bytes size : {memory.kv, memory.activations + memory.runtime, memory.total})
    EXPECT_TRUE(contains(html, ">" + to_text(size) + "<"));
}

}  // namespace
}  // namespace rackcast::testing
