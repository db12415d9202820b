#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

Memory memory_of(const std::string& changes) {
  return make_plan(scenario_with(changes)).pools.front().memory;
}

TEST(Memory, AModelThatDoesNotFitNamesALayoutThatRuns) {
  const std::string model = "model: llama-3.1-405b\nprecision: bf16\ncluster: hgx-h100\n";
  EXPECT_THROW(run_with(model), Infeasible);
  const std::string message = error_of([&] { run_with(model); });
  EXPECT_TRUE(contains(message, "812 GB for weights"));
  EXPECT_TRUE(contains(message, "16 GPUs"));
  const std::size_t start = message.find('`') + 1;
  const RunResult result =
      run_with(model + message.substr(start, message.find('`', start) - start));
  EXPECT_EQ(result.outcome.metrics.requests.completed, 20);
}

TEST(Memory, HeadSizeComesFromTheModelNotFromItsWidth) {
  EXPECT_EQ(memory_of("model: qwen3-32b").kv_per_token, Bytes(262'144));
}

TEST(Memory, KvHeadsAreReplicatedPastTheirCount) {
  for (const int tp : {8, 16}) {
    EXPECT_EQ(
        memory_of(fmt::format("{{model: llama-3.1-70b, deployment: {{tp: {}}}}}", tp)).kv_per_token,
        Bytes(40'960));
  }
}

TEST(Memory, EveryTensorRankHoldsTheWholeLatent) {
  EXPECT_EQ(memory_of("{model: deepseek-r1, deployment: {tp: 8}}").kv_per_token, Bytes(1152 * 61));
}

TEST(Memory, WindowLayersKeepOnlyTheirWindow) {
  const Memory memory = memory_of("{model: gpt-oss-120b, precision: {kv: fp8}, cluster: hgx-b200}");
  EXPECT_NEAR(memory.sequence_bytes(65'536) / gibibytes(1), 1.13, 0.005);
  EXPECT_LE(64 * memory.kv_layout.units_for(65'536), memory.kv_layout.capacity_units);
}

TEST(Memory, UnquantisedPartsOfACheckpointCountInFull) {
  const Memory memory = memory_of(
      "{model: kimi-k2.5, precision: {weights: nvfp4, kv: fp8}, cluster: hgx-b200, deployment: "
      "{dp: 4, ep: 4},"
      " engine: {preset: vllm, release: 0.26}}");
  EXPECT_NEAR(memory.weights / gibibytes(1), 152, 2);
  EXPECT_NEAR(static_cast<double>(memory.kv_capacity_tokens) / (8192 + 1024), 29, 2);
}

TEST(Memory, RoutedExpertsAreSpreadOverTheWholeStage) {
  const double all = 48.0 * 128 * 3 * 2048 * 768 * 2;
  for (const int ep : {1, 2, 8}) {
    const Memory memory = memory_of(
        fmt::format("{{model: qwen3-30b-a3b, deployment: {{dp: 4, tp: 2, ep: {}}}}}", ep));
    EXPECT_DOUBLE_EQ(memory.routed_experts.value, all / 8);
  }
}

TEST(Memory, TheTightestOfUnevenStagesSetsTheCapacity) {
  const ScenarioSpec scenario = scenario_with("{model: deepseek-r1, deployment: {tp: 4, pp: 4}}");
  const Pool pool = make_plan(scenario).pools.front();
  int layers = 0;
  for (const Stage& stage : pool.stages) {
    EXPECT_EQ(stage.first_layer, layers);
    EXPECT_NEAR(stage.layers, 15.25, 1.5);
    layers += stage.layers;
    PoolShape alone = pool;
    alone.stages = {stage};
    account_memory(alone, scenario.system, 1);
    EXPECT_LE(pool.memory.kv_capacity_tokens, alone.memory.kv_capacity_tokens);
  }
  EXPECT_EQ(layers, 61);
  EXPECT_EQ(pool.memory.kv_per_token, Bytes(1152) * pool.stages[pool.memory.stage].layers);
}

TEST(Memory, KvCapacityFollowsTheContextMode) {
  const auto per_token = [](const char* mode) {
    return memory_of(
               fmt::format("{{model: llama-3.1-70b, deployment: {{tp: 8, cp: 2, cp_mode: {}}}}}",
                           mode))
        .kv_per_token;
  };
  EXPECT_EQ(per_token("ring"), Bytes(20'480));
  EXPECT_EQ(per_token("helix"), Bytes(20'480));
  EXPECT_EQ(per_token("ulysses"), Bytes(40'960));  // It splits by head, and there are only 8.
}

TEST(Memory, ShardsAddUpToTheModel) {
  for (const std::string_view name : names_in(model_presets())) {
    const Model model = load_model(name);
    // The last stage has a copy of a tied embedding.
    Bytes total(model.tied_embeddings ? -2.0 * model.hidden * model.vocabulary : 0);
    for (const Stage& stage : cut_stages(model, {}, {.pp = 3})) {
      total += weight_bytes(stage);
      for (const MixerGroup& group : stage.mixers) {
        const Matrix& first = group.matrices.front();
        total -= Bytes(2.0 * group.count * static_cast<double>(first.copied_outputs * first.k));
      }
    }
    EXPECT_NEAR(total.value / 2 / (parameters(model) + model.encoder_parameters), 1, 0.002) << name;
  }
}

std::string windowed_model(const std::string& pattern) {
  return "model: {preset: llama-3.1-8b, pattern: " + pattern + "}\n";
}

TEST(Memory, EachLayerKeepsItsOwnWindow) {
  const Memory memory = memory_of(windowed_model("[{window: 256}, {window: 4096}]"));
  const Bytes sixteen_layers(16 * 2 * 8 * 128 * 2);
  EXPECT_EQ(memory.sequence_bytes(100), sixteen_layers * (100 + 100));
  EXPECT_EQ(memory.sequence_bytes(1024), sixteen_layers * (256 + 1024));
  EXPECT_EQ(memory.sequence_bytes(8192), sixteen_layers * (256 + 4096));
  // A block of the layout is 64 tokens of all 32 layers.
  EXPECT_EQ(memory.kv_layout.units_for(8192), KvLayout::block_units * (256 + 4096) / 128);
}

TEST(StepCosts, EachLayerAttendsToItsOwnWindow) {
  const auto attention = [](const std::string& pattern) {
    const Plan plan = make_plan(scenario_with(windowed_model(pattern)));
    const Pool& pool = plan.pools.front();
    // Half of the 64 contexts are 128 tokens long and half 8,192.
    std::vector<std::int64_t> sums;
    sums.reserve(pool.memory.kv_layout.windows.size());
    for (const KvLayout::Window& window : pool.memory.kv_layout.windows)
      sums.push_back(32 * (128 + window.tokens));
    const RankWork work{.decodes = 64, .context = 32 * (128 + 8192), .windowed_contexts = sums};
    StepCosts costs(pool, pool.stages[0], pool.replicas[0].links[0]);
    return costs.step({&work, 1}).cost[Part::attention].value;
  };
  EXPECT_DOUBLE_EQ(2 * attention("[{window: 256}, {window: 4096}]"),
                   attention("[{window: 256}]") + attention("[{window: 4096}]"));
}

TEST(StepCosts, BlocksCostTheSameInLayersOfTheirOwn) {
  const std::string apart =
      "model: {preset: llama-3.1-8b, layers: 64, pattern: [{blocks: attention}, {blocks: "
      "feed_forward}]}\n";
  const RunResult together = run_with("deployment: {tp: 2}");
  const RunResult split = run_with(apart + "deployment: {tp: 2}");
  EXPECT_EQ(mean_ms(split, Metric::e2e), mean_ms(together, Metric::e2e));
  EXPECT_EQ(split.plan.pools[0].memory.kv, together.plan.pools[0].memory.kv);
  const RunResult cacheless = run_with(apart + "deployment: {pp: 2, stage_layers: [63, 1]}");
  EXPECT_EQ(cacheless.outcome.metrics.requests.completed, 20);
}

}  // namespace
}  // namespace rackcast::testing
