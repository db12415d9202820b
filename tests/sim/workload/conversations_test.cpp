#include "sim/workload/conversations/conversations.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "tests/sim/workload/replayed.hpp"

namespace rackcast::testing {
namespace {

Times times_at(const Workload& workload, double service_s) {
  Times times;
  for (const Request& request : play(workload, seconds(service_s)))
    times.push_back(std::round(arrival_s(request) * 1000) / 1000);
  return times;
}

int shared_tokens(const Request& a, const Request& b) {
  int tokens = 0;
  for (std::size_t index = 0; index < std::min(a.prefix.size(), b.prefix.size()); ++index) {
    if (a.prefix[index].id != b.prefix[index].id) break;
    tokens += std::min(a.prefix[index].tokens, b.prefix[index].tokens);
  }
  return tokens;
}

/// Pauses of 3 s and 7 s.
const std::string three_turns = R"({"block_size": 64, "requests": [
  {"t": 0, "in": 128, "out": 9, "hash_ids": [1, 2], "api_time": 5, "think_time": 0},
  {"t": 8, "in": 192, "out": 9, "hash_ids": [1, 2, 3], "api_time": 5, "think_time": 3},
  {"t": 20, "in": 256, "out": 9, "hash_ids": [1, 2, 3, 4], "api_time": 5, "think_time": 7}]})";

TEST(Turns, WaitForTheReplyAndThenForTheirPause) {
  EXPECT_EQ(times_at(replayed(three_turns), 1), (Times{0, 4, 12}));
  EXPECT_EQ(times_at(replayed(three_turns), 20), (Times{0, 23, 50}));
  EXPECT_EQ(times_at(replayed(three_turns, "{speedup: 2}"), 1), (Times{0, 2.5, 7}));
  EXPECT_EQ(times_at(replayed(three_turns, "{concurrency: 1, longest_pause: 4 s}"), 1),
            (Times{0, 4, 9}));
  EXPECT_EQ(times_at(replayed(three_turns, "{conversations: false}"), 20), (Times{0, 8, 20}));
}

TEST(Turns, TakeTheirPausesFromAnyFormOfAReplysTime) {
  for (const char* log :
       {"arrival_s,session,input_tokens,output_tokens,e2e_ms\n0,a,100,9,5000\n8,a,200,9,5000\n"
        "20.5,a,300,9,-\n",
        "start_time,end_time,session,input_tokens,output_tokens\n"
        "2026-03-02T09:00:00.0Z,2026-03-02T09:00:05.0Z,a,100,9\n"
        "2026-03-02T09:00:08.0Z,2026-03-02T09:00:13.0Z,a,200,9\n"
        "2026-03-02T09:00:20.5Z,2026-03-02T09:00:25.0Z,a,300,9\n"})
    EXPECT_EQ(times_at(replayed(log), 1), (Times{0, 4, 12.5})) << log;
}

TEST(Turns, KeepTheirLoggedGapsWhereRepliesHaveNoTime) {
  const Workload workload = replayed(
      "arrival_s,session,input_tokens,output_tokens\n0,a,100,9\n8,a,200,9\n20.5,a,300,9\n");
  EXPECT_EQ(times_at(workload, 1), (Times{0, 8, 20.5}));
  EXPECT_EQ(times_at(workload, 10), (Times{0, 10, 22.5}));
}

TEST(SubAgents, RunSideBySideAndTheirParentWaitsForTheLast) {
  const Workload workload = replayed(R"({"requests": [
    {"t": 0, "in": 1000, "out": 9, "api_time": 2},
    {"t": 12, "duration_ms": 10000, "requests": [{"t": 0, "in": 50, "out": 9, "api_time": 10}]},
    {"t": 32, "duration_ms": 30000, "requests": [{"t": 0, "in": 60, "out": 9, "api_time": 10},
                                 {"t": 20, "in": 70, "out": 9, "api_time": 10, "think_time": 10}]},
    {"t": 35, "in": 2000, "out": 9, "api_time": 2, "think_time": 33}]})");
  EXPECT_EQ(times_at(workload, 1), (Times{0, 1, 1, 12, 16}));
}

TEST(AgentLogs, GivePausesAndSubAgentsAndLeaveLaterHitsToTheSimulation) {
  std::string log;
  const auto add = [&](int second, const char* agent, int fresh, int cached) {
    log += fmt::format(R"({{"sessionId": "s", {} "timestamp": "2026-03-02T09:00:{:02}.001Z", )",
                       agent, second);
    log +=
        fresh == 0
            ? R"("type": "user"})"
            : fmt::format(
                  R"("type": "assistant", "message": {{"id": "m{}", "usage": {{"input_tokens": {}, )"
                  R"("cache_read_input_tokens": {}, "output_tokens": 9}}}}}})",
                  second, fresh, cached);
    log += "\n";
  };
  const char* main = R"("isSidechain": false,)";
  const char* helper = R"("isSidechain": true, "agentId": "x",)";
  add(0, main, 0, 0);
  add(4, main, 900, 100);
  add(6, main, 0, 0);
  add(11, main, 500, 1000);
  add(12, helper, 300, 0);
  add(15, helper, 0, 0);
  add(30, helper, 100, 300);
  add(31, main, 0, 0);
  add(32, main, 500, 1500);
  const Workload workload = replayed(log);
  EXPECT_EQ(times_at(workload, 1), (Times{0, 3, 5, 9, 12}));
  const std::vector<Request> requests = play(workload);
  EXPECT_EQ(totals_of(workload).cached, 100);
  EXPECT_EQ(shared_tokens(requests[1], requests[4]), 1500);
  EXPECT_EQ(shared_tokens(requests[1], requests[3]), 0);
}

TEST(Compaction, ReplacesThePrefix) {
  const std::vector<Request> requests = play(replayed(
      "session,input_tokens,output_tokens\na,1000,9\na,2000,9\na,3000,9\na,2950,9\na,400,9\n"
      "a,500,9\na,600,9\n",
      "{concurrency: 1}"));
  std::vector<int> histories;
  histories.reserve(requests.size());
  for (const Request& request : requests) histories.push_back(request.history_tokens);
  EXPECT_EQ(histories, (std::vector{0, 1000, 2000, 2950, 0, 400, 500}));
  EXPECT_EQ(shared_tokens(requests[2], requests[6]), 0);
}

TEST(Sessions, OfUnrelatedPromptsAreNoConversations) {
  Random random(1);
  std::string log = "arrival_s,session,input_tokens,output_tokens\n";
  for (int row = 0; row < 300; ++row)
    log += fmt::format("{}.5,{},{},9\n", row, row % 5, random.integer(100, 9000));
  EXPECT_FALSE(replayed(log).shares_prefixes());
  EXPECT_TRUE(replayed(log, "{conversations: true}").shares_prefixes());
  EXPECT_TRUE(contains(
      trace_error("arrival_s,input_tokens,output_tokens\n1,9,9\n", "{conversations: true}"),
      "has no sessions"));
}

TEST(Pieces, ShareExactlyWhatTheHashIdsDo) {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    std::vector<std::vector<int>> prompts{{0}};
    std::string log;
    for (int row = 0, ids = 1; row < 40; ++row) {
      std::vector<int> prompt = prompts[random.integer(std::max(0, row - 3), row)];
      if (random.uniform() < 0.4) prompt.resize(random.integer(1, std::ssize(prompt)));
      for (auto added = random.integer(0, 3); added > 0; --added) prompt.push_back(ids++);
      log +=
          fmt::format(
              R"({{"arrival_s": {}, "session": {}, "input_tokens": {}, "output_tokens": 1, "hash_ids": [{}]}})",
              10 * row, random.integer(1, 3), 16 * prompt.size(), fmt::join(prompt, ",")) +
          "\n";
      prompts.push_back(prompt);
    }
    const auto requests = play(replayed(log, "{conversations: true, block_tokens: 16}"));
    for (const Request& a : requests) {
      for (const Request& b : requests) {
        const auto& ids = prompts[a.row + 1];
        const auto same = std::ranges::mismatch(ids, prompts[b.row + 1]).in1 - ids.begin();
        ASSERT_EQ(shared_tokens(a, b), 16 * same) << seed;
      }
    }
  }
}

TEST(Users, SendAtTheRateOfTheirPausesAndRepliesWithTextOfTheirOwn) {
  // A conversation takes three replies, its two pauses, and their mean before the next.
  const Workload workload = replayed(three_turns, "{concurrency: 50, requests: 6000}");
  for (const double service_s : {1.0, 15.0}) {
    const std::vector<Request> requests = play(workload, seconds(service_s));
    EXPECT_NEAR(6000 / arrival_s(requests.back()) / (50 / (service_s + 5)), 1, 0.02);
    std::map<std::uint64_t, std::set<std::int64_t>> owners;
    for (const Request& request : requests) owners[request.prefix[0].id].insert(request.session);
    for (const auto& [piece, sessions] : owners) ASSERT_EQ(sessions.size(), 1);
  }
  EXPECT_TRUE(replayed(three_turns, "{concurrency: 50}").until_steady);
  EXPECT_TRUE(contains(trace_error(three_turns, "{concurrency: 2, repeat: false}"),
                       "leaves 1 conversation for 2 users"));
}

TEST(Scale, CopiesWholeConversations) {
  std::string log = "arrival_s,session,input_tokens,output_tokens,e2e_ms\n";
  for (int row = 0; row < 120; ++row)
    log += fmt::format("{}.5,{},{},9,500\n", row, row / 3, 100 * (1 + row % 3));
  std::map<std::int64_t, int> turns;
  for (const Request& request : play(replayed(log, "{scale: 2.5}"))) ++turns[request.session];
  EXPECT_EQ(turns.size(), 100);
  for (const auto& [session, count] : turns) EXPECT_EQ(count, 3);
}

TEST(CodingAgent, ReadsBackAndTakesOverrides) {
  const Workload workload =
      load_workload(yaml("{preset: coding-agent, concurrency: 9, agent: {compact_at: 60k}}"));
  EXPECT_LE(workload.longest_input(), 62'000);
  EXPECT_EQ(outline_of(play(load_workload(describe(workload)))), outline_of(play(workload)));
  EXPECT_TRUE(contains(error_of([] { load_workload(yaml("{preset: coding-agent, rate: 2}")); }),
                       "needs `concurrency`"));
}

TEST(CodingAgent, IsLikeTheSamples) {
  SKIP_WITHOUT_SHARED();
  const Workload preset = load_workload(yaml("{preset: coding-agent, concurrency: 9}"));
  const Workload real =
      load_workload(yaml("{concurrency: 9}").set("trace", shared_path("samples/traces/agents")));
  EXPECT_NEAR(preset.mean_input_tokens() / real.mean_input_tokens(), 1, 0.1);
  EXPECT_NEAR(preset.mean_output_tokens() / real.mean_output_tokens(), 1, 0.1);
  EXPECT_NEAR(preset.mean_think_time() / real.mean_think_time(), 1, 0.15);
  const auto fresh = [](const Workload& workload) {
    const Conversations& log = *workload.conversations;
    return workload.mean_input_tokens() -
           log.reusable_tokens / static_cast<double>(log.turns.size());
  };
  EXPECT_NEAR(fresh(preset) / fresh(real), 1, 0.15);
}

}  // namespace
}  // namespace rackcast::testing
