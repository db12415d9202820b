// The commands that start a real server as it was simulated.
#include "sim/plan/launch/launch.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

Launch launch_with(const std::string& changes) {
  const ScenarioSpec scenario = scenario_with(changes);
  return launch_of(make_plan(scenario), scenario.system, scenario.system.deployment);
}

std::string command_with(const std::string& changes) {
  const Launch launch = launch_with(changes);
  EXPECT_EQ(launch.obstacle, "") << changes;
  return launch.pools.front().line.command;
}

void expect_parts(const std::string& command, std::initializer_list<const char*> parts) {
  for (const char* part : parts) EXPECT_TRUE(contains(command, part));
}

TEST(LaunchFlags, AtomStartsOnAmdAlone) {
  const std::string server =
      "model: deepseek-r1, precision: {kv: fp8}, deployment: {tp: 8}, engine: {preset: atom, "
      "speculation: {draft_tokens: 3, acceptance_length: 2.5}}";
  expect_parts(command_with("{cluster: oam-mi355x, " + server + "}"),
               {"atom.entrypoints.openai_server", "--tensor-parallel-size 8",
                "--kv_cache_dtype fp8", "--method mtp --num-speculative-tokens 3"});
  EXPECT_TRUE(contains(launch_with("{cluster: hgx-b200, " + server + "}").obstacle, "AMD"));
}

TEST(LaunchFlags, FollowEachReleasesWayOfCountingRanks) {
  const auto command = [](const std::string& engine, const std::string& layout = "dp: 4, tp: 2") {
    std::string text = command_with(fmt::format(
        "{{model: {{preset: qwen3-235b-a22b, name: '$(reboot)'}}, precision: {{weights: fp8, kv: "
        "fp8}}, deployment: {{{}, ep: 8}}, engine: {{max_batch_size: 64, preset: {}}}}}",
        layout, engine));
    EXPECT_FALSE(contains(text, "reboot"));
    return text;
  };
  expect_parts(command("vllm"),
               {"--tensor-parallel-size 2 --data-parallel-size 4 --enable-expert-parallel",
                "--kv-cache-dtype fp8", "--max-num-seqs 64"});
  expect_parts(command("sglang"),
               {"--tp-size 8 --attn-dp-size 4 --ep-size 8", "--max-running-requests 256"});
  expect_parts(command("sglang, release: 0.5.10"), {"--enable-dp-attention --dp-size 4"});
  expect_parts(command("trtllm", "dp: 8"),
               {"--tp_size 8 --ep_size 8", "enable_attention_dp: true", "dtype: fp8"});
}

TEST(LaunchFlags, GiveAContextThatTakesTheLongestRequest) {
  const std::string load =
      "workload: {rate: 1, input_tokens: {min: 1, max: 5000}, output_tokens: 100}\nengine: ";
  expect_parts(command_with(load + "vllm"), {"--max-model-len 5120"});
  expect_parts(command_with(load + "trtllm"), {"--max_seq_len 5120"});
  expect_parts(command_with(load + "sglang"), {"--context-length 5126"});
  expect_parts(command_with(load + "{max_context: 9000}"), {"--max-model-len 9000"});
}

TEST(LaunchFlags, KeepTheSequenceLimitWithinTheBudget) {
  expect_parts(command_with("engine: {max_batch_tokens: 512}"),
               {"--max-num-batched-tokens 512 --max-num-seqs 512"});
}

TEST(LaunchFlags, NameTheExchangeThatWasPriced) {
  const auto command = [](const char* engine, const char* exchange) {
    return command_with(fmt::format(
        "{{model: deepseek-r1, deployment: {{dp: 16, ep: 16, phase: decode}}, engine: {{preset: "
        "{}, expert_exchange: {}}}}}",
        engine, exchange));
  };
  expect_parts(command("vllm", "low_latency"),
               {"--all2all-backend deepep_low_latency", "--nnodes 2", "--headless"});
  expect_parts(command("vllm, release: '0.11'", "low_latency"),
               {"VLLM_ALL2ALL_BACKEND=deepep_low_latency", "--data-parallel-size-local 8"});
  expect_parts(command("vllm", "all_gather"), {"--all2all-backend allgather_reducescatter"});
  expect_parts(command("sglang", "low_latency"),
               {"--moe-a2a-backend deepep --deepep-mode low_latency", "--nnodes 2"});
}

TEST(LaunchFlags, SpeculateWithTheModelsOwnLayersOrAHead) {
  const auto command = [](const char* model, const char* engine) {
    return command_with(
        fmt::format("{{model: {}, deployment: {{tp: 8}}, engine: {{preset: {}, speculation: "
                    "{{draft_tokens: 3, acceptance: 0.7}}}}}}",
                    model, engine));
  };
  expect_parts(command("deepseek-r1", "vllm"), {R"("method":"mtp","num_speculative_tokens":3)"});
  expect_parts(command("llama-3.1-70b", "vllm"), {"eagle3", "$DRAFT_MODEL"});
  expect_parts(command("deepseek-r1", "sglang"),
               {"--speculative-num-steps 3", "--speculative-num-draft-tokens 4"});
  expect_parts(command("deepseek-r1", "trtllm"), {"num_nextn_predict_layers: 3"});
}

TEST(LaunchFlags, CoverKvTiersAndTheRouterThatFollowsThem) {
  const std::string tiers =
      "kv_tiers: [{name: host, size: 200 GB}, {name: nvme, size: 4 TB, bandwidth: 6 GB/s}]}\n";
  expect_parts(command_with("engine: {preset: sglang, " + tiers),
               {"--hicache-size 200", "--hicache-storage-backend file", "$KV_FOLDER"});
  const std::string pools = "deployment: {prefill: {tp: 2}, decode: {tp: 2}, router: ";
  const Launch both = launch_with("engine: {preset: vllm, " + tiers + pools + "cache_affinity}");
  expect_parts(both.pools.front().line.command,
               {"MultiConnector", "NixlConnector", R"("cpu_bytes_to_use":400000000000)"});
  EXPECT_FALSE(contains(both.pools.back().line.command, "ffloading"));
  expect_parts(both.router.value().line.command, {"smg launch", "--policy cache_aware"});
  EXPECT_TRUE(contains(launch_with(pools + "dynamo}").without_router, "dynamo"));
  EXPECT_TRUE(
      contains(launch_with("engine: {preset: trtllm, " + tiers).obstacle, "but host memory"));
}

TEST(LaunchFlags, CoverBothPoolsAndTheirRouter) {
  for (const auto& [engine, prefill, decode, router] :
       {std::array{"vllm", "kv_producer", "kv_consumer", "--vllm-pd-disaggregation"},
        {"sglang", "--disaggregation-mode prefill", "--disaggregation-mode decode",
         "--pd-disaggregation"},
        {"trtllm", "cache_transceiver_config", "cache_transceiver_config",
         "trtllm-serve disaggregated"}}) {
    const Launch launch = launch_with(
        fmt::format("{{engine: {}, deployment: {{prefill: {{}}, decode: {{}}}}}}", engine));
    ASSERT_EQ(launch.pools.size(), 2U);
    expect_parts(launch.pools[0].line.command, {prefill});
    expect_parts(launch.pools[1].line.command, {decode});
    expect_parts(launch.router.value().line.command,
                 {router, "$PREFILL_SERVERS", "$DECODE_SERVERS"});
  }
  EXPECT_FALSE(launch_with("deployment: {tp: 2}").router);
  EXPECT_TRUE(launch_with("deployment: {replicas: 2}").router);
}

TEST(LaunchFlags, AreWithheldFromAWhatIf) {
  const Launch launch = launch_with("{deployment: {cp: 2}, engine: {any_layout: true}}");
  EXPECT_TRUE(contains(launch.obstacle, "only for latent attention"));
  EXPECT_EQ(launch.pools.front().line.command, "");
}

TEST(LaunchFlags, TurnOffTheOverlapThatTheSimulationLacked) {
  EXPECT_FALSE(contains(command_with("engine: trtllm"), "overlap"));
  expect_parts(command_with("{engine: trtllm, deployment: {phase: prefill}}"),
               {"disable_overlap_scheduler: true"});
  expect_parts(command_with("{engine: sglang, deployment: {pp: 2}}"),
               {"--disable-overlap-schedule"});
  expect_parts(command_with("engine: {overlap_scheduling: false}"), {"--no-async-scheduling"});
}

TEST(LaunchFlags, PickTheLatentKernelThatWasSimulated) {
  const auto deepseek = [](const std::string& kv) {
    return "{model: deepseek-r1, precision: {kv: " + kv +
           "}, engine: sglang, deployment: {tp: 8, phase: decode},"
           " workload: {concurrency: 32, requests: 32, input_tokens: 8000, output_tokens: 20}}";
  };
  EXPECT_TRUE(contains(command_with(deepseek("fp8")), "--attention-backend flashmla"));
  EXPECT_FALSE(contains(command_with(deepseek("bf16")), "--attention-backend"));
  EXPECT_LT(run_with(deepseek("fp8")).gpu_time()[Part::attention],
            run_with(deepseek("bf16")).gpu_time()[Part::attention]);
}

}  // namespace
}  // namespace rackcast::testing
