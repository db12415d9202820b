// Each kind of log, in the shape that its writer gives it.
#include <fmt/core.h>

#include "base/text.hpp"
#include "tests/sim/workload/replayed.hpp"

namespace rackcast::testing {
namespace {

Totals usage_totals(const std::string& usage, const std::string& keys = "") {
  return totals_of("{" + usage + "}", "{rate: 1, " + keys + "}");
}

std::int64_t omitted(const Workload& workload, Omission why) {
  return workload.replay->trace->reading.omitted.at(why).rows;
}

TEST(Usage, EachVendorsCountsGiveTheWholePrompt) {
  for (
      const auto* usage : {
          R"("usage": {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 900},
                        "completion_tokens_details": {"reasoning_tokens": 30}, "total_tokens": 1050})",
          R"("input": "Hi", "usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 50})",
          R"("usage": {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90,
                        "cache_creation": {"ephemeral_5m_input_tokens": 90}, "output_tokens": 50})",
          R"("usage": {"inputTokens": 10, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 90, "outputTokens": 50, "totalTokens": 1050})",
          R"("input": {"inputTokenCount": 10, "cacheReadInputTokenCount": 900, "cacheWriteInputTokenCount": 90},
              "output": {"outputTokenCount": 50})",
          R"("usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 20, "thoughtsTokenCount": 30})",
          R"("usage": {"prompt_tokens": 1000, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90, "completion_tokens": 50})",
          R"("usage_metadata": {"input_tokens": 1000, "output_tokens": 50, "input_token_details": {"cache_read": 900}})",
          R"("usage": {"input": 10, "output": 50, "cacheRead": 900, "cacheWrite": 90, "cost": {"input": 0.003, "output": 0.1}})",
          R"("tokens": {"input": 10, "output": 20, "reasoning": 30, "cache": {"read": 900, "write": 90}})",
          R"("gen_ai.usage.input_tokens": 1000, "gen_ai.usage.cache_read.input_tokens": 900, "gen_ai.usage.output_tokens": 50)",
      }) {
    EXPECT_EQ(usage_totals(usage), (Totals{1, 1000, 50, 900})) << usage;
  }
}

TEST(Usage, ACountThatMayMeanEitherIsAskedAbout) {
  const std::string either =
      R"("input_tokens": 1000, "cache_read_tokens": 900, "output_tokens": 5)";
  EXPECT_TRUE(contains(error_of([&] { usage_totals(either); }), "workload.input_includes_cached"));
  EXPECT_EQ(usage_totals(either, "input_includes_cached: true").input, 1000);
  EXPECT_EQ(usage_totals(either, "input_includes_cached: false").input, 1900);
  EXPECT_EQ(usage_totals(either + R"(, "total_tokens": 1005)").input, 1000);
  EXPECT_EQ(
      usage_totals(R"("input_tokens": 10, "cache_read_tokens": 900, "output_tokens": 5)").input,
      910);
  EXPECT_TRUE(contains(error_of([] {
                         usage_totals(
                             R"("prompt_tokens": 10, "cached_tokens": 900, "output_tokens": 5)");
                       }),
                       "900 cached tokens cannot be among the 10"));
}

TEST(Gateways, EachLogGivesItsServersRequests) {
  const Outline expected{{0, 1200, 80}, {30'000'000'000, 700, 1}};
  for (
      const auto* log : {
          // nginx as text, with a health check, a refusal and a client that left.
          R"(10.0.0.1 - - [14/Mar/2026:10:00:00 +0000] "POST /v1/chat/completions HTTP/1.1" 200 5 "-" "a b=1" request_time=9.1 prompt_tokens=1200 completion_tokens=80
10.0.0.2 - - [14/Mar/2026:10:00:05 +0000] "GET /health HTTP/1.1" 200 2 "-" "probe" request_time=0.0 prompt_tokens=- completion_tokens=-
10.0.0.1 - - [14/Mar/2026:10:00:09 +0000] "POST /v1/chat/completions HTTP/1.1" 429 0 "-" "a" request_time=0.0 prompt_tokens=5 completion_tokens=-
10.0.0.1 - - [14/Mar/2026:10:00:30 +0000] "POST /v1/chat/completions HTTP/1.1" 499 0 "-" "a" request_time=1.5 prompt_tokens="700" completion_tokens=-)",
          "level=info ts=2026-03-14T10:00:00Z msg=\"a b\" input_tokens=1200 output_tokens=80\n"
          "level=info ts=2026-03-14T10:00:30Z input_tokens=700 output_tokens=0\n",
          // Envoy.
          R"({"start_time": "2026-03-14T10:00:00.000Z", "duration": 9100, "response_code": 200, "gen_ai.usage.input_tokens": "1200", "gen_ai.usage.output_tokens": "80"}
              {"start_time": "2026-03-14T10:00:01.000Z", "response_code": 503, "gen_ai.usage.input_tokens": null, "gen_ai.usage.output_tokens": null}
              {"start_time": "2026-03-14T10:00:30.000Z", "response_code": 0, "gen_ai.usage.input_tokens": "700", "gen_ai.usage.output_tokens": null})",
          // LiteLLM, with an answer from its own cache and an embedding.
          R"({"data": [{"startTime": 1773482400.0, "endTime": 1773482409.1, "call_type": "acompletion", "prompt_tokens": 1200, "completion_tokens": 80,
                         "messages": [{"role": "user", "content": "Hi"}], "metadata": {"key": {"created_at": "2020-01-01 00:00:00"}}},
                        {"startTime": 1773482401.0, "call_type": "acompletion", "cache_hit": true, "prompt_tokens": 1200, "completion_tokens": 80},
                        {"startTime": 1773482402.0, "call_type": "aembedding", "prompt_tokens": 9, "completion_tokens": 0},
                        {"startTime": 1773482430.0, "call_type": "acompletion", "prompt_tokens": 700, "completion_tokens": 0}], "total": 4})",
          // Kibana's CSV, newest first, and Elasticsearch's own answer.
          "\"@timestamp\",\"usage.prompt_tokens\",\"usage.completion_tokens\",\"_id\"\n"
          "\"Mar 14, 2026 @ 10:00:30.000\",700,\"-\",b\n\"Mar 14, 2026 @ "
          "10:00:00.000\",\"1,200\",80,a\n",
          R"({"took": 3, "hits": {"hits": [{"_source": {"@timestamp": "2026-03-14T10:00:00Z", "prompt_tokens": 1200, "completion_tokens": 80}},
                                            {"fields": {"@timestamp": ["2026-03-14T10:00:30Z"], "prompt_tokens": [700]}}]}})",
      }) {
    EXPECT_EQ(outline_of(play(replayed(log))), expected) << log;
  }
  EXPECT_TRUE(contains(
      trace_error(
          R"(10.0.0.1 - - [14/Mar/2026:10:00:00 +0000] "POST /v1/completions HTTP/1.1" 200 5)"),
      "access log without token counts"));
}

TEST(Gateways, StreamsWithoutUsageAreStillRequests) {
  std::string log;
  for (int second = 0; second < 30; ++second) {
    log +=
        fmt::format(R"({{"ts": {}, "usage": {}}}{{"ts": 1773482400, "level": "info"}})"
                    "\n",
                    1773482400 + second,
                    second % 2 == 0 ? R"({"prompt_tokens": 9, "completion_tokens": 3})" : "null");
  }
  EXPECT_TRUE(contains(trace_error(log), "the first of 15 requests without a token count"));
  EXPECT_EQ(totals_of(log, "{uncounted_rows: fill}"), (Totals{30, 270, 90, 0}));
}

TEST(Spans, OnlyTheInnermostCallToAModelIsARequest) {
  const auto span = [](const char* id, const char* parent, int second, const char* operation,
                       int input) {
    return fmt::format(
        R"({{"spanId": "{}", "parentSpanId": "{}", "startTimeUnixNano": "{}000000000", "attributes": [
        {{"key": "gen_ai.operation.name", "value": {{"stringValue": "{}"}}}},
        {{"key": "gen_ai.usage.input_tokens", "value": {{"intValue": "{}"}}}},
        {{"key": "gen_ai.usage.output_tokens", "value": {{"intValue": 5}}}}]}})",
        id, parent, 1773482400 + second, operation, input);
  };
  const auto batch = [](const std::vector<std::string>& spans) {
    return R"({"resourceSpans": [{"scopeSpans": [{"spans": [)" + join(spans, ",") + "]}]}]}\n";
  };
  // A gateway's span comes before its client's, and after another client's.
  const Workload workload =
      replayed(batch({span("g1", "c1", 0, "chat", 100), span("c2", "t", 10, "chat", 200)}) +
               batch({span("c1", "t", 0, "chat", 100), span("g2", "c2", 10, "chat", 200),
                      span("a", "", 0, "invoke_agent", 300)}));
  EXPECT_EQ(outline_of(play(workload)), (Outline{{0, 100, 5}, {10'000'000'000, 200, 5}}));
  EXPECT_EQ(omitted(workload, Omission::repeat), 2);
  EXPECT_EQ(arrival_times(replayed(R"({"trace_id": "t", "spans": [
      {"start_time": "2026-03-02T09:00:00Z", "end_time": "2026-03-02T09:00:03Z", "attributes": {"gen_ai.usage.input_tokens": 5, "gen_ai.usage.output_tokens": 5}},
      {"start_time": "2026-03-02T09:00:10Z", "end_time": "2026-03-02T09:00:13Z", "attributes": {"gen_ai.usage.input_tokens": 5, "gen_ai.usage.output_tokens": 5}}]})")),
            (Times{0, 10}));
}

TEST(AgentLogs, AReplyCountsOnceHoweverManyLinesAndFilesHoldIt) {
  const auto reply = [](int second, const char* id, int read, int output) {
    return fmt::format(
        R"({{"type": "assistant", "timestamp": "2026-03-02T09:00:{:02}.000Z", "message": {{"id": "{}", )"
        R"("content": [{{"type": "tool_use", "input": {{"in": 3, "out": 4}}}}], "usage": {{"input_tokens": 2, )"
        R"("cache_read_input_tokens": {}, "cache_creation_input_tokens": 998, "output_tokens": {}}}}}}})"
        "\n",
        second, id, read, output);
  };
  const std::string first = reply(0, "a", 0, 1) + reply(2, "a", 0, 150);
  const Scratch scratch;
  scratch.write(
      "logs/one.jsonl",
      first +
          R"({"type": "user", "toolUseResult": {"usage": {"input_tokens": 7, "output_tokens": 7}}})"
          "\n" +
          reply(20, "b", 1000, 80));
  scratch.write("logs/resumed/two.jsonl",
                first + reply(40, "c", 2000, 60) +
                    R"({"type": "result", "usage": {"input_tokens": 9, "output_tokens": 9}})");
  scratch.write("logs/README.md", "Not a log.");
  scratch.write("logs/empty.jsonl", "");
  const Workload workload =
      load_workload(yaml("{conversations: false}").set("trace", scratch.path("logs/")));
  EXPECT_EQ(totals_of(workload), (Totals{3, 6000, 290, 3000}));
  EXPECT_EQ(arrival_times(workload), (Times{0, 20, 40}));
  EXPECT_EQ(workload.replay->trace->survey.sessions, 2);
  EXPECT_EQ(workload.replay->trace->reading.other_files, 1);
}

TEST(AgentLogs, CodexsRunningTotalsAreNoRequests) {
  const auto event = [](int second, int total, int last) {
    return fmt::format(
        R"({{"timestamp": "2026-03-02T09:00:{:02}Z", "type": "event_msg", "payload": {{"type": "token_count", "info": {{)"
        R"("total_token_usage": {{"input_tokens": {}, "output_tokens": 99}}, "last_token_usage": )"
        R"({{"input_tokens": {}, "cached_input_tokens": 50, "output_tokens": 9, "reasoning_output_tokens": 4}}}}}}}})"
        "\n",
        second, total, last);
  };
  EXPECT_EQ(totals_of(event(0, 100, 100) + event(1, 100, 100) + event(9, 300, 200),
                      "{conversations: false}"),
            (Totals{2, 300, 18, 100}));
}

TEST(Conversations, KeepTheirOwnIdsAndRunTheirSubAgentsBesideThem) {
  const std::string conversation =
      R"({"block_size": 64, "totals": {"combined_tokens": {"input": 999, "output": 99}}, "requests": [
      {"t": 0, "in": 128, "out": 20, "hash_ids": [1, 2]},
      {"t": 150, "type": "subagent", "duration_ms": 140000, "total_tokens": 7,
       "requests": [{"t": 0, "in": 64, "out": 5, "hash_ids": [9]}, {"t": 6, "in": 64, "out": 5, "hash_ids": [8]}]},
      {"t": 200, "in": 256, "out": 20, "hash_ids": [1, 2, 3, 4]}]})";
  const Workload one = replayed(conversation);
  EXPECT_EQ(arrival_times(one), (Times{0, 10, 16, 200}));
  EXPECT_EQ(totals_of(one), (Totals{4, 512, 50, 0}));
  const Scratch scratch;
  for (const auto* name : {"a", "b", "c"})
    scratch.write(fmt::format("agents/{}.json", name), conversation);
  const Workload three = load_workload(Value::map({{"trace", scratch.path("agents")}}));
  EXPECT_EQ(three.replay->trace->survey.sessions, 6);
  EXPECT_EQ(three.replay->trace->survey.reusable_tokens, 3 * 128);
  EXPECT_EQ(std::ranges::count(arrival_times(three), 0), 1);
}

TEST(Buckets, BecomeRequestsWithTheirTotals) {
  for (const auto* log :
       {"start_time,end_time,num_model_requests,input_tokens,output_tokens,input_cached_tokens\n"
        "1772442000,1772442060,20.0,20001.0,4000.0,100\n1772442060,1772442120,0,0,0,0\n1772442120,"
        "1772442180,40,40000,8003,0\n",
        "minute,requests,prompt_tokens,completion_tokens,cached_tokens\n2026-03-02 "
        "09:00,20,20001,4000,100\n"
        "2026-03-02 09:02,15,15000,3003,0\n2026-03-02 09:02,15,15000,3000,0\n2026-03-02 "
        "09:03,10,10000,2000,0\nTotal,60,60001,12003,100\n",
        R"({"data": [{"start_time": 1772442000, "end_time": 1772442060,
                         "results": [{"input_tokens": 20001, "output_tokens": 4000, "input_cached_tokens": 100, "num_model_requests": 20}]},
                        {"start_time": 1772442060, "end_time": 1772442120, "results": []},
                        {"start_time": 1772442120, "end_time": 1772442180,
                         "results": [{"input_tokens": 40000, "output_tokens": 8003, "num_model_requests": 40}]}]})"}) {
    const Workload workload = replayed(log);
    EXPECT_EQ(totals_of(workload), (Totals{60, 60001, 12003, 100})) << log;
    const Times times = arrival_times(workload);
    EXPECT_TRUE(times[19] > 30 && times[19] < 60 && times[20] >= 120 && times[59] > 150) << log;
    EXPECT_EQ(workload.longest_input(), 1001);
  }
}

TEST(Buckets, BusyOnesGiveRepliesOfSeveralLengths) {
  const Workload workload =
      replayed("arrival_s,end_time_s,requests,input,output\n0,60,1001,100100,200201\n");
  EXPECT_EQ(totals_of(workload), (Totals{1001, 100'100, 200'201, 0}));
  const auto [shortest, longest] = std::ranges::minmax(play(workload), {}, &Request::output_tokens);
  EXPECT_NEAR(shortest.output_tokens, 100, 2);
  EXPECT_NEAR(longest.output_tokens, 300, 2);
}

TEST(Buckets, AreRefusedWithoutACountOrAPeak) {
  const std::string hours = "1772442000,1772445600,9000,900\n1772445600,1772449200,9000,900\n";
  EXPECT_TRUE(contains(trace_error("start_time,end_time,input_tokens,output_tokens\n" + hours),
                       "no count of their requests"));
  EXPECT_TRUE(contains(
      trace_error(
          R"({"data": [{"starting_at": "2026-03-02T09:00:00Z", "results": [{"uncached_input_tokens": 9000, "output_tokens": 900}]}]})"),
      "workload.columns.requests"));
  const std::string days =
      "date,count,input_tokens,output_tokens\n2026-03-02,10,9000,900\n2026-03-03,10,9000,900\n";
  EXPECT_TRUE(contains(trace_error(days), "workload.columns.requests"));
  EXPECT_TRUE(contains(trace_error(days, "{columns: {requests: count}}"), "summed over 24 h"));
  EXPECT_EQ(replayed(days, "{columns: {requests: count}, time_tick: 8 h}").requests, 20);
  EXPECT_EQ(replayed(days, "{columns: {requests: none}, concurrency: 1}").requests, 2);
  EXPECT_GT(arrival_times(replayed("hour,requests,input,output\n9,5,50,5\n10,5,50,5\n")).back(),
            3600);
  const std::string minutes = "arrival_s,requests,input,output\n0,5,50,5\n";
  EXPECT_TRUE(contains(trace_error(minutes + "60,,70,7\n"), ":3: requests: this row has no count"));
  EXPECT_TRUE(
      contains(trace_error(minutes + "60,7,,7\n"), ":3: input: these requests have no count"));
  EXPECT_EQ(arrival_times(replayed("arrival_s,requests,input,output\n0,1,9,9\n2.5,1,9,9\n")),
            (Times{0, 2.5}));
  EXPECT_TRUE(contains(trace_error("arrival_s,requests,input,output\n0,2e8,1e12,1e9\n"),
                       "limit of 100,000,000"));
}

std::string scrape(double times, const std::string& stamp = "") {
  std::string text = "# HELP process_open_fds Open files\nprocess_open_fds 9\n";
  for (const auto& [name, value] :
       {std::pair{R"(prompt_tokens_bucket{le="500.0",model_name="m"})", 30},
        {R"(prompt_tokens_bucket{le="1000.0",model_name="m"})", 90},
        {R"(prompt_tokens_bucket{le="+Inf",model_name="m"})", 100},
        {R"(prompt_tokens_sum{model_name="m"})", 150'000},
        {R"(prompt_tokens_count{model_name="m"})", 100},
        {R"(generation_tokens_sum{model_name="m"})", 20'000},
        {R"(generation_tokens_count{model_name="m"})", 100}})
    text += fmt::format("vllm:request_{} {} {}\n", name, value * times, stamp);
  return text;
}

TEST(Prometheus, HistogramsGiveTheirBucketsAndSums) {
  const Workload workload = replayed(scrape(1), "{rate: 2}");
  EXPECT_EQ(totals_of(workload), (Totals{100, 150'000, 20'000, 0}));
  const auto up_to = [&](int tokens) {
    return std::ranges::count_if(
        play(workload), [&](const Request& request) { return request.input_tokens <= tokens; });
  };
  EXPECT_EQ(up_to(500), 30);
  EXPECT_EQ(up_to(1000), 90);
  EXPECT_TRUE(
      contains(trace_error(scrape(1)), "read as Prometheus histograms, has no arrival times"));
  EXPECT_TRUE(contains(trace_error(scrape(1) + scrape(2)), "appears twice"));
  EXPECT_TRUE(contains(trace_error("# TYPE up gauge\nup 1\n"),
                       "holds Prometheus metrics, but no histograms"));
}

TEST(Prometheus, ScrapesWithTimesGiveWhatCameBetweenThem) {
  // The server starts again before the last.
  const Workload workload = replayed(scrape(5, "1772442000000") + scrape(7, "1772442060000") +
                                     scrape(1, "1772442120000"));
  EXPECT_EQ(totals_of(workload), (Totals{300, 450'000, 60'000, 0}));
  EXPECT_NEAR(arrival_times(workload)[200], 60, 3);
}

}  // namespace
}  // namespace rackcast::testing
