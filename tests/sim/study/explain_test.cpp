// The cause of a miss, the change that mends it, and comparisons.
#include "base/document.hpp"
#include "base/io/files.hpp"
#include "sim/study/explain/comparison.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

bool is_met_with(Value document, const Value& changes) {
  apply_overrides(document, assignments_of(changes));
  return run(read_scenario(document)).verdict.met();
}

/// Checks the cause, and that `run` meets the SLO with the fix. Returns the fix's changes.
Value expect_fix(const std::string& text, Delay cause) {
  const ScenarioSpec scenario = scenario_with(text);
  const RunResult result = run_and_explain(scenario);
  EXPECT_FALSE(result.verdict.met());
  const Value fields = describe(result);
  EXPECT_EQ(fields.at("slo").at("cause").at("part").as_text(), name_of(cause));
  EXPECT_TRUE(contains(headline(result), words_for(cause)));
  double shares = 0;
  for (const auto& [part, share] : fields.at("tail").at("ttft").entries())
    shares += share.as_number();
  EXPECT_NEAR(shares, 1, 1e-12);
  Value changes = fields.at("slo").at("fix").at("set");
  EXPECT_TRUE(is_met_with(scenario.document, changes)) << result.fix.value().text;
  return changes;
}

TEST(Fix, OverloadTakesTheFewestReplicasAndTheirNodes) {
  const std::string text =
      "cluster: {preset: hgx-h200, nodes: 1}\ndeployment: {tp: 8}\nworkload: {rate: 60, "
      "input_tokens: 8000, output_tokens: 4}\nslo: {ttft: {p90: 1 s}}";
  Value changes = expect_fix(text, Delay::queue);

  EXPECT_GT(changes.at("cluster.nodes").as_number(), 1);
  changes.set("deployment.replicas", changes.at("deployment.replicas").as_number() - 1);
  EXPECT_FALSE(is_met_with(scenario_with(text).document, changes));
}

TEST(Fix, LongPromptsTakeMoreTensorParallelismOnTheSameGpus) {
  const Value changes = expect_fix(
      "deployment: {replicas: 4}\nworkload: {rate: 0.05, input_tokens: 60000, output_tokens: "
      "2}\nslo: {ttft: {p50: 2 s}}",
      Delay::prefill);
  EXPECT_EQ(changes.at("deployment.tp").as_number() * changes.at("deployment.replicas").as_number(),
            4);
}

TEST(Fix, ASmallKvPoolTakesOneSetting) {
  const Value changes = expect_fix(
      "engine: {kv_capacity_tokens: 3000}\nworkload: {concurrency: 16, input_tokens: 100, "
      "output_tokens: {min: 200, max: 400}}\nslo: {tpot: {p99: 7 ms}}",
      Delay::preemption);
  EXPECT_EQ(changes_text(changes), "engine.kv_capacity_tokens=0");
}

TEST(Fix, LongGapsTakeASmallerTokenBudget) {
  const Value changes = expect_fix(
      "workload: {rate: 2, input_tokens: 8000, output_tokens: 40}\nslo: {itl: {p99: 60 ms}}",
      Delay::others_prefill);
  ASSERT_EQ(changes.entries().size(), 1U);
  EXPECT_LT(changes.at("engine.max_batch_tokens").as_number(), 8192);
}

TEST(Fix, ASlowLinkTakesOnePool) {
  const Value changes = expect_fix(R"(
    cluster: {preset: hgx-h200, nics: {bandwidth: 1 Gb/s}}
    deployment: {prefill: {tp: 8}, decode: {tp: 8}}
    workload: {rate: 0.1, input_tokens: 8000, output_tokens: 4}
    slo: {ttft: {p50: 500 ms}})",
                                   Delay::handover);
  EXPECT_EQ(changes.at("deployment").at("replicas").as_number(), 2);
}

TEST(Fix, AVastOverloadIsLeftToSizing) {
  const Fix fix =
      run_and_explain(scenario_with("workload: {rate: 1e6, requests: 500, input_tokens: 2000, "
                                    "output_tokens: 2}\nslo: {ttft: {p50: 1 s}}"))
          .fix.value();
  EXPECT_TRUE(contains(fix.text, "on up to 64 GPUs"));
  EXPECT_LT(fix.simulations, 10);
}

TEST(Fix, GpusThatArePlacedByHandStayWhereTheyAre) {
  const RunResult result =
      run_and_explain(scenario_with("cluster: {preset: hgx-h200, nodes: 1}\ndeployment: {tp: 2, "
                                    "placement: {gpus: [4, 5]}}\nslo: {ttft: {p50: 1 ms}}"));
  EXPECT_EQ(result.fix.value().gpus, 2);
}

TEST(Fix, NoneIsClaimedForALimitThatNothingMeets) {
  const RunResult result = run_and_explain(scenario_with("slo: {ttft: {p50: 1 us}}"));
  EXPECT_TRUE(result.fix.value().changes.entries().empty());
  EXPECT_TRUE(contains(result.fix.value().text, "No change"));
  EXPECT_FALSE(run_and_explain(scenario_with("slo: {ttft: {p50: 1 s}}")).fix);
}

TEST(Explanation, TheWorstWindowIsTheSchedulesPeak) {
  const RunResult result = run_and_explain(scenario_with(R"(
    workload:
      schedule: [{duration: 200 s, rate: 2}, {duration: 20 s, rate: 60}, {duration: 200 s, rate: 2}]
      requests: 2000
      input_tokens: 1000
      output_tokens: 4
    slo: {ttft: {p90: 100 ms}})"),
                                           {}, {.finds_fix = false});
  const Explanation& explanation = result.explanation.value();
  EXPECT_EQ(explanation.worst.value().start, seconds(200));
  EXPECT_EQ(explanation.worst.value().end, seconds(220));
  const Duration busiest = std::ranges::max(explanation.series, {}, [](const SeriesPoint& point) {
                             return point.occupancy.waiting;
                           }).start;
  EXPECT_NEAR(busiest.value, 210, 10 + explanation.step.value);
}

Value compared_load() {
  return yaml(
      "{model: llama-3.1-8b, cluster: hgx-h200, workload: {rate: 20, input_tokens: {min: 200, max: "
      "2000}, output_tokens: 20}}");
}

Comparand changed_load(const std::vector<std::string>& overrides) {
  return read_comparand("", compared_load(), overrides);
}

Comparand saved_run(const std::vector<std::string>& overrides) {
  const Value fields = describe(run_and_explain(read_scenario(changed_load(overrides).document)));
  return read_comparand("saved.json", parse_json(to_json(fields), "saved.json"), {});
}

const ComparedFigure& figure_of(const Comparison& comparison, const std::string& key) {
  return *std::ranges::find(comparison.figures, key, &ComparedFigure::key);
}

TEST(Compare, NamesTheInputTheFigureAndThePartThatMoves) {
  const Comparison comparison =
      compare(changed_load({}), changed_load({"engine.timing.request_latency=105.441 ms"}));
  ASSERT_EQ(comparison.inputs.size(), 1U);
  EXPECT_EQ(comparison.inputs[0].key, "engine.timing.request_latency");
  EXPECT_TRUE(comparison.has_same_requests);
  const ComparedFigure& ttft = figure_of(comparison, "ttft_ms.mean");
  EXPECT_EQ(ttft.judgement, ComparedFigure::Judgement::real);
  const ComparedParts& parts = comparison.latency_parts.front();
  EXPECT_EQ(parts.names[parts.leading_part()], "router");
  EXPECT_NEAR(in_ms(parts.change()), ttft.b - ttft.a, 1e-5);
  EXPECT_NE(figure_of(comparison, "tpot_ms.mean").judgement, ComparedFigure::Judgement::real);
}

TEST(Compare, RunsScenariosOnTheSameRequests) {
  const Comparison seeds = compare(changed_load({"seed=1"}), changed_load({"seed=2"}));
  EXPECT_TRUE(contains(seeds.summary, "Every figure is the same"));
  const std::vector<std::string> light{"deployment.replicas=4", "workload.rate=32"};
  const std::vector<std::string> heavy{"workload.rate=32"};
  ASSERT_NE(saved_run(light).document.at("requests").at("arrived").as_number(),
            saved_run(heavy).document.at("requests").at("arrived").as_number());
  EXPECT_TRUE(compare(changed_load(light), changed_load(heavy)).has_same_requests);
}

TEST(Compare, CallsWhatAnotherSeedDoesNoise) {
  int figures = 0;
  int beyond = 0;
  for (int seed = 1; seed <= 6; ++seed) {
    // The limit on the batch is never reached, but the inputs alone no longer show that it is
    // chance.
    const Comparison comparison =
        compare(saved_run({"workload.requests=1000", fmt::format("seed={}", seed)}),
                saved_run({"workload.requests=1000", fmt::format("seed={}", 100 + seed),
                           "engine.max_batch_size=999"}));
    for (const ComparedFigure& one : comparison.figures) {
      figures += one.noise ? 1 : 0;
      beyond += one.judgement == ComparedFigure::Judgement::real ? 1 : 0;
    }
  }
  EXPECT_GT(figures, 80);
  EXPECT_LE(beyond, figures / 20);
}

TEST(Compare, OpensAResultOfFormatOneAndRefusesOtherFiles) {
  const std::string path = source_path("tests/formats/result-1.json");
  const Comparison comparison =
      compare(read_comparand(path, load_document(path), {}), saved_run({}));
  EXPECT_EQ(figure_of(comparison, "ttft_ms.p99").a,
            load_document(path).at("ttft_ms").at("p99").as_number());
  EXPECT_TRUE(contains(comparison.summary, "noise is not known"));
  EXPECT_FALSE(comparison.inputs.empty());
  const auto refusal = [](const std::string& text) {
    return error_of([&] { read_comparand("", yaml(text), {}); });
  };
  EXPECT_TRUE(contains(refusal("{format: 1, rackcast: 0.1.0, points: []}"),
                       "is no result of `run` or `size`"));
  EXPECT_TRUE(contains(refusal("{format: 9, rackcast: 9.0.0, pools: []}"), "upgrade rackcast"));
  EXPECT_TRUE(contains(refusal("[1, 2]"), "neither a scenario nor a result"));
}

TEST(Inputs, TellApartTracesOfOneNameThatDifferOnlyInTheirTimes) {
  const Scratch scratch;
  const auto inputs_at = [&](const std::string& second) {
    const std::string trace =
        scratch.write("peak.csv", "arrival_s,input_tokens,output_tokens\n0,10,2\n" + second +
                                      ",20,2\n9.25,30,2\n");
    return flat_inputs(scenario_with(fmt::format("workload: {{trace: '{}'}}", trace)));
  };
  EXPECT_TRUE(differences(inputs_at("1.51"), inputs_at("1.51")).empty());
  EXPECT_EQ(differences(inputs_at("1.51"), inputs_at("8.51")).size(), 1U);
}

TEST(Inputs, HoldNoFolder) {
  const Scratch scratch;
  const std::string trace =
      scratch.write("peak.csv", "arrival_s,input_tokens,output_tokens\n0,10,2\n1.5,30,2\n");
  const Value inputs = flat_inputs(scenario_with(fmt::format("workload: {{trace: '{}'}}", trace)));
  EXPECT_EQ(inputs.at("workload.trace").as_text(), "peak.csv");
  EXPECT_FALSE(contains(to_json(inputs), scratch.path("")));
}

}  // namespace
}  // namespace rackcast::testing
