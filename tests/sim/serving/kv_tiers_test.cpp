#include <fmt/format.h>

#include <list>

#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

constexpr int block = 16;
/// Of llama-3.1-8b on one GPU.
constexpr double token_bytes = 131'072;
using Prompts = std::vector<std::vector<int>>;

/// Sessions that grow in random turn, and now and then drop the end of their text.
Prompts random_prompts(std::uint64_t seed, std::vector<int>& sessions) {
  Random random(seed);
  Prompts texts(8, {0, 1});
  Prompts prompts;
  for (int row = 0, ids = 2; row < 150; ++row) {
    sessions.push_back(static_cast<int>(random.integer(0, std::ssize(texts) - 1)));
    std::vector<int>& text = texts[sessions.back()];
    if (random.uniform() < 0.15) text.resize(random.integer(1, std::ssize(text)));
    for (auto added = random.integer(1, 4); added > 0; --added) text.push_back(ids++);
    prompts.push_back(text);
  }
  return prompts;
}

/// Mattson's rule: a block hits if fewer than `capacity` others were used since it was. A prompt
/// uses its blocks from the last to the first.
std::int64_t stack_distance_hits(const Prompts& prompts, int capacity) {
  std::list<int> stack;
  std::int64_t hits = 0;
  for (const std::vector<int>& prompt : prompts) {
    for (const int id : prompt) {
      const auto place = std::ranges::find(stack, id);
      if (place == stack.end() || std::distance(stack.begin(), place) >= capacity) break;
      hits += block;
    }
    for (const int id : prompt) stack.remove(id);
    stack.insert(stack.begin(), prompt.begin(), prompt.end());
  }
  return hits;
}

/// One request at a time, and replies of one token, which take no room.
RunResult replay(const Prompts& prompts, const std::vector<int>& sessions,
                 const std::string& engine, bool as_conversations) {
  std::string log;
  for (std::size_t row = 0; row < prompts.size(); ++row) {
    log += fmt::format(
        R"({{"arrival_s": {}.5, "session": {}, "input_tokens": {}, "output_tokens": 1, "hash_ids": [{}]}})",
        10 * row, sessions[row], block * prompts[row].size(), fmt::join(prompts[row], ","));
    log += "\n";
  }
  const Scratch scratch;
  const ScenarioSpec scenario =
      scenario_with(fmt::format("{{engine: {{block_tokens: {0}, {1}}}, workload: {{trace: {2}, "
                                "block_tokens: {0}, conversations: {3}}}}}",
                                block, engine, scratch.write("log.jsonl", log), as_conversations));
  return run_benchmark(scenario, make_plan(scenario));
}

std::string room_for(int blocks) { return fmt::format("{:.0f} B", blocks * block * token_bytes); }

TEST(KvTiers, HitAsAnLruStackOfTheirSizeDoes) {
  for (int seed = 0; seed < 6; ++seed) {
    std::vector<int> sessions;
    const Prompts prompts = random_prompts(seed, sessions);
    const auto hits = [&](const std::string& engine) {
      return replay(prompts, sessions, "kv_capacity_tokens: 1024, " + engine, seed % 2 == 0)
          .outcome.metrics.measured.reused_tokens;
    };
    const std::int64_t on_gpu = stack_distance_hits(prompts, 64);
    const std::int64_t in_tier = stack_distance_hits(prompts, 110);
    ASSERT_GT(in_tier, 1.1 * on_gpu);
    EXPECT_EQ(hits("preset: vllm"), on_gpu) << seed;
    EXPECT_EQ(hits("kv_offload: " + room_for(110)), in_tier) << seed;
    EXPECT_EQ(
        hits(fmt::format("kv_tiers: [{{name: store, size: {}, bandwidth: 9 GB/s, shared: true}}]",
                         room_for(110))),
        in_tier)
        << seed;
    // A copy of every prompt adds nothing to a larger cache, but what is evicted adds to its room.
    EXPECT_EQ(hits("kv_offload: " + room_for(46)), on_gpu) << seed;
    EXPECT_NEAR(hits("kv_tier_rules: {writes_on_eviction: true}, kv_offload: " + room_for(46)),
                in_tier, 0.02 * in_tier)
        << seed;
  }
}

TEST(KvTiers, ConserveBytes) {
  std::vector<int> sessions;
  const Prompts prompts = random_prompts(1, sessions);
  for (const char* rules : {"{}", "{writes_on_eviction: true}", "{loads_in_step: true}"}) {
    const RunResult result = replay(
        prompts, sessions,
        fmt::format(
            "kv_capacity_tokens: 1024, kv_tier_rules: {}, kv_tiers: [{{name: host, size: {}}}, "
            "{{name: nvme, size: {}, bandwidth: 3 GB/s, eviction: fifo}}, "
            "{{name: store, size: {}, bandwidth: 9 GB/s, shared: true}}]",
            rules, room_for(80), room_for(120), room_for(300)),
        true);
    const Tally& measured = result.outcome.metrics.measured;
    const PoolOutcome& pool = result.outcome.pools[0];
    EXPECT_EQ(measured.reused_tokens + pool.prompt_tokens, measured.input_tokens);
    for (std::size_t index = 0; index < 3; ++index) {
      const TierOutcome& tier = pool.tiers[index];
      EXPECT_GT(tier.dropped, Bytes()) << rules;
      EXPECT_EQ(tier.written, tier.held + tier.dropped) << rules << index;
      EXPECT_LE(tier.held, result.plan.pools[0].tiers[index].size);
      EXPECT_EQ(tier.read.value, token_bytes * measured.cache.loaded.at(index)) << rules << index;
    }
    double on_nics = 0;
    for (const LinkUse& use : result.outcome.links)
      on_nics += result.plan.network->cluster().links()[use.link].tier == Tier::nic
                     ? use.carried.value
                     : 0;
    EXPECT_NEAR(on_nics / (pool.tiers[2].read + pool.tiers[2].written).value, 1, 1e-9);
  }
}

/// The last request comes back to the first one's 20,000 tokens, which the second has evicted.
RequestRecord returning(const std::string& engine, double second_s, double third_s) {
  const Scratch scratch;
  const std::string log =
      scratch.write("log.csv", fmt::format("arrival_s,session,input_tokens,output_tokens\n0.0,a,"
                                           "20000,1\n{},b,30000,1\n{},a,20001,1\n",
                                           second_s, third_s));
  const ScenarioSpec scenario =
      scenario_with(fmt::format("{{engine: {{kv_capacity_tokens: 30000, block_tokens: 16, {}, "
                                "{}}}, workload: {{trace: {}, time_tick: 0}}}}",
                                fixed_steps(milliseconds(1)), engine, log));
  return run_benchmark(scenario, make_plan(scenario), {.keep_requests = true})
      .outcome.metrics.records.all()
      .back();
}

const std::string slow_disk = "kv_tiers: [{name: nvme, size: 1 TB, bandwidth: 1 GB/s}]";

TEST(KvTiers, ALoadTakesItsBytesOverTheBandwidthAndSharesThatWithWrites) {
  const double load_s = 20'000 * token_bytes / 1e9;
  EXPECT_NEAR(returning(slow_disk, 10, 20).ttft.value, load_s, 0.01);
  const std::string store = "kv_tiers: [{name: s, size: 1 TB, bandwidth: 1 GB/s, shared: true}]";
  EXPECT_NEAR(returning(store, 10, 20).ttft.value, load_s, 0.01);
  // The second prompt's 30,000 tokens are then still being written.
  EXPECT_NEAR(returning(slow_disk, 10, 10.1).ttft.value, 2 * load_s, 0.06);
}

TEST(KvTiers, SglangsStepWaitsForHostMemory) {
  const RunResult result = run_with(
      "{engine: {preset: sglang, kv_capacity_tokens: 8000, kv_tiers: [{name: host, size: 1 TB, "
      "bandwidth: 40 GB/s}]}, workload: {concurrency: 8, requests: 80, turns: 5, input_tokens: "
      "900, "
      "output_tokens: 2, think_time: 30 s}}");
  const PoolOutcome& pool = result.outcome.pools[0];
  EXPECT_NEAR(pool.time[Part::kv_offload] / (pool.tiers[0].read / gigabytes_per_second(40)), 1,
              0.02);
}

TEST(KvTiers, VllmWaitsForASlowLoadAndSglangGivesUp) {
  const std::string disk = "kv_tiers: [{name: nvme, size: 1 TB, bandwidth: 100 MB/s}]";
  EXPECT_EQ(returning(disk, 100, 200).reused_tokens, 20'000);
  const RequestRecord impatient = returning("preset: sglang, " + disk, 100, 200);
  // It waits 1 s, and 0.25 s for each 1,024 tokens.
  EXPECT_LT(impatient.ttft.value, 8);
  EXPECT_NEAR(impatient.reused_tokens, 5.88 * 100e6 / token_bytes, 1100);
}

TEST(KvTiers, ASharedTiersTrafficSlowsCollectivesOnItsLinks) {
  const auto collectives = [](const char* shared) {
    return run_with(fmt::format("{{cluster: {{preset: hgx-h200, gpus_per_node: 1, nics: "
                                "{{per_node: 1, bandwidth: 25 Gb/s}}}}, "
                                "deployment: {{tp: 2}}, engine: {{kv_capacity_tokens: 40000, "
                                "kv_tiers: [{{name: store, size: 9 TB, "
                                "bandwidth: 50 GB/s, shared: {}}}]}}, workload: {{concurrency: 12, "
                                "requests: 120, turns: 10, "
                                "input_tokens: 1000, output_tokens: 20}}}}",
                                shared))
        .gpu_time()
        .collectives();
  };
  EXPECT_GT(collectives("true"), 1.03 * collectives("false"));
}

TEST(KvTiers, KeepAWindowOnceForAConversationAndNotForEachToken) {
  const auto run_of = [](const char* engine) {
    return run_with(
        fmt::format("{{model: gpt-oss-20b, engine: {{kv_offload: 99 GB, {}}}, workload: "
                    "{{concurrency: 1, requests: 5, turns: 5, "
                    "input_tokens: 4000, output_tokens: 1}}}}",
                    engine));
  };
  const RunResult freed = run_of("release: '0.36'");
  EXPECT_EQ(freed.outcome.pools[0].tiers[0].held,
            freed.plan.pools[0].memory.sequence_bytes(20'004));
  // Before 0.26, offloading makes every layer keep every token.
  EXPECT_NEAR(run_of("release: '0.19'").outcome.pools[0].tiers[0].held /
                  freed.outcome.pools[0].tiers[0].held,
              2, 0.02);
}

TEST(KvTiers, BadOnesAreRefusedByName) {
  const auto error = [](const std::string& tiers) {
    return error_of([&] { run_with("engine: {kv_tiers: " + tiers + "}"); });
  };
  EXPECT_TRUE(contains(error("[{name: nvme, size: 1 TB}]"), "needs a `bandwidth`"));
  EXPECT_TRUE(contains(error("[{name: host, size: 1 TB}, {name: host, size: 2 TB}]"),
                       "another tier has this name"));
  EXPECT_TRUE(contains(
      error("[{name: a, size: 1 TB, bandwidth: 1 GB/s, shared: true}, {name: host, size: 2 TB}]"),
      "lies below a shared tier"));
}

}  // namespace
}  // namespace rackcast::testing
