#include "base/document.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

TEST(EngineSettings, DefaultsFollowTheGpuAndReadBack) {
  EXPECT_EQ(load_engine("vllm", load_accelerator("h100")).max_batch_tokens, 8192);
  EXPECT_EQ(load_engine("vllm", load_accelerator("a100")).max_batch_tokens, 2048);
  EXPECT_EQ(load_engine("sglang", load_accelerator("b200")).max_batch_tokens, 16384);
  for (const std::string_view name : names_in(engine_presets())) {
    const Value described = describe(load_engine(name, load_accelerator("l40s")));
    EXPECT_EQ(to_json(describe(load_engine(described, load_accelerator("b200")))),
              to_json(described));
  }
}

/// Each pool's settings, but for the name that they are shown under.
std::string engines_of(const std::string& changes) {
  std::string text;
  for (const Pool& pool : make_plan(scenario_with(changes)).pools)
    text += to_json(describe(pool.engine).set("name", ""));
  return text;
}

TEST(EngineSettings, EverySpellingOfAPresetGivesTheSameDefaults) {
  const Scratch scratch;
  for (const auto& [name, capitals] : {std::pair{"trtllm", "TRTLLM"}, {"sglang", "SGLang"}}) {
    const std::string file = scratch.write("engine.yaml", fmt::format("preset: {}", name));
    for (const char* deployment : {"{dp: 2, ep: 2}", "{prefill: {tp: 1}, decode: {tp: 1}}"}) {
      const std::string rest = fmt::format(
          "model: qwen3-30b-a3b\ndeployment: {}\nworkload: {{rate: 1, input_tokens: 12000, "
          "output_tokens: 5}}\nengine: ",
          deployment);
      for (const std::string& spelling : {std::string(capitals), file, "{preset: " + file + "}"})
        EXPECT_EQ(engines_of(rest + spelling), engines_of(rest + name)) << spelling;
    }
  }
}

TEST(EngineSettings, WhatIsStatedOutranksADerivedDefault) {
  const Scratch scratch;
  const std::string file = scratch.write("engine.yaml", "{preset: trtllm, max_batch_tokens: 8192}");
  const std::string load = "workload: {rate: 1, input_tokens: 12000, output_tokens: 5}\nengine: ";
  EXPECT_EQ(make_plan(scenario_with(load + file)).pools[0].engine.max_batch_tokens, 8192);
  EXPECT_GT(make_plan(scenario_with(load + "trtllm")).pools[0].engine.max_batch_tokens, 12000);
}

TEST(EngineSettings, APoolsFileOverridesTheScenariosEngineAsAMapDoes) {
  const Scratch scratch;
  const std::string keys = "{max_batch_size: 8}";
  const auto with = [](const std::string& own) {
    return engines_of("engine: trtllm\ndeployment: {prefill: {}, decode: {engine: " + own + "}}");
  };
  EXPECT_EQ(with(scratch.write("small.yaml", keys)), with(keys));
}

TEST(EngineSettings, AShownScenarioGivesTheSameResult) {
  for (const std::string_view name : names_in(engine_presets())) {
    for (const char* deployment :
         {"{dp: 2, ep: 2}", "{prefill: {dp: 2}, decode: {dp: 2, ep: 2}}"}) {
      const ScenarioSpec scenario = scenario_with(fmt::format(
          "model: qwen3-30b-a3b\nengine: {{preset: {}, kv_capacity_tokens: 6000, timing: "
          "{{step_time: 123.456789 us}}}}\ndeployment: {}\nworkload: {{concurrency: 32, requests: "
          "64, input_tokens: 500, output_tokens: 300}}",
          name, deployment));
      const ScenarioSpec again = read_scenario(yaml(to_yaml(describe(scenario))));
      EXPECT_EQ(to_json(describe(again)), to_json(describe(scenario))) << name;
      EXPECT_EQ(to_json(describe(run(again))), to_json(describe(run(scenario)))) << name;
    }
  }
}

}  // namespace
}  // namespace rackcast::testing
