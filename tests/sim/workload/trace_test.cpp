#include "sim/workload/trace.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "tests/sim/workload/play.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

constexpr std::string_view three_requests =
    "arrival,input_tokens,output_tokens\n0,1200,7\n1.5,30,8\n4,2000,9\n";

Workload replayed(std::string_view content, std::string_view keys = "{}") {
  const Scratch scratch;
  return load_workload(yaml(keys).set("trace", scratch.write("trace", content)));
}

std::string trace_error(std::string_view content, std::string_view keys = "{}") {
  return error_of([&] { replayed(content, keys); });
}

std::vector<double> arrival_times(const Workload& workload) {
  std::vector<double> times;
  for (const Request& request : play(workload)) times.push_back(request.arrival.ns / 1e9);
  return times;
}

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

TEST(Trace, EverySpellingOfATimeIsTheSameInstant) {
  for (const auto* text :
       {"2025-03-14 15:09:26", "2025-03-14T16:09:26+01:00", "20250314T150926Z",
        "2025/3/14 15:09:26,000", "14.03.2025 16:09:26 CET", "3/14/2025 3:09:26 PM",
        "14/Mar/2025:10:09:26 -0500", "Fri, 14 Mar 2025 15:09:26 GMT",
        "March 14th, 2025 at 3:09:26 pm", "14-Mar-25 15:09:26", "Fri Mar 14 15:09:26 UTC 2025",
        "2025-03-14 20:39:26 +0530 IST", "2025-03-14 15.09.26"}) {
    EXPECT_EQ(parse_timestamp(text, DateOrder::unknown).value_or(Timestamp()).ns,
              1'741'964'966'000'000'000)
        << text;
  }
  for (const auto* text : {"09:26.5", "2025-02-30 10:00", "2025-03-14 25:00", "soon", "1.2", ""}) {
    EXPECT_FALSE(parse_timestamp(text, DateOrder::unknown)) << text;
  }
}

TEST(Trace, DayAndMonthAreNeverGuessed) {
  const std::string two_days = "time,input,output\n01/02/2025 10:00,1,1\n02/02/2025 10:00,1,1\n";
  EXPECT_TRUE(contains(trace_error(two_days), "workload.date_order"));
  EXPECT_EQ(arrival_times(replayed(two_days, "{date_order: day_first}"))[1], 86400);
  EXPECT_EQ(arrival_times(replayed(two_days + "13/02/2025 10:00,1,1\n"))[1], 86400);
  EXPECT_TRUE(contains(trace_error("time,input,output\n45730.63,1,1\n"), "workload.time_unit"));
}

TEST(Trace, AnAssumedUnitIsSaid) {
  const std::string header = "timestamp,input_length,output_length\n";
  const Workload whole = replayed(header + "0,1,1\n500,1,1\n");
  EXPECT_EQ(arrival_times(whole)[1], 0.5);
  EXPECT_TRUE(contains(whole.warnings.at(0), "taken as milliseconds"));
  const Workload fractional = replayed(header + "0.0,1,1\n0.5,1,1\n");
  EXPECT_EQ(arrival_times(fractional)[1], 0.5);
  EXPECT_TRUE(contains(fractional.warnings.at(0), "taken as seconds"));
}

TEST(Trace, FailedRequestsAreLeftOutAloud) {
  const Workload workload = replayed(std::string(three_requests) + "5,9,0\n6,0,0\n7,9,\n");
  EXPECT_EQ(workload.requests, 3);
  EXPECT_TRUE(contains(workload.warnings.at(0), "2 rows with zero tokens"));
  EXPECT_TRUE(contains(workload.warnings.at(1), "1 row with no token count"));
}

TEST(Trace, IsRescaledCutAndRepeated) {
  using Times = std::vector<double>;
  EXPECT_EQ(replayed(three_requests).offered_rate(), 0.5);
  EXPECT_EQ(arrival_times(replayed(three_requests, "{speedup: 2}")), (Times{0, 0.75, 2}));
  EXPECT_EQ(arrival_times(replayed(three_requests, "{rate: 1}")), (Times{0, 0.75, 2}));
  EXPECT_EQ(arrival_times(replayed(three_requests, "{duration: 2 s}")), (Times{0, 1.5}));
  EXPECT_EQ(replayed(three_requests, "{requests: 2}").longest_input(), 1200);
  EXPECT_EQ(replayed(three_requests, "{warmup: 1 s}").warmup_requests, 1);
  EXPECT_EQ(arrival_times(replayed(three_requests, "{requests: 5, repeat: true}")),
            (Times{0, 1.5, 4, 6, 7.5}));
  EXPECT_TRUE(contains(replayed(three_requests, "{requests: 5}").warnings.at(0), "only 3"));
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

TEST(Trace, StreamingSortsAsHoldingDoes) {
  Random random(3);
  std::string content = "t,input,output\n";
  for (int row = 1; row <= 300; ++row)
    content += fmt::format("{},{},1\n", row / 3 + random.integer(0, 9), row);
  const Scratch scratch;
  const TraceOptions options{.path = scratch.write("trace", content)};
  const Trace held = read_trace(options);
  const Trace streamed = read_trace(options, 100);
  ASSERT_TRUE(streamed.rows.empty());
  TraceCursor cursor(streamed);
  for (std::size_t index = 0; index < 600; ++index) {
    cursor.advance();
    ASSERT_EQ(cursor.row().input_tokens, held.rows[index % 300].row.input_tokens);
  }
}

TEST(Trace, IsSharedUntilItsFileChanges) {
  std::string content = "t,input,output\n";
  for (int row = 0; row < 2000; ++row) content += "1,100,100\n";
  const Scratch scratch;
  const TraceOptions options{.path = scratch.write("trace", content)};
  const auto first = shared_trace(options);
  EXPECT_EQ(shared_trace(options), first);
  scratch.write("trace", content + "2,1,1\n");
  EXPECT_EQ(shared_trace(options)->summary.rows, 2001);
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
  EXPECT_NEAR(*mooncake.offered_rate(), 12'030 / 3536.999, 1e-9);
  EXPECT_TRUE(mooncake.warnings.empty());
}

}  // namespace
}  // namespace rackcast::testing
