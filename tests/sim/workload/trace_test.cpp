#include "sim/workload/trace.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "tests/sim/workload/replayed.hpp"

namespace rackcast::testing {
namespace {

constexpr std::string_view three_requests =
    "arrival,input_tokens,output_tokens\n0,1200,7\n1.5,30,8\n4,2000,9\n";

TEST(Trace, EveryLayoutGivesTheSameRequests) {
  const Outline expected{{0, 1200, 7}, {1'500'000'000, 30, 8}, {4'000'000'000, 2000, 9}};
  for (const auto* content : {
           "TIMESTAMP,ContextTokens,GeneratedTokens\n2025-03-01 23:59:58.0000000,1200,7\n"
           "2025-03-01 23:59:59.5,30,8\n2025-03-02 01:00:02+01:00,2000,9\n",
           "arrived_at,num_prefill_tokens,num_decode_tokens\n14,2e3,9\n10.0,1.2k,7\n11.5,30.0,8\n",
           "Timestamp,Model,Request tokens,Response tokens\n5,a,1200,7\n6.5,b,30,8\n9,a,2000,9\n",
           "\uFEFFExport;March;v2\r\n\r\nTIME (MS);PROMPT TOKENS;OUTPUT TOKENS\r\n"
           "0;1.200;7\r\n;;\r\n1.500,0;30;8\r\n4.000;2.000;9\r\n",
           "ts\tisl\tosl\n1740873598123456789\t1200\t7\n1740873599623456789\t30\t8\n"
           "1740873602123456789\t2000\t9\n",
           "Date,Time,Input,Output\n2/28/25,11:59:58 PM,1200,7\n2/28/25,11:59:59.5 PM,30,8\n"
           "3/1/25,12:00:02 AM,2000,9\n",
           R"({"timestamp": 0, "input_length": 1200, "output_length": 7}
              {"output_length": 8, "note": "\"}", "timestamp": 1500, "input_length": "30"}

              {"timestamp": 4000, "input_length": 2000, "output_length": 9, "tags": [["]"]]})",
           R"([{"created": 1740873598.1, "usage": {"prompt_tokens": 1200, "completion_tokens": 7}},
               {"created": 1740873599.6,
                "usage": {"prompt_tokens": 30, "completion_tokens": 8}
               }, {"created": 1740873602.1, "usage": {"prompt_tokens": 2000, "completion_tokens": 9}}])",
       }) {
    EXPECT_EQ(outline_of(play(replayed(content))), expected) << content;
  }
  EXPECT_EQ(outline_of(play(replayed("when,a,b\n0,1200,7\n1500,30,8\n4000,2000,9\n",
                                     "{time_unit: ms, columns: {arrival: when, input_tokens: a, "
                                     "output_tokens: b}}"))),
            expected);
}

TEST(Trace, FailedRequestsAreLeftOutAloud) {
  const Workload workload = replayed(std::string(three_requests) + "5,0,0\n6,0,0\n7,,\n");
  EXPECT_EQ(workload.requests, 3);
  EXPECT_TRUE(contains(workload.notes.at(0), "2 rows with zero tokens"));
  EXPECT_TRUE(contains(workload.notes.at(1), "1 row with no token count"));
}

TEST(Trace, ACancelledRequestCostsItsPrefill) {
  const Workload workload = replayed("arrival_s,input,output\n0,10,5\n1,8000,0\n2,7000,\n");
  EXPECT_EQ(outline_of(play(workload)),
            (Outline{{0, 10, 5}, {1'000'000'000, 8000, 1}, {2'000'000'000, 7000, 1}}));
  EXPECT_EQ(workload.replay->trace->reading.cancelled, 2);
}

TEST(Trace, ManyRequestsWithoutCountsNeedADecision) {
  std::string log = "arrival_s,input,output\n";
  for (int row = 0; row < 40; ++row)
    log += fmt::format("{},{}\n", row, row % 2 == 0 ? "100,10" : ",");
  EXPECT_TRUE(
      contains(trace_error(log), ":3: this is the first of 20 requests without a token count"));
  EXPECT_EQ(replayed(log, "{uncounted_rows: skip}").requests, 20);
  EXPECT_EQ(totals_of(log, "{uncounted_rows: fill}"), (Totals{40, 4000, 400, 0}));
}

TEST(Trace, ARowOfTotalsIsNoRequest) {
  const std::string rows = "id,input,output\n1,100,10\n2,200,20\n3,300,30\n";
  for (const auto* last :
       {"", "Total,600,60\n", ",600,60\n", "合計,600,60\n", "Sum,600,60\nAverage,200,20\n"})
    EXPECT_EQ(totals_of(rows + last, "{rate: 1}"), (Totals{3, 600, 60, 0})) << last;
  EXPECT_EQ(totals_of(rows + "4,600,60\n5,1,1\n", "{rate: 1}").requests, 5);
  EXPECT_EQ(totals_of("arrival_s,input,output\nGrand total,9,2\n0,4,1\n1,5,1\n").requests, 2);
  EXPECT_EQ(totals_of("arrival_s,input,output\n0,4,1\n1,4,1\n2,8,2\n,16,4\n").requests, 3);
}

TEST(Trace, ACellMayHoldAWholePrompt) {
  std::string code;
  for (int line = 0; line < 300; ++line) code += "time;input;output\n# x, \"\"y\"\"\n";
  for (const std::string& prompt : {std::string("int a;\nint b;\nint c;\nint d;"), code}) {
    EXPECT_EQ(totals_of("timestamp,prompt,input_tokens,output_tokens\n0,\"" + prompt +
                        "\",100,10\n1,hi,200,20\n"),
              (Totals{2, 300, 30, 0}));
  }
  EXPECT_EQ(
      totals_of("input,t,prompt_tokens,output_tokens\n# Title,0,100,\nhi,1,200,20\n").requests, 2);
}

TEST(Trace, JsonIsReadAsJson) {
  const Workload workload = replayed(
      R"({"time": "2024\/05\/12 10:00:00", "isl": 1, "osl": 1, "class": "caf\u00e9", "x": NaN,}
         // a remark
         {"time": "2024\/05\/12 10:00:01", "isl": 1, "osl": 1, "class": "café", /* another */
          "hash_ids": [340282366920938463463374607431768211455]})");
  EXPECT_EQ(workload.class_names, std::vector<std::string>{"café"});
  EXPECT_EQ(arrival_times(workload), (Times{0, 1}));
  EXPECT_TRUE(
      contains(trace_error("{\"isl\": 1, \"osl\": 1}\n{\"isl\": 1, \"osl\": 1, \"x\": tru}"),
               ":2: not valid JSON"));
  EXPECT_TRUE(contains(trace_error(R"({"isl": 1, "osl": 1, "isl": 2})"), "isl: appears twice"));
}

TEST(Trace, TheBlockSizeIsTheOneThatNearlyAllRowsShow) {
  const auto log = [](int odd_rows) {
    std::string text = "arrival_s,input,output,hash_ids\n";
    for (int row = 0; row < 60; ++row)
      text += fmt::format("{},{}\n", row, row < odd_rows ? "512,1,7" : "64,1,1 2 3 4");
    return text;
  };
  EXPECT_EQ(replayed(log(1)).replay->trace->block_tokens, 16);
  EXPECT_TRUE(contains(trace_error(log(25)), "workload.block_tokens"));
  EXPECT_EQ(replayed(log(25), "{block_tokens: 48}").replay->trace->block_tokens, 48);
}

TEST(Trace, VidursIdsCoverTheReplyToo) {
  const Workload workload = replayed(
      "arrived_at,num_prefill_tokens,num_decode_tokens,block_hash_ids,block_size\n"
      "0,96,48,\"[0, 1, 2]\",48\n500,96,48,\"[0, 5, 6]\",48\n");
  const Trace& trace = *workload.replay->trace;
  EXPECT_EQ(trace.block_tokens, 48);
  EXPECT_EQ(trace.survey.reusable_tokens, 48);
  EXPECT_EQ(play(workload)[1].prefix.size(), 2U);
}

TEST(Trace, IsRescaledCutAndRepeated) {
  EXPECT_EQ(replayed(three_requests).offered_rate(), 0.5);
  EXPECT_EQ(arrival_times(replayed(three_requests, "{speedup: 2}")), (Times{0, 0.75, 2}));
  EXPECT_EQ(arrival_times(replayed(three_requests, "{rate: 1}")), (Times{0, 0.75, 2}));
  EXPECT_EQ(arrival_times(replayed(three_requests, "{duration: 2 s}")), (Times{0, 1.5}));
  EXPECT_EQ(replayed(three_requests, "{requests: 2}").longest_input(), 1200);
  EXPECT_EQ(replayed(three_requests, "{warmup: 1 s}").warmup_requests, 1);
  EXPECT_EQ(arrival_times(replayed(three_requests, "{requests: 5, repeat: true}")),
            (Times{0, 1.5, 4, 6, 7.5}));
  EXPECT_TRUE(contains(replayed(three_requests, "{requests: 5}").notes.at(0), "only 3"));
  EXPECT_EQ(arrival_times(replayed(three_requests, "{concurrency: 2}")), (Times{0, 0, 1}));
}

TEST(Trace, LengthsAloneTakeTheirArrivalsFromTheScenario) {
  const auto* lengths = "num_prefill_tokens,num_decode_tokens\n10,1\n20,2\n";
  EXPECT_EQ(outline_of(play(replayed(lengths, "{rate: 1e9, arrivals: uniform, requests: 3}"))),
            (Outline{{1, 10, 1}, {2, 20, 2}, {3, 10, 1}}));
  EXPECT_TRUE(contains(trace_error(lengths), "no arrival times"));
}

TEST(Trace, HashIdsBecomePiecesOfTheirBlockSize) {
  const auto* blocks =
      R"({"timestamp": 0, "input_length": 1100, "output_length": 1, "hash_ids": [7, 8, 9]})";
  const Workload workload = replayed(blocks, "{requests: 2, repeat: true}");
  EXPECT_TRUE(workload.shares_prefixes());
  const auto requests = play(workload);
  EXPECT_EQ(requests[0].prefix.at(0).id, 7U);
  EXPECT_EQ(requests[0].prefix.at(1).tokens, 512);
  EXPECT_EQ(requests[0].prefix.at(2).tokens, 76);
  EXPECT_NE(requests[1].prefix.at(0).id, 7U);
  EXPECT_EQ(play(replayed("t,input,output,hash_ids\n0,40,1,a b c\n"))[0].prefix.at(1).tokens, 16);
}

TEST(Trace, CarriesClassesSessionsAndCachedTokens) {
  const Workload workload = replayed(
      "t,input,output,Model,Session ID,cached_tokens\n0,9,1,a,x,4\n1,9,1,b,,\n2,9,1,a,x,9\n",
      "{columns: {class: model}}");
  const auto requests = play(workload);
  EXPECT_EQ(workload.class_names, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(requests[1].request_class, 1);
  EXPECT_EQ(requests[1].session, -1);
  EXPECT_EQ(requests[0].session, requests[2].session);
  EXPECT_EQ(requests[0].cached_tokens, 4);
  EXPECT_EQ(requests[2].cached_tokens, 8);
}

TEST(Trace, ATemporaryFileGivesTheRowsThatMemoryDoes) {
  Random random(3);
  std::string content = "arrival_s,input,output,hash_ids\n";
  for (int row = 1; row <= 300; ++row)
    content += fmt::format("{},{},1,{} {}\n", random.integer(0, 90), row, row, 2 * row);
  const Scratch scratch;
  const TraceOptions options{.path = scratch.write("trace", content), .block_tokens = 16};
  const Trace held = read_trace(options);
  const Trace filed = read_trace(options, 1000);
  ASSERT_TRUE(held.rows.is_in_memory() && !filed.rows.is_in_memory() &&
              !filed.hashes.is_in_memory());
  TraceCursor expected(held);
  TraceCursor cursor(filed);
  for (std::int64_t index = 0, last_ns = 0; index < 600; ++index, last_ns = cursor.row().ns) {
    expected.advance();
    cursor.advance();
    ASSERT_TRUE(index == 300 || cursor.row().ns >= last_ns);
    ASSERT_EQ(cursor.row().ns, expected.row().ns);
    ASSERT_EQ(cursor.row().input_tokens, expected.row().input_tokens);
    ASSERT_EQ(cursor.hashes()[1], 2U * cursor.row().input_tokens);
  }
}

TEST(Trace, IsReadOnceForEachCache) {
  const Scratch scratch;
  const TraceOptions options{.path = scratch.write("trace", "t,input,output\n1,100,100\n")};
  TraceCache cache;
  const auto first = cache.get(options);
  EXPECT_EQ(cache.get(options), first);
  scratch.write("trace", "t,input,output\n1,100,100\n2,1,1\n");
  EXPECT_EQ(TraceCache().get(options)->summary.rows, 2);
}

TEST(Trace, MistakesAreNamedAtTheirLine) {
  EXPECT_TRUE(contains(trace_error("t,input,output\n0,-5,1\n"), ":2: input: expected a whole"));
  EXPECT_TRUE(
      contains(trace_error("t,input,output\n0,5,1\nNaN,5,1\n"), ":3: t: expected a number"));
  EXPECT_TRUE(contains(trace_error("t,input,output\n,5,1\n3,5,1\n"), ":2: t: this row has no"));
  EXPECT_TRUE(contains(trace_error("t,input,output\n0,5,1\n1e300,5,1\n"), ":3: t:"));
  EXPECT_TRUE(contains(trace_error("t,input,size\n0,5,1\n"), "workload.columns.output_tokens"));
  EXPECT_TRUE(contains(trace_error("t,input,output\n"), "holds no request"));
  EXPECT_TRUE(
      contains(trace_error("{\"isl\": 1, \"osl\": 1}\n{\"isl\": 1, \"os"), ":2: not a whole"));
  EXPECT_TRUE(contains(trace_error(three_requests, "{output_tokens: 5}"), "keep one"));
}

TEST(Trace, PublishedTracesLoad) {
  SKIP_WITHOUT_SHARED();
  const auto sample = [](const std::string& name, std::string_view keys = "{}") {
    return load_workload(yaml(keys).set("trace", shared_path("samples/traces/" + name)));
  };
  EXPECT_EQ(sample("azure_2023_conv.csv").requests, 19'366);
  // Vidur's file is the start of Azure's, with the times as seconds.
  EXPECT_EQ(outline_of(play(sample("azure_2023_conv.csv", "{requests: 2000}"))),
            outline_of(play(sample("vidur_splitwise_conv.csv"))));
  EXPECT_EQ(sample("azure_2024_conv_10rows.csv").requests, 10);
  EXPECT_EQ(sample("burstgpt_30rows.csv").requests, 29);
  EXPECT_EQ(sample("vidur_arxiv_lengths.csv", "{rate: 1}").requests, 2000);
  const Workload mooncake = sample("mooncake_conversation.jsonl");
  // Its times come in steps of three seconds, the last at 3,537 s.
  EXPECT_NEAR(static_cast<double>(mooncake.replay->trace->reading.tick_ns), 3e9, 1e7);
  EXPECT_NEAR(12'030 / *mooncake.offered_rate(), 3538.5, 1.5);
  EXPECT_TRUE(mooncake.notes.empty());
  // The sums of the files' own `totals`.
  const TraceSummary agents = sample("agents/").replay->summary;
  EXPECT_EQ(agents.input_tokens, 13'304'068);
  EXPECT_EQ(agents.output_tokens, 101'571);
}

}  // namespace
}  // namespace rackcast::testing
