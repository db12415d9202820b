// What sets the engines' schedulers apart, and what they do when memory runs out.
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

/// Steps take 10 ms. `rows` are "arrival_s,input,output".
RunResult replay(const std::string& engine, const std::string& rows, const std::string& more = "") {
  const Scratch scratch;
  const std::string trace =
      scratch.write("trace.csv", "arrived_at,num_prefill_tokens,num_decode_tokens\n" + rows);
  return run_with(fmt::format("engine: {{{}, {}}}\nworkload: {{trace: '{}'}}\n{}", engine,
                              fixed_steps(milliseconds(10)), trace, more),
                  {.keep_requests = true});
}

double ttft_ms(const RunResult& result, int request) {
  return in_ms(result.outcome.metrics.records.all().at(request).ttft);
}
double e2e_ms(const RunResult& result, int request) {
  return in_ms(result.outcome.metrics.records.all().at(request).e2e);
}

const std::string decode_then_prompt = "0,10,100\n0.105,4000,1\n";

TEST(Scheduler, APromptThatRunsOutOfRoomDoesNotStarveTheDecodes) {
  for (const char* stages : {"deployment: {pp: 1}", "deployment: {pp: 3}"}) {
    const RunResult result =
        replay("preset: sglang, admission: chunk, max_batch_tokens: 64, kv_capacity_tokens: 700",
               "0,400,100\n0.105,600,1\n", stages);
    EXPECT_EQ(result.outcome.metrics.requests.completed, 2);
    EXPECT_EQ(result.outcome.metrics.requests.preemptions, 1);
  }
}

TEST(Scheduler, VllmMixesChunksWithDecodesWhileSglangStallsThem) {
  EXPECT_NEAR(e2e_ms(replay("preset: vllm, max_batch_tokens: 1001", decode_then_prompt), 0), 1000,
              1e-3);
  EXPECT_NEAR(e2e_ms(replay("preset: sglang, max_batch_tokens: 1000", decode_then_prompt), 0), 1040,
              1e-3);
}

TEST(Scheduler, OnlyTrtllmCutsPromptsAtBlockEnds) {
  const std::string chunks = ", chunked_prefill: true, max_batch_tokens: 100, block_tokens: 32";
  EXPECT_EQ(replay("preset: vllm" + chunks, "0,200,1\n").outcome.pools[0].steps, 2);
  // 96, 96 and 8 tokens.
  EXPECT_EQ(replay("preset: trtllm" + chunks, "0,200,1\n").outcome.pools[0].steps, 3);
}

TEST(Scheduler, AnArrivalMissesTheStepThatIsAlreadyPlanned) {
  EXPECT_NEAR(ttft_ms(replay("overlap_scheduling: false", decode_then_prompt), 1), 15, 1e-3);
  EXPECT_NEAR(ttft_ms(replay("overlap_scheduling: true", decode_then_prompt), 1), 25, 1e-3);
}

TEST(Scheduler, ATrtllmPrefillPoolPlansNoStepAhead) {
  const auto second_ttft = [](const std::string& engine) {
    return ttft_ms(replay(engine + ", max_batch_tokens: 100, chunked_prefill: true",
                          "0,150,1\n0.005,10,1\n", "deployment: {phase: prefill}"),
                   1);
  };
  EXPECT_NEAR(second_ttft("preset: trtllm"), 15, 1e-3);
  EXPECT_NEAR(second_ttft("preset: trtllm, overlap_scheduling: true"), 25, 1e-3);
  EXPECT_NEAR(second_ttft("preset: vllm"), 25, 1e-3);
}

TEST(Scheduler, PollingAndBatchWaitsHoldPromptsBack) {
  EXPECT_NEAR(ttft_ms(replay("preset: sglang, overlap_scheduling: false, poll_steps: 30",
                             decode_then_prompt),
                      1),
              215, 1e-3);
  const std::string waiting = "preset: trtllm, overlap_scheduling: false, batch_wait_steps: 20";
  EXPECT_NEAR(ttft_ms(replay(waiting, decode_then_prompt), 1), 215, 1e-3);
  EXPECT_NEAR(ttft_ms(replay(waiting, decode_then_prompt + "0.105,4000,1\n"), 1), 15, 1e-3);
}

TEST(Scheduler, BalancingWaitsForEveryRankToHaveAPrompt) {
  const std::string layout = "model: qwen3-30b-a3b\ndeployment: {dp: 2, ep: 2}";
  const std::string rows = "0,10,200\n0,10,200\n0.105,100,1\n";
  EXPECT_LT(ttft_ms(replay("preset: trtllm, dp_balancing: false", rows, layout), 2), 30);
  EXPECT_GT(ttft_ms(replay("preset: trtllm, dp_balancing: true", rows, layout), 2), 400);
}

TEST(Scheduler, AtomHoldsPromptsUntilAStepIsWorthTaking) {
  const auto wait = [](int tokens, const std::string& engine) {
    const std::string rows = fmt::format("0,10,200\n0,10,200\n0.105,{0},1\n0.105,{0},1\n", tokens);
    return ttft_ms(replay("preset: atom, max_batch_tokens: 1000, " + engine, rows,
                          "model: qwen3-30b-a3b\ncluster: oam-mi355x\ndeployment: {dp: 2, ep: 2}"),
                   2);
  };
  const double at_once = wait(100, "dp_balancing: false");
  EXPECT_NEAR(wait(100, "dp_balancing_wait_steps: 7") - at_once, 70, 1e-3);
  EXPECT_NEAR(wait(950, "dp_balancing_wait_steps: 7"), at_once, 1e-3);
}

TEST(Scheduler, StaticBatchesWaitForTheirLongestAndGroupingCutsTheWaste) {
  const std::string rows = "0,10,1\n0.001,100,2\n0.001,900,50\n0.001,100,2\n0.001,900,50\n";
  const RunResult padded = replay("preset: static, max_batch_size: 2", rows);
  EXPECT_NEAR(ttft_ms(padded, 3), 9 + 500 + 10, 1e-3);
  EXPECT_EQ(padded.outcome.pools[0].static_padding_tokens, 2 * (800 + 48));
  EXPECT_EQ(replay("preset: static, max_batch_size: 2, length_grouping: true", rows)
                .outcome.pools[0]
                .static_padding_tokens,
            0);
}

TEST(Overflow, APromptLargerThanThePoolIsRejectedAndTheRestFinish) {
  for (const std::string_view engine : names_in(engine_presets())) {
    const RunResult result = replay(fmt::format("preset: {}, kv_capacity_tokens: 1600", engine),
                                    "0,2000,5\n0.1,100,5\n0.2,100,5\n");
    EXPECT_TRUE(result.outcome.metrics.records.all()[0].rejected);
    EXPECT_EQ(result.outcome.metrics.requests.completed, 2);
    EXPECT_TRUE(contains(result.warnings.at(0).text,
                         "1 of 3 requests rejected: too long for the KV cache of 1,600"));
  }
}

TEST(Overflow, ARequestPastTheContextIsRejectedNotCut) {
  const RunResult result = replay("preset: vllm", "0,1000,24\n0.1,1000,25\n",
                                  "model: {preset: llama-3.1-8b, max_context: 1024}");
  EXPECT_EQ(result.outcome.metrics.requests.completed, 1);
  EXPECT_TRUE(contains(result.warnings.at(0).text, "context of 1,024"));
}

TEST(Overflow, ABurstOnASmallPoolPreemptsUnlessRoomIsReserved) {
  const auto burst = [](const char* engine) {
    return run_with(fmt::format("engine: {{preset: {}, kv_capacity_tokens: 8000}}\n", engine) +
                    "workload: {rate: 2000, requests: 200, input_tokens: 512, output_tokens: 256}")
        .outcome.metrics.requests;
  };
  EXPECT_EQ(burst("vllm").completed, 200);
  EXPECT_GT(burst("vllm").preemptions, 0);
  EXPECT_EQ(burst("trtllm").completed, 200);
  EXPECT_EQ(burst("trtllm").preemptions, 0);
}

TEST(Overflow, PastCapacityTtftGrowsWithTheRunAndTheResultSaysSo) {
  const auto overload = [](int requests) {
    return run_with(fmt::format(
        "workload: {{rate: 100, requests: {}, input_tokens: 4000, output_tokens: 50}}", requests));
  };
  const RunResult brief = overload(300);
  EXPECT_TRUE(brief.verdict.saturated);
  EXPECT_TRUE(contains(brief.warnings.at(0).text, "saturated"));
  EXPECT_NEAR(mean_ms(overload(1200), Metric::ttft) / mean_ms(brief, Metric::ttft), 4, 0.4);
}

}  // namespace
}  // namespace rackcast::testing
