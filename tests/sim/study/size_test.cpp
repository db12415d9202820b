#include "sim/study/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/study/explain/inputs.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/size/result.hpp"
#include "tests/sim/study/exhaustive.hpp"

namespace rackcast::testing {
namespace {

double number_at(const Value& value, std::string_view path) {
  return value.find_path(path)->as_number();
}

Value first_candidate(const std::string& overrides) {
  return size(question(overrides)).at("candidates").items().front();
}

/// Through text, as a user would pass it on.
bool meets_slo(const Value& scenario) {
  return run(read_scenario(parse_json(to_json(scenario), "/elsewhere/scenario.json")))
      .verdict.met();
}

void expect_fewest_replicas(const Value& scenario, std::initializer_list<std::string> pools) {
  EXPECT_TRUE(meets_slo(scenario));
  for (const std::string& pool : pools) {
    const double replicas = number_at(scenario, pool + ".replicas");
    if (replicas == 1) continue;
    Value fewer = scenario;
    fewer.set_path(pool + ".replicas", replicas - 1);
    EXPECT_FALSE(meets_slo(fewer)) << pool;
  }
}

TEST(Size, EqualsExhaustiveSearchOnSmallSpaces) {
  for (const char* overrides : {"{sizing: {pp: [1, 2], max_batch_tokens: [512, 4096], seeds: 2}}",
                                "{model: qwen3-32b, precision: fp8, workload: {rate: 20}, slo: "
                                "{ttft: {p90: 500 ms}}, sizing: {tp: [1, 2, 4]}}",
                                "{slo: {ttft: {p90: 1 s}, tpot: {p90: 10 ms}}, workload: {rate: "
                                "50}, sizing: {pools: [1, 2], max_batch_size: 1024}}",
                                "{workload: {rate: null, concurrency: 24}}"}) {
    EXPECT_TRUE(expect_exhaustive_answer(overrides)) << overrides;
  }
}

TEST(Size, FindsADecodePoolThatPassesOnlyBehindAPrefillPool) {
  const std::string asked = two_pool_question("qwen3-32b", "vllm", 45, 1600, 16, 600, 8);
  const std::optional<Deployment> found = expect_exhaustive_answer(asked);
  ASSERT_TRUE(found && found->pools.size() == 2);
  const SizingQuestion alone = load_question(question(asked));
  EXPECT_FALSE(
      Trials(alone.common(), alone.options.policy).passes({{found->pools.back()}}, Rigour::proof));
}

TEST(Size, TheRunnersUpAreTheBestOfTheOtherLayouts) {
  const auto candidate = [&](const std::string& tp, const std::string& pools) {
    return first_candidate(
        fmt::format("{{workload: {{rate: 30}}, sizing: {{tp: {}, pools: {}}}}}", tp, pools));
  };
  const auto least_gpus = [](const Value& one) {
    return number_at(one.at("counts").items()[0], "gpus");
  };
  const Value all = candidate("[1, 2, 4]", "[1, 2]");
  ASSERT_EQ(all.at("scenario").at("deployment").find("prefill"), nullptr);
  std::multiset<int> pools;
  for (const Value& lost : all.at("runners_up").items()) {
    const int count = lost.at("pools").as_int(1, 2);
    pools.insert(count);
    EXPECT_NE(lost.at("layout").as_text(), all.at("layout").as_text());
    EXPECT_NEAR(number_at(lost, "more_gpus"), number_at(lost, "gpus") / least_gpus(all) - 1, 1e-9);
    const Value alone = count == 2 ? candidate("[1, 2, 4]", "2")
                                   : candidate(lost.at("deployment").at("tp").as_text(), "1");
    EXPECT_EQ(number_at(lost, "gpus"), least_gpus(alone)) << lost.at("layout").as_text();
  }
  EXPECT_EQ(pools, std::multiset({1, 1, 2}));
}

TEST(Size, IsTooCloseToCallOnlyWhereTheRangesOverlap) {
  const auto summary = [](const std::string& cluster, const std::string& rent) {
    return size(question(fmt::format("{{workload: {{rate: 400}}, sizing: {{tp: 1}}, candidates: "
                                     "[{{name: a, cluster: hgx-h200, prices: {{rent: 3 USD/h}}}}, "
                                     "{{name: b, cluster: {}, prices: {{rent: {} USD/h}}}}]}}",
                                     cluster, rent)))
        .at("summary")
        .as_text();
  };
  const std::string close = summary("hgx-h100", "3.1");
  EXPECT_TRUE(close.starts_with("It is too close to call")) << close;
  EXPECT_TRUE(contains(close, "A load test of this workload"));
  EXPECT_FALSE(contains(summary("hgx-h100", "30"), "too close"));
  // One system is wrong by one factor, whatever its price.
  EXPECT_FALSE(contains(summary("hgx-h200", "3.1"), "too close"));
}

TEST(Size, AdviceOnThePresentClusterNamesTheSettingsThatItChanges) {
  const Value asked = question(
      "{candidates: null, cluster: {preset: hgx-h200, nodes: 1}, deployment: {replicas: 8}, "
      "engine: {max_batch_size: null}, workload: {rate: 2000}, slo: {tpot: {p90: 8 ms}}, sizing: "
      "{tp: 1, max_batch_tokens: [512, 8192, 16384]}}");
  const Value present = size(asked).at("present");
  ASSERT_FALSE(present.at("options").items().empty());
  for (const Value& option : present.at("options").items()) {
    ASSERT_FALSE(option.at("set").entries().empty());
    EXPECT_NE(option.at("change").as_text(), "another layout");
    Value changed = asked;
    apply_overrides(changed, assignments_of(option.at("set")));
    changed.set_path("workload.rate", 0.97 * number_at(option, "max_load.requests_per_s"));
    EXPECT_TRUE(meets_slo(changed)) << changes_text(option.at("set"));
  }
}

TEST(Size, CountsTheGapsBetweenPoolsAsBought) {
  const SizingQuestion asked =
      load_question(question(two_pool_question("llama-3.1-70b", "vllm", 31, 400, 64, 600, 12)));
  const ClusterSpec& cluster = asked.common().system.cluster;
  const Trials trials(asked.common(), asked.options.policy);
  // These 10 GPUs pass, but two more stay empty, so that no replica spans two nodes.
  const Deployment gapped{
      {{Phase::prefill, {.replicas = 2}}, {Phase::decode, {.replicas = 2, .tp = 4}}}};
  EXPECT_TRUE(trials.passes(gapped, Rigour::all_seeds));
  EXPECT_EQ(footprint(gapped, cluster), 12);
  EXPECT_EQ(footprint(find_cheapest(trials, asked.options.space).best.value(), cluster), 12);
}

TEST(Size, LeastPassingFindsEveryThresholdFromEveryGuess) {
  for (int threshold = 1; threshold <= 21; ++threshold) {
    for (int guess = 0; guess <= 22; ++guess) {
      EXPECT_EQ(
          least_passing(1, 20, guess, [&](int count) { return count >= threshold; }).value_or(21),
          threshold);
      const auto coarse = least_passing(
          1, 20, guess, [&](int count) { return count >= threshold; }, 3);
      EXPECT_TRUE(coarse ? *coarse >= threshold && *coarse < threshold + 3 : threshold == 21);
    }
  }
}

TEST(Size, TheScenarioMeetsTheSloAndOneReplicaFewerFails) {
  const Value one = first_candidate("{sizing: {seeds: 2}}");
  ASSERT_GT(number_at(one, "scenario.deployment.replicas"), 1);
  expect_fewest_replicas(one.at("scenario"), {"deployment"});
  EXPECT_GT(number_at(one, "one_fewer.0.observed_ms"), number_at(one, "one_fewer.0.limit_ms"));
  EXPECT_LE(number_at(one, "range.low_gpus"), number_at(one, "gpus"));
  EXPECT_GE(number_at(one, "max_load.factor"), 1);

  const Value two = first_candidate("{slo: {ttft: {p90: 1 s}}, sizing: {pools: 2}}");
  expect_fewest_replicas(two.at("scenario"), {"deployment.prefill", "deployment.decode"});
}

TEST(Size, AScenarioWithItsOwnFilesRunsFromAnotherFolder) {
  const Scratch scratch;
  std::string trace = "arrival,input_tokens,output_tokens\n";
  for (int row = 0; row < 100; ++row)
    trace += fmt::format("{},{},8\n", row * 0.02, 1500 + row % 7 * 300);
  scratch.write("trace.csv", trace);
  scratch.write("ours.yaml", "{preset: hgx-h100, nics: {bandwidth: 200 Gb/s}}");
  Value document =
      question("{candidates: [ours.yaml]}").set("workload", yaml("{trace: trace.csv}"));
  const Value result = size(load_scenario_document(scratch.write("size.yaml", to_yaml(document))));
  EXPECT_EQ(result.at("winner").as_text(), "ours");
  const std::string moved = scratch.write("out/won.json", "");
  const std::string text = to_json(relocated(*result.find_path("candidates.0.scenario"), moved));
  EXPECT_TRUE(contains(text, "\"../trace.csv\""));
  EXPECT_TRUE(run(read_scenario(parse_json(text, moved))).verdict.met());
}

TEST(Size, AnSloWithoutALimitOnWaitingGetsOne) {
  const SizingQuestion asked = load_question(question("{slo: {ttft: null}}"));
  EXPECT_EQ(asked.common().slo.limits.back().metric, Metric::ttft);
  EXPECT_TRUE(contains(asked.warnings.at(0).text, "growing queue"));
}

TEST(Size, WithOneNodeOfSixteenDownTheRestAreJudgedAndSparesKeepTheSlo) {
  Value scenario = question(
      "{cluster: {preset: hgx-h100, nodes: 16, dead_nodes: [3]}, deployment: {replicas: 32, tp: "
      "4}}");
  const RunResult degraded = run(read_scenario(scenario));
  EXPECT_EQ(degraded.plan.pools.front().replicas.size(), 30U);
  EXPECT_EQ(degraded.outcome.metrics.requests.completed, 200);

  const Value spared = first_candidate("{sizing: {nodes_down: 1}}");
  EXPECT_TRUE(spared.find_path("nodes_down.met")->as_bool());
  EXPECT_EQ(number_at(spared, "counts.2.gpus"), number_at(spared, "counts.0.gpus") + 8);
  EXPECT_EQ(number_at(spared, "nodes"), 2);
}

TEST(Size, AGroupCutOffByDeadLinksIsAReasonAndNoHang) {
  const SizeResult result = answer(load_question(question(
      R"({candidates: [{deployment: {tp: 2}, cluster: {preset: hgx-h100, nodes: 2, gpus_per_node: 1,
      scale_out: {kind: graph, switches: [{name: a, nodes: [0]}, {name: b, nodes: [1]}], links: [{between: [a, b], bandwidth: 400 Gb/s}]}, dead_links: [[a, b]]}}]})")));
  EXPECT_FALSE(result.has_answer());
  EXPECT_TRUE(contains(result.candidates.front().reason, "cut off"));
}

TEST(Size, ASmallLoadOnALargeModelGetsTheSmallestLayoutThatHoldsIt) {
  const Value result =
      size(question("{model: llama-3.1-405b, precision: bf16, candidates: [hgx-h200], workload: "
                    "{rate: 0.05, output_tokens: 4},"
                    " slo: {ttft: {p90: 20 s}, tpot: {p90: 2 s}}, sizing: {tp: null, pp: null, "
                    "max_replica_gpus: 8}}"));
  const Value& candidate = result.at("candidates").items().front();
  // 810 GB of weights: more than four H200 hold, and less than eight.
  EXPECT_EQ(candidate.at("layout").as_text(), "tp 8");
  EXPECT_EQ(candidate.find_path("limit.name")->as_text(), "memory");
  EXPECT_EQ(number_at(result, "inputs.requests_per_s"), 0.05);
}

TEST(Size, SaysWhyNoCandidateIsFeasible) {
  const auto reason = [](const std::string& overrides) {
    const SizeResult result = answer(load_question(question(overrides)));
    EXPECT_FALSE(result.has_answer());
    return result.candidates.front().reason;
  };
  EXPECT_TRUE(contains(reason("{slo: {tpot: {p90: 100 us}}}"), "misses tpot p90 even when idle"));
  EXPECT_TRUE(contains(reason("{precision: {kv: nvfp4}}"), "an nvfp4 cache only on Blackwell"));
  EXPECT_TRUE(contains(reason("{model: llama-3.1-405b}"), "holds the model"));
  EXPECT_TRUE(contains(reason("{model: {preset: llama-3.1-8b, max_context: 2000}}"),
                       "longer than the model's context"));
  EXPECT_TRUE(contains(reason("{workload: {rate: 1}, sizing: {power_cap: 5 kW}}"), "power cap"));
  EXPECT_TRUE(contains(reason("{workload: {rate: 1}, sizing: {budget: 10k USD/year}}"), "budget"));
}

TEST(Size, BuysWholeRacksRanksByCostAndLeavesAnUnknownPriceUnknown) {
  const Value result =
      size(question("{workload: {rate: 5}, candidates: [hgx-h20, gb200-nvl72, hgx-h100], sizing: "
                    "{utilisation: 50%, headroom: 20%}}"));
  const std::vector<Value>& candidates = result.at("candidates").items();
  EXPECT_EQ(candidates[0].find("usd_per_million_output_tokens"), nullptr);
  EXPECT_EQ(number_at(candidates[1], "gpus"), 72);
  EXPECT_EQ(result.at("winner").as_text(), "hgx-h100");
  // Eight GPUs at 1.69 USD an hour, for half of 5 x 16 tokens a second.
  EXPECT_NEAR(number_at(candidates[2], "usd_per_million_output_tokens"),
              8 * 1.69 / (40 * 3600) * 1e6, 1e-6);
}

TEST(Size, FindsTheHighestLoadOfThePresentClusterAndABetterLayout) {
  const Value result = size(
      question("{candidates: null, cluster: {preset: hgx-h100, nodes: 1}, deployment: {tp: 1}}"));
  const Value& present = result.at("present");
  EXPECT_FALSE(present.at("met").as_bool());
  EXPECT_TRUE(present.find_path("options.0.meets_load")->as_bool());
  const SizingQuestion asked = load_question(question());
  const auto sustains = [&](double load) {
    return Trials(asked.common(), asked.options.policy, load)
        .passes(asked.common().system.deployment, Rigour::proof);
  };
  EXPECT_TRUE(sustains(number_at(present, "max_load.factor")));
  EXPECT_FALSE(sustains(number_at(present, "max_load.factor") * load_step));
}

}  // namespace
}  // namespace rackcast::testing
