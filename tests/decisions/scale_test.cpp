// The shortcuts of a sizing, against searches that take none.
#include <cstdlib>

#include "base/math/random.hpp"
#include "sim/study/judge/judge.hpp"
#include "tests/decisions/questions.hpp"
#include "tests/sim/study/exhaustive.hpp"

namespace rackcast::testing {
namespace {

constexpr std::array engines{"vllm", "sglang", "trtllm"};

TEST(Search, EqualsExhaustiveSearchOnAHundredRandomQuestions) {
  constexpr std::array models{"llama-3.1-8b", "qwen3-32b", "qwen3-30b-a3b", "llama-3.1-70b"};
  Random random(5);
  int with_two_pools = 0;
  for (int asked = 0; asked < 100; ++asked) {
    const char* model = models.at(random.integer(0, 3));
    const char* engine = engines.at(random.integer(0, 2));
    const int input = 200 << random.integer(0, 5);
    const int output = 16 << random.integer(0, 3);
    const auto rate = random.integer(10, 60) * 1500 / (input + 500);
    const auto ttft = 300 * random.integer(1, 4);
    const auto tpot = 8 * random.integer(1, 5);
    const auto found =
        expect_exhaustive_answer(two_pool_question(model, engine, rate, input, output, ttft, tpot));
    with_two_pools += found && found->pools.size() == 2 ? 1 : 0;
  }
  EXPECT_GE(with_two_pools, 10);
}

/// On one whole run, with no stand-in.
bool meets_whole(ScenarioSpec scenario, const Deployment& deployment) {
  scenario.system.deployment = deployment;
  const Plan plan = make_plan(scenario);
  const JudgeOptions options{.patience = {Effort::verdict, true}, .finds_sustained_rate = false};
  return !exceeds_every_bound(scenario, plan) && judge(scenario, plan, {}, options).verdict.met();
}

/// The deployments of each layout that have `gpus`. A pair's decode pool has from the fewest
/// replicas that pass alone to 8% more.
std::vector<Deployment> rivals_with(int gpus, const ScenarioSpec& scenario) {
  std::vector<Deployment> rivals;
  for (const int tp : {1, 2}) {
    rivals.push_back({{{Phase::both, {.replicas = gpus / tp, .tp = tp}}}});
    const Deployment decode{{{Phase::decode, {.tp = tp}}}};
    const int most = gpus / tp - 2;
    const auto least = least_passing(1, most, most / 3, [&](int count) {
      return meets_whole(scenario, with_replicas(decode, 0, count));
    });
    for (int count = least.value_or(most + 1);
         count <= std::min<double>(most, least.value_or(0) * 1.08); count += 1 + count / 40) {
      for (const int prefill_tp : {1, 2}) {
        rivals.push_back(
            {{{Phase::prefill, {.replicas = (gpus - count * tp) / prefill_tp, .tp = prefill_tp}},
              with_replicas(decode, 0, count).pools.front()}});
      }
    }
  }
  return rivals;
}

/// RACKCAST_LARGE_SIZINGS sets how many questions are asked.
TEST(Search, FindsNoLargeFleetOverTwoPercentTooLarge) {
  constexpr std::array models{"llama-3.1-8b", "qwen3-32b"};
  const char* stated = std::getenv("RACKCAST_LARGE_SIZINGS");
  Random random(11);
  for (int left = stated != nullptr ? std::stoi(stated) : 2; left > 0; --left) {
    const char* model = models.at(random.integer(0, 1));
    const char* engine = engines.at(random.integer(0, 2));
    const int input = 500 << random.integer(0, 2);
    const int output = 128 << random.integer(0, 1);
    const auto tpot = 10 * random.integer(2, 5);
    const auto rate = random.integer(11'000, 16'000) * 1000 / (700 + 7 * tpot * output / 10);
    const std::string text = fmt::format(
        "{{model: {}, engine: {}, precision: fp8, candidates: [hgx-h200], workload: {{rate: {}, "
        "input_tokens: {{median: {}, p99: {}}}, output_tokens: {}}}, slo: {{ttft: {{p99: 1 s}}, "
        "tpot: {{p99: {} ms}}}}, sizing: {{tp: [1, 2], pp: 1, cp: 1, max_batch_tokens: 8192, "
        "max_batch_size: 512}}}}",
        model, engine, rate, input, 4 * input, output, tpot);
    Value document = yaml(text);
    document.set(
        "engine",
        Value::map({{"preset", engine}, {"max_batch_tokens", 8192}, {"max_batch_size", 512}}));
    const SizedCandidate sized = answer(load_question(document)).candidates.front();
    ASSERT_TRUE(sized.feasible()) << text << sized.reason;
    const Deployment& found = sized.minimum.system.deployment;
    EXPECT_TRUE(run(read_scenario(sized_document(sized.minimum))).verdict.met()) << text;
    const int fewer =
        std::min(static_cast<int>(std::ceil(gpus_of(found) / 1.02)) - 1, gpus_of(found) - 3);
    const std::vector<Deployment> rivals = rivals_with(fewer, sized.minimum);
    parallel_for(rivals.size(), [&](std::size_t index) {
      EXPECT_FALSE(meets_whole(sized.minimum, rivals[index]))
          << to_text(rivals[index]) << " passes, but the search gave " << to_text(found) << " for "
          << text;
    });
  }
}

Value only_candidate(const char* text) { return size(yaml(text)).at("candidates").items().front(); }

TEST(Search, IsNotMisledByRejectionsThatAreJustWithinTheirAllowance) {
  // 0.9% of the prompts are over the token budget, and some short runs see over 1%.
  const Value sized = only_candidate(R"(
model: llama-3.1-8b
precision: fp8
engine: {preset: trtllm, max_batch_tokens: 8192, max_batch_size: 512}
workload: {rate: 2926, input_tokens: {median: 2000, p99: 8000}, output_tokens: 256}
slo: {ttft: {p99: 1 s}, tpot: {p99: 20 ms}}
sizing: {tp: [1, 2], pp: 1, cp: 1, pools: 2}
candidates: [hgx-h200])");
  // Prefills need 40% more GPUs at tp 2.
  EXPECT_EQ(sized.find_path("scenario.deployment.prefill.tp")->as_number(), 1);
}

TEST(Search, DoesNotTrustACellThatHidesASlowFabric) {
  // Two pools win on cells, which lie under one leaf. The fleet's KV would fill the uplinks.
  const Value sized = only_candidate(R"(
model: llama-3.1-8b
precision: fp8
workload: {rate: 2200, input_tokens: 1000, output_tokens: 200}
slo: {ttft: {p90: 1 s}, tpot: {p90: 30 ms}}
sizing: {tp: 1, pp: 1, cp: 1, max_batch_tokens: 8192, max_batch_size: 512}
candidates: [{cluster: {preset: hgx-h200, scale_out: {kind: fat_tree, nodes_per_leaf: 4, oversubscription: 16}}}])");
  ASSERT_TRUE(sized.at("feasible").as_bool());
  EXPECT_EQ(sized.find_path("scenario.deployment.prefill"), nullptr);
  EXPECT_TRUE(run(read_scenario(sized.at("scenario"))).verdict.met());
}

TEST(Search, SizesADayByItsPeakAndJudgesAllOfIt) {
  const Value day = yaml(R"(
model: llama-3.1-8b
precision: fp8
workload:
  schedule: [{duration: 40 min, rate: 5}, {duration: 10 min, rate: 5, ramp_to: 100}, {duration: 12 min, rate: 100}]
  input_tokens: 2000
  output_tokens: 20
slo: {ttft: {p99: 1 s}, tpot: {p99: 40 ms}}
candidates: [{cluster: hgx-h200, deployment: {tp: 1}}])");
  const Value sized = size(day).at("candidates").items().front();
  const Value& scenario = sized.at("scenario");
  const RunResult again = run_and_explain(read_scenario(scenario));
  EXPECT_TRUE(again.verdict.met());
  EXPECT_GE(again.outcome.metrics.requests.arrived, 100'000);
  EXPECT_EQ(to_json(describe(again)), to_json(sized.at("run")));
  Value fewer = scenario;
  fewer.set_path("deployment.replicas", scenario.find_path("deployment.replicas")->as_number() - 1);
  EXPECT_FALSE(run(read_scenario(fewer)).verdict.met());
}

TEST(Verdicts, ALargeFleetsFirstPrefillsAreNoGrowingQueue) {
  // A third of its GPUs' time is spare, and 2,000 requests take under half a second to arrive.
  const RunResult result = run(read_scenario(yaml(R"(
model: llama-3.1-70b
precision: fp8
cluster: hgx-h200
deployment: {phase: prefill, replicas: 1400}
workload: {rate: 5000, input_tokens: {median: 1000, p99: 8000}, output_tokens: 1}
slo: {ttft: {p99: 2 s}})")));
  EXPECT_TRUE(result.verdict.met()) << headline(result);
}

TEST(Verdicts, ALongRunCountsItsStragglersButNotTheTimeInWhichItEmpties) {
  const RunResult result = run(read_scenario(yaml(R"(
model: llama-3.1-8b
cluster: hgx-h200
deployment: {replicas: 200}
workload: {rate: 3000, input_tokens: 200, output_tokens: {median: 400, p99: 4000}})")),
                               {.keep_requests = true});
  const Metrics& metrics = result.outcome.metrics;
  ASSERT_FALSE(result.outcome.stopped);
  EXPECT_EQ(std::ssize(metrics.records.all()), metrics.requests.completed);
  EXPECT_NEAR(result.throughput().requests, 3000, 30);
  EXPECT_NEAR(result.use_of(0).busy_share, 1, 0.01);
}

}  // namespace
}  // namespace rackcast::testing
