#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/document.hpp"
#include "base/math/least_squares.hpp"
#include "tests/sim/workload/play.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Workload traffic(std::string_view keys) {
  Value spec = yaml("{input_tokens: 100, output_tokens: 10}");
  spec.merge(yaml(keys));
  return load_workload(spec);
}

std::string traffic_error(std::string_view keys) {
  return error_of([&] { traffic(keys); });
}

/// The variance of the gaps over their squared mean.
double gap_dispersion(const std::vector<Request>& requests) {
  const double mean = arrival_s(requests.back()) / requests.size();
  double squares = 0;
  for (std::size_t index = 1; index < requests.size(); ++index) {
    squares += std::pow(arrival_s(requests[index]) - arrival_s(requests[index - 1]) - mean, 2);
  }
  return squares / requests.size() / (mean * mean);
}

double mean_input(const std::vector<Request>& requests) {
  double tokens = 0;
  for (const Request& request : requests) tokens += request.input_tokens;
  return tokens / requests.size();
}

double arrivals_before(const std::vector<Request>& requests, double time) {
  return std::ranges::count_if(requests, [&](const Request& r) { return arrival_s(r) < time; });
}

TEST(Arrivals, GapsHaveTheirShapeAndFillTheRunExactly) {
  const auto poisson = play(traffic("{rate: 480/min, requests: 20k}"));
  EXPECT_NEAR(arrival_s(poisson.back()), 2500, 1e-6);
  EXPECT_NEAR(gap_dispersion(poisson), 1, 0.05);
  EXPECT_NEAR(gap_dispersion(play(traffic("{rate: 8, requests: 20k, burstiness: 0.25}"))), 4, 0.4);
  EXPECT_NEAR(gap_dispersion(play(traffic("{rate: 8, arrivals: uniform}"))), 0, 1e-9);
}

TEST(Arrivals, AllMayComeAtOnce) {
  for (const auto* keys : {"{rate: inf}", "{arrivals: all_at_once}"}) {
    EXPECT_EQ(play(traffic(keys)).back().arrival.ns, 0);
    EXPECT_EQ(traffic(keys).offered_rate(), std::nullopt);
  }
}

TEST(Arrivals, AScheduleBringsTheIntegralOfItsRate) {
  const Workload workload = traffic(
      "{arrivals: uniform, schedule: [{duration: 100 s, rate: 2}, {duration: 50 s, rate: 0}, "
      "{duration: 100 s, rate: 0, ramp_to: 16}]}");
  EXPECT_EQ(workload.requests, 1000);
  EXPECT_EQ(workload.offered_rate(), 4);
  const auto two_cycles = play(with_requests(workload, 2000));
  for (const auto& [time, count] : {std::pair{50, 100}, {149, 200}, {200, 400}, {300, 1100}}) {
    EXPECT_NEAR(arrivals_before(two_cycles, time), count, 1) << time;
  }
  EXPECT_NEAR(arrivals_before(play(scale_load(workload, 2)), 50), 200, 1);
}

TEST(Arrivals, ADurationCountsOnTheSchedule) {
  const Workload workload = traffic(
      "{duration: 110 s, warmup: 50 s, "
      "schedule: [{duration: 100 s, rate: 1}, {duration: 100 s, rate: 9}]}");
  EXPECT_EQ(workload.requests, 190);
  EXPECT_EQ(workload.warmup_requests, 50);
}

TEST(Lengths, ALogNormalHasItsMedianTailAndMean) {
  const Workload workload =
      traffic("{rate: 1, requests: 30k, input_tokens: {median: 1k, p99: 8k}}");
  const auto requests = play(workload);
  std::vector<double> inputs(requests.size());
  std::ranges::transform(requests, inputs.begin(), &Request::input_tokens);
  EXPECT_NEAR(quantile(inputs, 0.5), 1000, 25);
  EXPECT_NEAR(quantile(inputs, 0.99), 8000, 500);
  EXPECT_NEAR(mean_input(requests), workload.mean_input_tokens(), 30);
  const Workload capped =
      traffic("{rate: 1, requests: 9k, input_tokens: {median: 1k, p90: 3k, max: 2k}}");
  EXPECT_NEAR(mean_input(play(capped)), capped.mean_input_tokens(), 20);
}

TEST(Lengths, DoNotDependOnTheLoadOrOnEachOther) {
  const auto a = play(traffic("{rate: 1, input_tokens: {min: 8, max: 11}}"));
  const auto b =
      play(traffic("{concurrency: 7, input_tokens: {min: 8, max: 11}, "
                   "output_tokens: {min: 8, max: 11}}"));
  std::set<std::pair<int, int>> pairs;
  for (std::size_t index = 0; index < a.size(); ++index) {
    EXPECT_EQ(a[index].input_tokens, b[index].input_tokens);
    pairs.emplace(b[index].input_tokens, b[index].output_tokens);
  }
  EXPECT_EQ(pairs.size(), 16U);
}

TEST(ClosedLoop, EachClientSendsWhenItsReplyEnds) {
  const auto requests = play(traffic("{concurrency: 4, requests: 10}"), seconds(2));
  ASSERT_EQ(requests.size(), 10U);
  for (const Request& r : requests) EXPECT_EQ(r.arrival.ns, r.id / 4 * 2'000'000'000);
  EXPECT_EQ(play(traffic("{concurrency: 9, requests: 2}")).size(), 2U);
}

TEST(ClosedLoop, ThroughputObeysTheResponseTimeLaw) {
  const auto requests = play(traffic("{concurrency: 20, requests: 8k, think_time: 3 s}"));
  EXPECT_NEAR(8000 / arrival_s(requests.back()), 20 / (1.0 + 3.0), 0.2);
}

TEST(Classes, AreDrawnByShareAndInheritDefaults) {
  const Workload workload = traffic(
      "{rate: 1, requests: 4000, classes: {chat: {share: 3}, none: {share: 0}, "
      "rag: {share: 1, input_tokens: 900, cached_tokens: 900}}}");
  EXPECT_EQ(workload.class_names, (std::vector<std::string>{"chat", "none", "rag"}));
  EXPECT_EQ(workload.mean_input_tokens(), 300);
  std::map<int, int> counts;
  for (const Request& request : play(workload)) {
    ++counts[request.request_class];
    EXPECT_EQ(request.cached_tokens, request.request_class == 2 ? 899 : 0);
  }
  EXPECT_EQ(counts.size(), 2U);
  EXPECT_NEAR(counts[2], 1000, 100);
}

TEST(Sessions, ATurnRepeatsTheConversationAfterTheReply) {
  const Workload workload =
      as_benchmark(traffic("{rate: 3, requests: 300, turns: 3, think_time: 5 s, system_prompt: "
                           "{tokens: 50, count: 2}}"));
  std::map<std::int64_t, Request> latest;
  std::set<std::uint64_t> prompts;
  for (const Request& request : play(workload)) {
    prompts.insert(request.prefix.at(0).id);
    EXPECT_EQ(request.prefix.at(1).tokens, request.input_tokens + 10 - 50);
    const auto [before, first] = latest.emplace(request.session, request);
    EXPECT_EQ(request.input_tokens, first ? 150 : before->second.input_tokens + 110);
    EXPECT_EQ(request.prefix[1].id, before->second.prefix[1].id);
    EXPECT_TRUE(first || request.arrival >= before->second.arrival + seconds(1));
    before->second = request;
  }
  EXPECT_EQ(latest.size(), 100U);
  EXPECT_EQ(prompts.size(), 2U);
  EXPECT_EQ(workload.mean_input_tokens(), 260);
  EXPECT_EQ(workload.longest_request(), 380);
}

TEST(Sessions, StartAtTheStatedRateAndAtEveryTurnHoweverSlowTheServerIs) {
  const Workload workload = traffic("{rate: 10, requests: 3000, turns: 41, think_time: 8 s}");
  for (const double service_s : {1, 30}) {
    const std::vector<Request> requests = play(workload, seconds(service_s));
    EXPECT_NEAR(arrival_s(requests[999]), 100, 10) << service_s;
    EXPECT_NEAR(arrival_s(requests.back()), 300, 15) << service_s;
    double prompts = 0;
    for (const Request& request : requests) prompts += request.input_tokens;
    EXPECT_NEAR(prompts / 3000, 100 + 20 * 110, 200) << service_s;
  }
}

TEST(Sessions, FollowAScheduleUpAndDown) {
  const Workload workload = traffic(
      "{schedule: [{duration: 300 s, rate: 4}, {duration: 300 s, rate: 20}], requests: 14400, "
      "turns: 20, think_time: 10 s}");
  std::map<int, int> counts;
  for (const Request& request : play(workload))
    ++counts[static_cast<int>(arrival_s(request) / 300)];
  EXPECT_NEAR(counts[1], 6000, 450);
  EXPECT_NEAR(counts[2], 1200, 300);
}

TEST(Clients, WhoThinkStartSpreadOutExceptInABenchmark) {
  const Workload workload = traffic("{concurrency: 600, think_time: 60 s, requests: 600}");
  const auto in_first_ten_seconds = [](const Workload& played) {
    return std::ranges::count_if(play(played),
                                 [](const Request& request) { return arrival_s(request) < 10; });
  };
  EXPECT_NEAR(in_first_ten_seconds(workload), 100, 30);
  EXPECT_EQ(in_first_ten_seconds(as_benchmark(workload)), 600);
}

TEST(Workload, AnyMixGivesItsRequestsInOrderAndReadsBack) {
  const auto loads = {"{rate: 5}", "{rate: 2, burstiness: 0.1}", "{concurrency: 3}", "{rate: inf}",
                      "{schedule: [{duration: 7 s, rate: 1, ramp_to: 0}]}"};
  const auto users = {"{}", "{turns: {min: 1, max: 6}, think_time: 300 ms, system_prompt: 9}",
                      "{classes: [{name: a, turns: {median: 2, p95: 7}}, "
                      "{name: b, input_tokens: {median: 50, p90: 400}}]}"};
  std::uint64_t seed = 0;
  for (const auto* load : loads) {
    for (const auto* user : users) {
      Value keys = yaml(load);
      keys.merge(yaml(user));
      const Workload workload = scale_load(traffic(to_yaml(keys.set("requests", 101))), 1.0 / 3);
      const auto requests = play(workload, seconds(1), ++seed);
      ASSERT_EQ(requests.size(), 101U) << load << user;
      EXPECT_TRUE(std::ranges::is_sorted(requests, {}, &Request::arrival));
      EXPECT_LE(std::ranges::max(requests, {}, &Request::input_tokens).input_tokens,
                workload.longest_input());
      const Workload again = load_workload(yaml(to_yaml(describe(workload))));
      EXPECT_EQ(outline_of(play(again, seconds(1), seed)), outline_of(requests)) << load << user;
    }
  }
}

TEST(Workload, ALongerRunKeepsItsShareOfWarmUp) {
  EXPECT_EQ(with_requests(traffic("{rate: 2, duration: 1 min, warmup: 6 s}"), 1200).warmup_requests,
            120);
}

TEST(Workload, MistakesAreNamed) {
  EXPECT_TRUE(contains(traffic_error("{}"), "say how requests arrive"));
  EXPECT_TRUE(contains(traffic_error("{rate: 1, concurrency: 2}"), "closed loop; keep one"));
  EXPECT_TRUE(contains(traffic_error("{rate: 0}"), "rate: expected a number from"));
  EXPECT_TRUE(contains(traffic_error("{rate: .nan}"), "rate: expected a number from"));
  EXPECT_TRUE(contains(traffic_error("{rate: 1, requests: 1e12}"), "from 1 to 1000000000"));
  EXPECT_TRUE(contains(traffic_error("{rate: 1e-6, requests: 1e6}"), "10 years"));
  EXPECT_TRUE(contains(traffic_error("{rate: 1, requests: 1000, warmup: 1000}"), "leaves none"));
  EXPECT_TRUE(contains(traffic_error("{rate: 1, think_time: 1 s}"), "no effect"));
  EXPECT_TRUE(
      contains(traffic_error("{rate: 1, input_tokens: {min: 9, max: 3}}"), "max: expected"));
  EXPECT_TRUE(
      contains(traffic_error("{rate: 1, input_tokens: {median: 9, p99: 3}}"), "below the median"));
}

}  // namespace
}  // namespace rackcast::testing
