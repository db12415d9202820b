// Invariants over seeded random scenarios. The simulation itself throws if KV is overfilled, if
// any is still held at the end, or if it stalls.
#include "base/document.hpp"
#include "base/math/random.hpp"
#include "sim/serving/simulation.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

class ScenarioMaker {
 public:
  explicit ScenarioMaker(std::uint64_t seed) : random_(seed) {}

  std::string make() {
    const std::string model = pick(
        {"llama-3.1-8b", "qwen3-30b-a3b", "gpt-oss-120b", "deepseek-v3.2", "qwen3.5-397b-a17b"});
    routed_ = model != "llama-3.1-8b";
    const std::string router =
        "router: " + pick({"least_load", "round_robin", "cache_affinity", "dynamo", "llm_d"});
    const std::string deployment =
        random_.uniform() < 0.3
            ? fmt::format("{{prefill: {{{}}}, decode: {{{}}}, {}}}", layout(), layout(), router)
            : fmt::format("{{{}, phase: {}, {}}}", layout(),
                          pick({"both", "both", "both", "both", "prefill", "decode"}), router);
    return fmt::format(
        "model: {}\ncluster: {{preset: hgx-b200, gpu: {{preset: b200, memory: 2 "
        "TB}}}}\ndeployment: {}\nengine: {}\nworkload: {}\nseed: {}",
        model, deployment, engine(), workload(), random_.integer(1, 1000));
  }

 private:
  std::string pick(std::initializer_list<const char*> choices) {
    return *(choices.begin() + random_.integer(0, std::ssize(choices) - 1));
  }

  std::string layout() {
    const std::string dp = routed_ ? pick({"1", "2", "4"}) : "1";
    return fmt::format("replicas: {}, tp: {}, pp: {}, cp: {}, cp_mode: {}, dp: {}, ep: {}",
                       pick({"1", "2"}), pick({"1", "2"}), pick({"1", "1", "3"}),
                       pick({"1", "1", "2"}), pick({"ring", "ulysses", "helix"}), dp,
                       pick({"1", dp.c_str()}));
  }

  std::string engine() {
    std::string text = "{preset: " + pick({"vllm", "sglang", "trtllm", "static"});
    for (const std::string& setting :
         {"kv_capacity_tokens: " + pick({"700", "3000", "20000"}),
          "max_batch_tokens: " + pick({"7", "300", "2048"}), "max_batch_size: " + pick({"1", "5"}),
          "admission: " + pick({"chunk", "prompt", "completion"}),
          "chunked_prefill: " + pick({"true", "false"}),
          "block_tokens: " + pick({"1", "16", "512"}), "stream_interval: " + pick({"3", "50"}),
          "poll_steps: " + pick({"4"}), "batch_wait_steps: " + pick({"5"}),
          "dp_balancing: " + pick({"true"}), "long_prefill_tokens: " + pick({"64"}),
          "dynamic_chunking: " + pick({"1"}), "kv_offload: " + pick({"100 MB"}),
          "kv_tiers: " + pick({"[{name: nvme, size: 300 MB, bandwidth: 20 MB/s, eviction: fifo}]",
                               "[{name: store, size: 9 GB, bandwidth: 1 GB/s, shared: true}]"}),
          "layerwise_kv_transfer: " + pick({"true"}), "two_batch_overlap: " + pick({"true"}),
          "length_grouping: " + pick({"true"}), "declared_output_tokens: " + pick({"4096"})}) {
      if (random_.uniform() < (setting.starts_with("kv_capacity") ? 0.8 : 0.3))
        text += ", " + setting;
    }
    return text +
           (random_.uniform() < 0.15 ? ", speculation: {draft_tokens: 2, acceptance: 0.6}}" : "}");
  }

  std::string workload() {
    return fmt::format(
        "{{{}, requests: 40, input_tokens: {{min: 100, max: 900}}, output_tokens: {{min: 1, max: "
        "160}}{}}}",
        pick({"rate: 3", "rate: 500", "concurrency: 12"}),
        pick({"", ", system_prompt: 90", ", turns: 3, think_time: 100 ms",
              ", turns: 4, system_prompt: 300", ", warmup: 7", ", cached_tokens: 80"}));
  }

  Random random_;
  bool routed_ = false;
};

int scenario_count() {
  const char* asked = std::getenv("RACKCAST_RANDOM_SCENARIOS");
  return asked != nullptr ? std::stoi(asked) : 120;
}

void expect_conservation(const ScenarioSpec& scenario, const RunResult& result) {
  const Metrics& metrics = result.outcome.metrics;
  std::int64_t completed = 0;
  std::int64_t to_compute = 0;
  for (const RequestRecord& record : metrics.records.all()) {
    if (record.rejected) continue;
    ++completed;
    to_compute += record.input_tokens - record.reused_tokens + record.output_tokens - 1;
    EXPECT_GE(record.queued, Duration());
    EXPECT_LE(record.queued, record.ttft);
    EXPECT_LE(record.ttft, record.e2e);
  }
  EXPECT_EQ(metrics.requests.arrived, scenario.workload.requests);
  EXPECT_EQ(metrics.requests.completed, completed);
  EXPECT_EQ(metrics.requests.arrived, completed + metrics.requests.rejected());

  const Pool& pool = result.plan.pools.back();
  if (pool.engine.speculation.draft_tokens > 0 ||
      (!result.plan.disaggregated() && pool.phase != Phase::both))
    return;
  std::int64_t computed = 0;
  for (const PoolOutcome& outcome : result.outcome.pools)
    computed += outcome.prompt_tokens + outcome.decode_tokens - outcome.static_padding_tokens;
  if (metrics.requests.preemptions == 0) {
    EXPECT_EQ(computed, to_compute);
  } else if (!scenario.workload.shares_prefixes()) {
    EXPECT_GE(computed, to_compute);
  }
}

void expect_parts_to_add_up(const Metrics& metrics) {
  for (const Metric metric : request_metrics) {
    const Histogram& latency = metrics.measured.latency(metric);
    if (latency.count() == 0) continue;
    const Delays mean = metrics.delays.slowest(metric, 1).value();
    EXPECT_NEAR(mean.total().value, latency.mean(), 1e-9 * latency.mean()) << name_of(metric);
    EXPECT_GE(std::ranges::min(mean.parts), Duration());
    EXPECT_NEAR(metrics.delays.slowest(metric, 0)->total().value, latency.max(),
                0.07 * latency.max());
  }
}

TEST(RandomScenarios, ConserveRequestsTokensAndKvAndAgreeWithTheStepwisePath) {
  std::int64_t preemptions = 0;
  for (int seed = 0; seed < scenario_count(); ++seed) {
    const std::string text = ScenarioMaker(seed).make();
    SCOPED_TRACE(text);
    ASSERT_EQ(
        error_of([&] {
          const ScenarioSpec scenario = scenario_with(text);
          const RunResult fast =
              run_benchmark(scenario, make_plan(scenario),
                            {.keep_requests = true, .series_steps = usual_series_steps});
          expect_parts_to_add_up(fast.outcome.metrics);
          expect_conservation(scenario, fast);
          preemptions += fast.outcome.metrics.requests.preemptions;

          const RunResult slow =
              run_benchmark(scenario, fast.plan, {.keep_requests = true, .stepwise = true});
          EXPECT_TRUE(std::ranges::equal(
              fast.outcome.metrics.records.all(), slow.outcome.metrics.records.all(),
              [](const auto& a, const auto& b) { return a.ttft == b.ttft && a.e2e == b.e2e; }));
          const Histogram& gaps = fast.outcome.metrics.measured.latency(Metric::itl);
          EXPECT_EQ(gaps.count(), slow.outcome.metrics.measured.latency(Metric::itl).count());
          EXPECT_EQ(gaps.max(), slow.outcome.metrics.measured.latency(Metric::itl).max());
        }),
        "");
  }
  EXPECT_GT(preemptions, 0);
}

TEST(RandomScenarios, LoseNoRequestToFailuresOrPriorities) {
  std::int64_t lost = 0;
  for (int seed = 0; seed < scenario_count() / 2; ++seed) {
    Value document = yaml(ScenarioMaker(seed).make());
    Random random(seed);
    document.merge(yaml(fmt::format(
        "{{cluster: {{failures: [{{node: 0, at: {} ms, back_after: {} ms}}]}}, engine: "
        "{{start_time: 300 ms}}, workload: {{rate: 30, concurrency: null, classes: {{low: "
        "{{share: 2, priority: 20}}, high: {{share: 1}}}}}}}}",
        random.integer(1, 500), random.integer(1, 900))));
    SCOPED_TRACE(to_yaml(document));
    ASSERT_EQ(
        error_of([&] {
          const ScenarioSpec scenario = read_scenario(document);
          const Plan plan = make_plan(scenario);
          const RunOutcome fast = simulate(
              plan, scenario.workload, {.has_outages = true, .series_steps = usual_series_steps});
          expect_parts_to_add_up(fast.metrics);
          const Counters& requests = fast.metrics.requests;
          EXPECT_EQ(requests.completed + requests.rejected(), scenario.workload.requests);
          lost += fast.failures.at(0).lost_requests;
          EXPECT_EQ(simulate(plan, scenario.workload, {.stepwise = true, .has_outages = true}).end,
                    fast.end);
        }),
        "");
  }
  EXPECT_GT(lost, 0);
}

TEST(RandomScenarios, ReadBackFromTheirDescriptionToTheSameResult) {
  for (int seed = 0; seed < 15; ++seed) {
    const ScenarioSpec scenario = scenario_with(ScenarioMaker(seed).make());
    const ScenarioSpec again =
        read_scenario(parse_yaml(to_yaml(describe(scenario)), "described.yaml"));
    const auto figures = [](const ScenarioSpec& tried) {
      // A description fixes the defaults, so another layout that it is told of may differ.
      Plan plan = make_plan(tried);
      for (std::string& fault : plan.launch_faults)
        fault.resize(std::min(fault.size(), fault.find("; the nearest")));
      return to_json(describe(run_benchmark(tried, plan)));
    };
    EXPECT_EQ(figures(again), figures(scenario)) << seed;
  }
}

}  // namespace
}  // namespace rackcast::testing
