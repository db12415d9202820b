// What each kind of parallelism, and the network under it, does to a result.
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

RunResult run_example(const std::string& name, const std::vector<std::string>& overrides) {
  return run(read_scenario(load_scenario_document(source_path("scenarios/" + name), overrides)));
}

TEST(Parallelism, PipelineStagesCutTtftAndKeepThroughputPerGpu) {
  double last_ttft = 1e300;
  double first_rate = 0;
  for (const int pp : {1, 2, 4, 8, 16, 32}) {
    const std::string stages = fmt::format("deployment.pp={}", pp);
    const double ttft = mean_ms(
        run_example("long-prefill-pipeline.yaml", {stages, "workload.requests=1"}), Metric::ttft);
    EXPECT_LT(ttft, 0.8 * last_ttft) << pp;
    last_ttft = ttft;
    const RunResult loaded = run_example(
        "long-prefill-pipeline.yaml", {stages, "workload.concurrency=8", "workload.requests=16"});
    const double rate = loaded.throughput().input_tokens / loaded.plan.gpus;
    if (pp == 1) first_rate = rate;
    EXPECT_NEAR(rate / first_rate, 1, 0.3) << pp;
  }
}

TEST(Parallelism, ShrinkingChunksCutThePipelineBubble) {
  const auto bubble = [](const char* smoothing) {
    const Cost time = run_example("published/pipeline-qwen3.yaml",
                                  {fmt::format("engine.dynamic_chunking={}", smoothing)})
                          .gpu_time();
    return time[Part::bubble] / time.total();
  };
  EXPECT_LT(bubble("1"), 0.8 * bubble("0"));
}

TEST(Parallelism, HelixBeatsTensorParallelismPastTheKvHeads) {
  const auto attention_and_tpot = [](const char* layout) {
    const RunResult result =
        run_example("helix.yaml", {fmt::format("deployment={{phase: decode, {}}}", layout)});
    return std::pair(result.outcome.pools[0].time[Part::attention], mean_ms(result, Metric::tpot));
  };
  const auto eight = attention_and_tpot("tp: 8");
  const auto tensor = attention_and_tpot("tp: 32");
  const auto helix = attention_and_tpot("tp: 8, cp: 4, cp_mode: helix");
  EXPECT_GT(tensor.first, eight.first * 0.8);
  EXPECT_LT(helix.first, eight.first * 0.4);
  EXPECT_LT(helix.second, tensor.second);
}

TEST(Parallelism, ARingPassesWhicheverIsCheaper) {
  const auto ttft = [](int cached, const char* passes) {
    return mean_ms(run_example("published/ring-prefill.yaml",
                               {"deployment.cp=4", fmt::format("workload.cached_tokens={}", cached),
                                fmt::format("engine.ring_passes={}", passes)}),
                   Metric::ttft);
  };
  EXPECT_EQ(ttft(0, "auto"), ttft(0, "kv"));
  EXPECT_LT(ttft(0, "kv"), ttft(0, "queries"));
  EXPECT_EQ(ttft(130'500, "auto"), ttft(130'500, "queries"));
  EXPECT_LT(ttft(130'500, "queries"), ttft(130'500, "kv"));
}

TEST(Parallelism, TheBusiestRankSetsTheExpertTime) {
  const auto experts = [](const char* routing) {
    return run_example("published/wide-ep-prefill.yaml",
                       {"workload.requests=256",
                        fmt::format("deployment={{phase: prefill, dp: 32, ep: 32, {}}}", routing)})
        .gpu_time()[Part::experts];
  };
  const Duration skewed = experts("expert_routing: {power_law: 1.2}");
  EXPECT_GT(skewed, experts("expert_routing: balanced") * 1.3);
  EXPECT_LT(experts("expert_routing: {power_law: 1.2}, redundant_experts: 32"), skewed * 0.9);
}

TEST(Parallelism, TwoBatchOverlapPaysOnLargeBatchesOnly) {
  const auto gain = [](const std::string& file, const std::string& load) {
    const auto rate = [&](const char* overlap) {
      return run_example(file, {load, fmt::format("engine.two_batch_overlap={}", overlap)})
          .throughput()
          .requests;
    };
    return rate("true") / rate("false");
  };
  EXPECT_GT(gain("published/wide-ep-prefill.yaml", "workload.requests=512"), 1.1);
  EXPECT_LT(
      gain("published/wide-ep-decode.yaml",
           "workload={concurrency: 576, requests: 576, input_tokens: 2000, output_tokens: 20}"),
      1);
}

TEST(Network, AThinSpineSlowsWideExpertsButNotTensorParallelismInANode) {
  const auto slowdown = [](const std::string& deployment) {
    const auto ttft = [&](int oversubscription) {
      return mean_ms(run_with(fmt::format(
                         "model: deepseek-r1\ncluster: {{preset: hgx-h200, nodes: 4, scale_out: "
                         "{{kind: fat_tree, nodes_per_leaf: 1, oversubscription: {}}}}}\n"
                         "deployment: {}\nworkload: {{concurrency: 64, requests: 128, "
                         "input_tokens: 4096, output_tokens: 1}}",
                         oversubscription, deployment)),
                     Metric::ttft);
    };
    return ttft(8) / ttft(1);
  };
  EXPECT_GT(slowdown("{dp: 32, ep: 32}"), 1.5);
  EXPECT_EQ(slowdown("{tp: 8, replicas: 4}"), 1);
}

TEST(Network, ReplicasThatShareASpineSlowEachOther) {
  // Each replica has one node under each of two leaves.
  const auto ttft = [](int replicas, const char* gpus) {
    return mean_ms(
        run_with(fmt::format(
            "cluster: {{gpu: h200, nodes: 4, gpus_per_node: 1, nics: {{per_node: 1, bandwidth: 100 "
            "Gb/s}},"
            " scale_out: {{kind: fat_tree, nodes_per_leaf: 2, oversubscription: 4}}}}\n"
            "deployment: {{replicas: {0}, tp: 2, placement: {{gpus: [{1}]}}}}\n"
            "workload: {{concurrency: {0}, requests: 20, input_tokens: 8000, output_tokens: 1}}",
            replicas, gpus)),
        Metric::ttft);
  };
  EXPECT_GT(ttft(2, "0, 2, 1, 3"), 1.3 * ttft(1, "0, 2"));
}

const std::string one_link =
    "model: llama-3.1-70b\ncluster: {gpu: {preset: h200, memory: 400 GB}, gpus_per_node: 1, nics: "
    "{per_node: 1, bandwidth: 400 Gb/s}}\n";

TEST(Disaggregation, KvCrossesTheWireAndShowsInTtft) {
  const std::string load =
      "workload: {concurrency: 1, requests: 3, input_tokens: 8192, output_tokens: 4}\n";
  const RunResult apart = run_with(one_link + load + "deployment: {prefill: {}, decode: {}}");
  EXPECT_NEAR(apart.outcome.kv_transfer_bytes.value / 3, 2.68e9, 0.01e9);
  EXPECT_GE(in_ms(apart.outcome.kv_transfer_time / 3), 53.68);
  EXPECT_GE(mean_ms(apart, Metric::ttft), mean_ms(run_with(one_link + load), Metric::ttft) + 53.68);
  const RunResult layered =
      run_with(one_link + load +
               "deployment: {prefill: {engine: {layerwise_kv_transfer: true}}, decode: {}}");
  EXPECT_LT(mean_ms(layered, Metric::ttft), mean_ms(apart, Metric::ttft) - 45);
}

TEST(Disaggregation, KvInFlightHoldsDecodeMemory) {
  // Room for one request: the second cannot start to travel until the first has ended.
  const RunResult result = run_with(
      one_link +
          "deployment: {prefill: {}, decode: {engine: {kv_capacity_tokens: 9000}}}\n"
          "workload: {concurrency: 2, requests: 2, input_tokens: 8192, output_tokens: 200}",
      {.keep_requests = true});
  const auto& records = result.outcome.metrics.records.all();
  EXPECT_GE(in_ms(records[1].ttft - records[0].e2e), 53.68);
}

TEST(Disaggregation, ContextParallelGpusCountInEveryTotal) {
  const RunResult result = run_with("deployment: {prefill: {cp: 8}, decode: {tp: 2}}");
  const Value fields = describe(result);
  EXPECT_EQ(fields.at("gpus").as_number(), 10);
  EXPECT_DOUBLE_EQ(fields.find_path("throughput.output_tokens_per_s_per_gpu")->as_number(),
                   result.throughput().output_tokens / 10);
}

TEST(Trust, DatasheetHardwareIsMarkedAndGetsWiderBands) {
  const RunResult measured = run_with("cluster: hgx-h200");
  const RunResult unmeasured = run_with("cluster: hgx-h20");
  EXPECT_EQ(measured.standing, Standing::calibrated);
  EXPECT_EQ(unmeasured.standing, Standing::datasheet);
  EXPECT_GT(measured.bands.tpot.high, measured.bands.tpot.low);
  EXPECT_GT(unmeasured.bands.tpot.high, measured.bands.tpot.high);
}

}  // namespace
}  // namespace rackcast::testing
