// The commands that start a real server as it was simulated.
#include "sim/plan/engines/engine.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

std::string launch_of(const std::string& changes) {
  const System system = scenario_with(changes).system;
  return launch_line(shape_pool(system, system.deployment.pools.front()), system).command;
}

TEST(LaunchFlags, FollowEachEnginesWayOfCountingRanks) {
  const auto command = [](const std::string& engine) {
    std::string text = launch_of(
        "{model: {preset: qwen3-235b-a22b, name: '$(reboot)'}, precision: {weights: fp8, kv: fp8},"
        " deployment: {dp: 4, tp: 2, ep: 8}, engine: {max_batch_size: 64, preset: " +
        engine + "}}");
    EXPECT_FALSE(contains(text, "reboot"));
    return text;
  };
  EXPECT_TRUE(contains(command("vllm"),
                       "--tensor-parallel-size 2 --data-parallel-size 4 --enable-expert-parallel"));
  EXPECT_TRUE(contains(command("vllm"), "--kv-cache-dtype fp8"));
  EXPECT_TRUE(
      contains(command("sglang"), "--tp-size 8 --enable-dp-attention --dp-size 4 --ep-size 8"));
  EXPECT_TRUE(contains(command("sglang"), "--max-running-requests 256"));
  EXPECT_TRUE(contains(command("trtllm"), "--tp_size 8 --ep_size 8"));
  EXPECT_TRUE(contains(command("trtllm"), "enable_attention_dp: true"));
}

TEST(LaunchFlags, TurnOffTheOverlapThatTheSimulationLacked) {
  EXPECT_FALSE(contains(launch_of("engine: trtllm"), "overlap"));
  EXPECT_TRUE(contains(launch_of("{engine: trtllm, deployment: {phase: prefill}}"),
                       "disable_overlap_scheduler: true"));
  EXPECT_TRUE(contains(launch_of("engine: {preset: sglang, overlap_scheduling: false}"),
                       "--disable-overlap-schedule"));
  EXPECT_TRUE(contains(launch_of("engine: {overlap_scheduling: false}"), "--no-async-scheduling"));
}

TEST(LaunchFlags, PickTheLatentKernelThatWasSimulated) {
  const auto deepseek = [](const std::string& kv) {
    return "{model: deepseek-r1, precision: {kv: " + kv +
           "}, engine: sglang, deployment: {tp: 8, phase: decode},"
           " workload: {concurrency: 32, requests: 32, input_tokens: 8000, output_tokens: 20}}";
  };
  EXPECT_TRUE(contains(launch_of(deepseek("fp8")), "--attention-backend flashmla"));
  EXPECT_FALSE(contains(launch_of(deepseek("bf16")), "--attention-backend"));
  EXPECT_LT(run_with(deepseek("fp8")).gpu_time()[Part::attention],
            run_with(deepseek("bf16")).gpu_time()[Part::attention]);
}

}  // namespace
}  // namespace rackcast::testing
