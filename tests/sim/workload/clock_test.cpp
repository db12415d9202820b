#include <fmt/core.h>

#include <cmath>

#include "sim/workload/traces/time/timestamp.hpp"
#include "tests/sim/workload/replayed.hpp"

namespace rackcast::testing {
namespace {

/// Five minutes of Poisson arrivals at 10 a second, with each time written by `spell`.
std::string poisson_log(std::string header, const std::function<std::string(double)>& spell) {
  Random random(5);
  header += ",prompt_tokens,completion_tokens\n";
  for (double time = 0; (time += random.exponential() / 10) < 300;)
    header += spell(time) + ",100,10\n";
  return header;
}

std::string log_of_times(const std::string& name, std::initializer_list<std::string_view> times) {
  std::string log = name + ",input_tokens,output_tokens\n";
  for (const std::string_view time : times) log.append(time).append(",1,1\n");
  return log;
}

TEST(Clock, EverySpellingOfATimeIsTheSameInstant) {
  traces::TimestampParser parser;
  for (const auto* text : {"2025-03-14 15:09:26",
                           "2025-03-14T16:09:26+01:00",
                           "20250314T150926Z",
                           "2025/3/14 15:09:26,000",
                           "14.03.2025 16:09:26 CET",
                           "3/14/2025 3:09:26 PM",
                           "14/Mar/2025:10:09:26 -0500",
                           "[14/Mar/2025:15:09:26 +0000]",
                           "Fri, 14 Mar 2025 15:09:26 GMT",
                           "March 14th, 2025 at 3:09:26 pm",
                           "14-Mar-25 15:09:26",
                           "Fri Mar 14 15:09:26 UTC 2025",
                           "Fri Mar 14 15:09:26 2025",
                           "2025-03-14 20:39:26 +0530 IST",
                           "2025-03-14 15.09.26",
                           "Mar 14, 2025 @ 15:09:26.000",
                           "2025-03-14 17:09:26+02",
                           "3/14/25, 3:09:26\u202FPM",
                           "2025年3月14日 15:09:26",
                           "2025-03-14_15:09:26",
                           "Fri Mar 14 2025 16:09:26 GMT+0100 (Central European Standard Time)",
                           "2025-03-14T16:09:26+01:00[Europe/Berlin]",
                           "Friday, March 14, 2025 3:09:26 PM"}) {
    EXPECT_EQ(parser.parse(text).value_or(traces::Timestamp()).ns, 1'741'964'966'000'000'000)
        << text;
  }
  for (const auto* text : {"09:26.5", "2025-02-30 10:00", "2025-03-14 25:00", "2025-03-14 10:00:61",
                           "soon", "1.2", ""})
    EXPECT_FALSE(parser.parse(text)) << text;
  EXPECT_EQ(parser.parse("1970-01-01 12:00:01.25 AM")->ns, 1'250'000'000);
}

TEST(Clock, DayAndMonthAreNeverGuessed) {
  const std::string two_days = log_of_times("time", {"01/02/2025 10:00", "02/02/2025 10:00"});
  EXPECT_TRUE(contains(trace_error(two_days), "workload.date_order"));
  EXPECT_EQ(arrival_times(replayed(two_days, "{date_order: day_first}"))[1], 86400);
  EXPECT_EQ(arrival_times(replayed(two_days + "13/02/2025 10:00,1,1\n"))[1], 86400);
  EXPECT_EQ(
      arrival_times(replayed(log_of_times("time", {"31/01/2025 10:00", "01/02/2025 10:00"})))[1],
      86400);
}

TEST(Clock, AZoneIsAskedForWhereItShows) {
  const std::string log = log_of_times("time", {"2025-03-14T10:00:00Z", "2025-03-14 11:00:05"});
  EXPECT_TRUE(contains(trace_error(log), "workload.time_zone"));
  EXPECT_EQ(arrival_times(replayed(log, "{time_zone: '+01:00'}")), (Times{0, 5}));
}

TEST(Clock, AUnitThatTheFileDoesNotSettleIsAskedFor) {
  const std::string whole = log_of_times("timestamp", {"14", "20", "2130"});
  EXPECT_TRUE(contains(trace_error(whole), ":2: timestamp: whole numbers from 14 to 2130 may be"));
  EXPECT_EQ(arrival_times(replayed(whole, "{time_unit: ms}")).back(), 2.116);
  EXPECT_NEAR(arrival_times(replayed(whole, "{rate: 1}")).back(), 2, 1e-6);
  EXPECT_EQ(replayed(whole, "{concurrency: 2}").requests, 3);
  EXPECT_TRUE(contains(trace_error(log_of_times("time", {"45730.63"})), "workload.time_unit"));
}

TEST(Clock, MooncakesNamesMeanMillisecondsOnlyIfEveryTimeIsWhole) {
  const auto log = [](const std::string& last) {
    return R"({"timestamp": 0.0, "input_length": 16, "output_length": 1, "hash_ids": [0]}
              {"input_length": 16, "output_length": 1, "hash_ids": [0], "timestamp": )" +
           last + "}";
  };
  EXPECT_EQ(arrival_times(replayed(log("500"))).back(), 0.5);
  EXPECT_EQ(arrival_times(replayed(log("125.5"))).back(), 125.5);
}

TEST(Clock, ADurationIsNoTime) {
  const auto log = [](const std::string& time, const std::string& duration) {
    std::string text;
    for (const auto& [second, took] : {std::pair{0, 1.8}, {30, 2.4}, {60, 1.1}, {90, 3.0}}) {
      text += fmt::format(R"({{"{}": {}, "{}": {}, "prompt_tokens": 9, "completion_tokens": 8}})",
                          duration, took, time, 1773482400 + second) +
              "\n";
    }
    return text;
  };
  EXPECT_EQ(arrival_times(replayed(log("time", "request_time"))), (Times{0, 30, 60, 90}));
  EXPECT_EQ(arrival_times(replayed(log("request_time", "time"))), (Times{0, 30, 60, 90}));
  EXPECT_TRUE(contains(trace_error(log("when", "request_time")), "no arrival times"));
  EXPECT_TRUE(contains(trace_error(log("when", "time")), "as durations do"));
  EXPECT_TRUE(contains(trace_error(log_of_times("ts", {"1773482400", "0"})),
                       ":3: ts: '0' is another kind"));
}

TEST(Clock, TiesOfACoarseClockArriveAsIndependentUsersDo) {
  using Spelling = std::pair<const char*, std::function<std::string(double)>>;
  const auto floor_to = [](double time, int tick) { return static_cast<int>(time) / tick * tick; };
  for (const auto& [name, spell] : std::initializer_list<Spelling>{
           {"time",
            [&](double t) { return fmt::format("03/14/2026 10:{:02}", floor_to(t, 60) / 60); }},
           {"time",
            [&](double t) {
              return fmt::format("2026-03-14T10:{:02}:00.000Z", floor_to(t, 60) / 60);
            }},
           {"created", [&](double t) { return std::to_string(1773482400 + floor_to(t, 1)); }},
           {"ts", [&](double t) { return std::to_string(1773482400 + floor_to(t, 10)) + "000"; }},
           {"arrival_s", [&](double t) { return std::to_string(floor_to(t, 30)); }},
           {"arrival_ms", [&](double t) {
              return std::to_string(1000 * floor_to(t, 3) + floor_to(t, 3) % 2);
            }}}) {
    const Times times = arrival_times(replayed(poisson_log(name, spell)));
    double squares = 0;
    for (std::size_t index = 1; index < times.size(); ++index)
      squares += std::pow(times[index] - times[index - 1], 2);
    const auto gaps = static_cast<double>(times.size() - 1);
    // The mean square of exponential gaps is twice their mean's square.
    EXPECT_NEAR(squares / gaps / std::pow(times.back() / gaps, 2), 2, 0.2) << spell(100);
    EXPECT_NEAR(times.back(), 300, 1) << spell(100);
  }
}

TEST(Clock, TiesThatWereMeantStayTogether) {
  EXPECT_EQ(arrival_times(replayed(log_of_times("arrival_s", {"0", "0", "5"}))), (Times{0, 0, 5}));
  std::string waves = "arrival_s,input,output\n";
  for (int row = 0; row < 100; ++row) waves += fmt::format("{},1,1\n", row / 10 * 60);
  EXPECT_EQ(arrival_times(replayed(waves))[9], 0);
  EXPECT_GT(arrival_times(replayed(waves, "{time_tick: 1 min}"))[9], 30);
  const std::string dated = log_of_times("time", {"2026-03-14 10:00", "2026-03-14 10:00"});
  EXPECT_EQ(arrival_times(replayed(dated, "{time_tick: 0}")), (Times{0, 0}));
}

TEST(Clock, OneTooCoarseToUseIsRefused) {
  for (const char* time : {"1.70016E+12", "1.700160E+09", "2026-03-14", "2026-03-14 00:00:00"}) {
    const std::string log = poisson_log("timestamp", [&](double) { return time; });
    EXPECT_TRUE(contains(trace_error(log), "workload.time_tick")) << time;
    EXPECT_EQ(replayed(log, "{rate: 5, arrivals: poisson}").offered_rate(), 5) << time;
    EXPECT_NEAR(arrival_times(replayed(log, "{time_tick: 5 min}")).back(), 300, 1) << time;
  }
}

}  // namespace
}  // namespace rackcast::testing
