// What a profile does to the answers, from the files that a user gives `fit` to the run's result.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstdlib>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/io/table.hpp"
#include "base/math/random.hpp"
#include "base/text.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

constexpr std::string_view short_load =
    "workload: {concurrency: 16, requests: 32, input_tokens: 1000, output_tokens: 30}\n";

constexpr const char* one_client = "--set workload.concurrency=1 --set workload.requests=2";

class Calibrated : public ::testing::Test {
 protected:
  Outcome command(const std::string& words) const {
    return shell("cd " + scratch.path("") + " && rackcast " + words);
  }

  Table validated(const std::string& text, const std::string& options = "") const {
    scratch.write("given.txt", text);
    const Outcome outcome = command("validate given.txt --format csv " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_table(scratch.write("validated.csv", outcome.out));
  }

  /// These rows, with the predictions for them times `factor` as their measurements.
  std::string measured(const std::string& rows,
                       const std::function<double(const Table&, std::size_t)>& factor,
                       const std::string& options = "") const {
    const Table asked = read_table(scratch.write("asked.csv", rows));
    const Table answers = validated(rows, options);
    Table table = asked;
    for (const char* column : {"latency_us", "ttft_ms", "tpot_ms"}) {
      const auto predicted = answers.find_column(std::string("predicted_") + column);
      if (!predicted) continue;
      table.columns.emplace_back(column);
      for (std::size_t row = 0; row < table.rows.size(); ++row)
        table.rows[row].push_back(
            number_text(answers.number(row, *predicted) * factor(asked, row)));
    }
    return to_csv(table);
  }
  static auto times(double factor) {
    return [factor](const Table&, std::size_t) { return factor; };
  }

  Outcome fit(const std::string& text, const std::string& options = "") const {
    scratch.write("measured.txt", text);
    return command("fit measured.txt -o profile.yaml " + options);
  }

  struct Means {
    double ttft = 0;
    double tpot = 0;
    double e2e = 0;
  };
  Means run(const std::string& scenario, const std::string& options = "") const {
    scratch.write("run.yaml", scenario);
    const Outcome outcome = command("run run.yaml --format json " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const Value result = parse_json(outcome.out, "result");
    const Value* ttft = result.find_path("ttft_ms.mean");
    return {ttft != nullptr ? ttft->as_number() : 0, result.at("tpot_ms").at("mean").as_number(),
            result.at("e2e_ms").at("mean").as_number()};
  }
  /// With the profile over without.
  Means change(const std::string& scenario, const std::string& options = "") const {
    const Means before = run(scenario, options);
    const Means after = run(scenario, "--set profile=profile.yaml " + options);
    return {before.ttft > 0 ? after.ttft / before.ttft : 1, after.tpot / before.tpot,
            after.e2e / before.e2e};
  }

  Scratch scratch;
};

std::string collective_rows(std::string_view cluster, const std::vector<std::string>& ops,
                            const std::vector<int>& nodes) {
  std::string rows = "op,cluster,library,nodes,gpus,bytes\n";
  for (const std::string& op : ops) {
    for (const int count : nodes) {
      for (int power = 10; power <= 30; power += 2)
        rows += fmt::format("{},{},nccl,{},{},{}\n", op, cluster, count, 8 * count, 1 << power);
    }
  }
  return rows;
}

std::string gemm_rows(std::string_view gpu) {
  std::string rows = "op,gpu,engine,dtype,m,n,k,cold_weights,quantises_input\n";
  for (const int m : {1, 32, 512, 8192}) {
    for (const int side : {4096, 8192, 16384})
      rows += fmt::format("gemm,{},cublaslt,bf16,{},{},8192,true,false\n", gpu, m, side);
  }
  return rows;
}

constexpr const char* serving_rows =
    "concurrency,requests,input_tokens,output_tokens\n1,4,1000,50\n8,16,1000,50\n64,128,1000,50\n";

/// Tensor parallelism across nodes, an expert exchange across them, and a KV hand-over.
std::string across_nodes(std::int64_t which, const std::string& cluster) {
  const std::array<std::string, 3> servers{
      "model: llama-3.1-70b\ndeployment: {tp: 16}\n" + std::string(short_load),
      "model: deepseek-r1\nengine: sglang\ndeployment: {phase: decode, dp: 32, ep: 32}\n"
      "workload: {concurrency: 2048, requests: 2048, input_tokens: 1000, output_tokens: 20}\n",
      "model: llama-3.1-70b\ndeployment: {prefill: {tp: 8}, decode: {tp: 8}}\n"
      "workload: {concurrency: 2, requests: 4, input_tokens: 30000, output_tokens: 9}\n"};
  return servers.at(which) + "cluster: " + cluster + "\n";
}

std::vector<std::string> some_ops(Random& random) {
  std::vector<std::string> ops{"all_reduce", "all_gather", "reduce_scatter", "all_to_all",
                               "send_receive"};
  for (auto dropped = random.integer(0, 4); dropped > 0; --dropped)
    ops.erase(ops.begin() + random.integer(0, std::ssize(ops) - 1));
  return ops;
}

/// RACKCAST_CASES asks for a longer search.
int case_count() {
  const char* given = std::getenv("RACKCAST_CASES");
  return given != nullptr ? std::stoi(given) : 3;
}

TEST_F(Calibrated, EqualMeasurementsMoveNothingAndSlowerOnesNothingFaster) {
  for (int seed = 0; seed < case_count(); ++seed) {
    Random random(seed);
    const std::string gpu = random.integer(0, 1) == 0 ? "h200" : "b200";
    const std::string cluster = "hgx-" + gpu;
    const std::string scenario = across_nodes(random.integer(0, 2), cluster);
    scratch.write(
        "server.yaml",
        "model: llama-3.1-8b\nengine: " +
            std::string(scenario.find("sglang") != std::string::npos ? "sglang" : "vllm") +
            "\ncluster: " + cluster);
    const std::array<std::string, 3> kinds{
        collective_rows(cluster, some_ops(random),
                        random.integer(0, 1) == 0 ? std::vector{1, 2} : std::vector{4}),
        gemm_rows(gpu), serving_rows};
    const std::string& rows = kinds.at(seed % 3);
    const std::string server = "--scenario server.yaml";
    SCOPED_TRACE(fmt::format("seed {}: {}{}", seed, scenario, rows.substr(0, 120)));

    ASSERT_EQ(fit(measured(rows, times(1), server), server).status, 0);
    const Means same = change(scenario);
    EXPECT_NEAR(same.ttft, 1, 0.02);
    EXPECT_NEAR(same.tpot, 1, 0.02);

    const double most = 1 + 2 * random.uniform();
    const auto unevenly = [&](const Table&, std::size_t) {
      return std::pow(most, random.uniform());
    };
    ASSERT_EQ(fit(measured(rows, unevenly, server), server).status, 0);
    // Among many clients, a slower step can shift time between a request's TTFT and its TPOT.
    EXPECT_GE(change(scenario).e2e, 0.9999);
    const Means slower = change(scenario, one_client);
    EXPECT_GE(slower.ttft, 0.9999);
    EXPECT_GE(slower.tpot, 0.9999);
  }
}

TEST_F(Calibrated, AFabricMeasuredSlowerGivesWhatStatingItsBandwidthDoes) {
  for (int seed = 0; seed < case_count(); ++seed) {
    Random random(seed);
    const double gigabits = 400 / (1.5 + 6.5 * random.uniform());
    const std::string stated =
        fmt::format("{{preset: hgx-h200, nics: {{bandwidth: {} Gb/s}}}}", gigabits);
    scratch.write("stated.yaml", stated);
    const std::string rows = collective_rows("hgx-h200", some_ops(random), {2, 4});
    SCOPED_TRACE(fmt::format("seed {}: {} {}", seed, stated, rows.substr(0, 120)));
    ASSERT_EQ(fit(measured(rows, times(1), "--cluster stated.yaml")).status, 0);
    const Means fitted = run(across_nodes(seed % 3, "hgx-h200"), "--set profile=profile.yaml");
    const Means expected = run(across_nodes(seed % 3, stated));
    EXPECT_NEAR(fitted.tpot, expected.tpot, 0.15 * expected.tpot);
    EXPECT_NEAR(fitted.ttft, expected.ttft, 0.15 * expected.ttft);
  }
}

TEST_F(Calibrated, OneSlowOperationSlowsTheOthersOnItsLinks) {
  const auto small_ones = [](const Table& rows, std::size_t row) {
    return rows.number(row, rows.column("bytes")) < 1e7 ? 7 : 1.5;
  };
  const Outcome outcome =
      fit(measured(collective_rows("hgx-b200", {"all_gather"}, {2}), small_ones));
  for (const char* part : {"measured", "rescaled", "shipped", "What changed most"})
    EXPECT_TRUE(contains(outcome.out, part));
  EXPECT_GT(change(across_nodes(0, "hgx-b200")).tpot, 1.2);
}

TEST_F(Calibrated, ASlowNvlinkReachesAnEnginesOwnAllReduce) {
  fit(measured(collective_rows("hgx-h200", {"all_gather", "all_reduce"}, {1}), times(4)));
  EXPECT_GT(change("model: llama-3.1-70b\ncluster: hgx-h200\ndeployment: {tp: 8}\n" +
                   std::string(short_load))
                .tpot,
            1.3);
}

TEST_F(Calibrated, ASlowServerSettlesItselfAndLeavesOtherGpus) {
  const std::string server = "model: llama-3.1-8b\n" + std::string(short_load);
  scratch.write("server.yaml", server + "cluster: hgx-h200");
  const Outcome outcome =
      fit(measured(serving_rows, times(1.5), "--scenario server.yaml"), "--scenario server.yaml");
  EXPECT_TRUE(contains(outcome.out, "The run to make next"));
  // The step in which a prompt of the burst lands moves time between its TTFT and the others' TPOT.
  EXPECT_NEAR(change(server + "cluster: hgx-h200").e2e, 1.5, 0.02);
  EXPECT_NEAR(change(server + "cluster: hgx-b200", one_client).tpot, 1.015, 0.016);
}

TEST_F(Calibrated, AProfileOfOtherHardwareIsRefused) {
  scratch.write("cores.yaml", "{gpu: host, gpus_per_node: 8, scale_up: {bandwidth: 9 GB/s}}");
  const Outcome outcome =
      fit("op,library,nodes,gpus,bytes,latency_us\nall_reduce,mpi,1,8,1024,9\n"
          "all_reduce,mpi,1,8,1048576,900\n",
          "--cluster cores.yaml");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  scratch.write("run.yaml", across_nodes(0, "hgx-h200") + "profile: profile.yaml");
  for (const char* verb : {"run", "show scenario"}) {
    const Outcome refused = command(std::string(verb) + " run.yaml");
    EXPECT_EQ(refused.status, 2);
    EXPECT_TRUE(contains(refused.err, "applies to nothing"));
  }
}

std::string client_result(const std::string& keys) {
  return R"({"backend": "sglang", "max_concurrency": 1, "completed": 4, "total_input_tokens": 4000,
      "total_output_tokens": 200, "total_output_tokens_retokenized": 200, "mean_ttft_ms": 45, )" +
         keys + "}";
}

TEST_F(Calibrated, AnotherModelsResultsAreRefused) {
  scratch.write("server.yaml", "model: llama-3.1-8b\ncluster: hgx-h200");
  const Outcome outcome = fit(client_result(R"("mean_tpot_ms": 20, "model_id": "Qwen/Qwen3-32B")"),
                              "--scenario server.yaml");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "Qwen3-32B"));
}

TEST_F(Calibrated, SpeculativeRunsDoNotSpeedUpAPlainServer) {
  const std::string server =
      "model: llama-3.1-8b\ncluster: hgx-h200\nengine: sglang\n" + std::string(short_load);
  scratch.write("server.yaml", server);
  const Outcome outcome =
      fit(client_result(R"("mean_tpot_ms": 1.7, "accept_length": 2.9, "server_info": {
      "speculative_algorithm": "EAGLE3", "speculative_num_draft_tokens": 4})"),
          "--scenario server.yaml");
  EXPECT_TRUE(contains(outcome.out, "with speculation"));
  EXPECT_NEAR(change(server).tpot, 1, 0.04);
}

TEST_F(Calibrated, AColumnThatDescribesTheRunIsUsedOrRefused) {
  scratch.write("server.yaml", "model: llama-3.1-8b\ncluster: hgx-h200");
  const auto tpot = [&](const std::string& names, const std::string& cells) {
    const Table table =
        validated("concurrency,input_tokens,output_tokens," + names + "\n4,500,20," + cells,
                  "--scenario server.yaml");
    return table.number(0, table.column("predicted_tpot_ms"));
  };
  EXPECT_EQ(tpot("tp_size,gpu", "8,h100"), tpot("tp,cluster", "8,hgx-h100"));
  EXPECT_NE(tpot("tp_size,gpu", "8,h100"), tpot("note_tp", "8"));
  scratch.write("odd.csv",
                "concurrency,input_tokens,output_tokens,lora_rank,tpot_ms\n4,500,20,16,9\n");
  const Outcome outcome = command("validate odd.csv --scenario server.yaml");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "lora_rank"));
}

TEST_F(Calibrated, ACountWithAPointIsNotGuessed) {
  scratch.write("server.yaml", "model: llama-3.1-8b\ncluster: hgx-h200");
  const Table table = validated("concurrency;input_tokens;output_tokens\n1;1.000;10\n1;1.024;10\n",
                                "--scenario server.yaml");
  for (const auto& row : table.rows) EXPECT_TRUE(contains(row.back(), "input_tokens"));
}

TEST_F(Calibrated, BuyersOfAmdAreToldWhichLogsToGive) {
  scratch.write(
      "run.yaml",
      "model: llama-3.1-8b\ncluster: {preset: oam-mi300x, gpu: {preset: mi300x, chip: null}}\n" +
          std::string(short_load));
  const Outcome outcome = command("run run.yaml");
  EXPECT_TRUE(contains(outcome.err, "rccl-tests"));
  EXPECT_FALSE(contains(outcome.err + outcome.out, "rackcast-calibrate"));
}

/// `ranks` GPUs on one or two hosts, in `groups` communicators.
std::string nccl_log(const std::string& gpu, int ranks, int hosts, int groups,
                     const std::string& rows) {
  std::string log;
  for (int rank = 0; rank < ranks; ++rank) {
    log += fmt::format("#  Rank {} Group {} Pid 7 on host{} device {} [0x07] NVIDIA {}\n", rank,
                       rank % groups, rank * hosts / ranks, rank % (ranks / hosts), gpu);
  }
  return log + rows;
}

std::string first_row(const Table& table, std::initializer_list<const char*> columns) {
  std::vector<std::string> cells;
  for (const char* column : columns) cells.push_back(table.rows.at(0)[table.column(column)]);
  return join(cells, " ");
}

TEST_F(Calibrated, LogsAreReadAsTheRunsThatTheyAre) {
  const std::string h100 = "H100 80GB HBM3";
  const std::string pair = "8000000 2000000 float sum -1 400 20.00 20.00 0 400 20.00 20.00 0\n";
  const std::string named = "# Collective test starting: all_reduce_perf\n";
  EXPECT_EQ(
      first_row(validated(named + nccl_log(h100, 16, 2, 8, pair)), {"nodes", "gpus", "siblings"}),
      "2 2 8");
  const std::string on_the_cpu =
      "# size count type redop root cputime algbw busbw #wrong cputime algbw busbw #wrong\n"
      "8000000 2000000 float sum -1 6.5 80.00 140.00 0 6.5 80.00 140.00 0\n";
  EXPECT_EQ(first_row(validated(nccl_log(h100, 8, 1, 1, on_the_cpu)), {"latency_us"}), "100");
  const std::string tagged =
      "[3] 8000000 2000000 float sum -1[3]  100 80.00 140.00 0[3]  100 80.00 140.00 0\n";
  EXPECT_EQ(first_row(validated(nccl_log(h100, 8, 1, 1, tagged)), {"op", "gpus"}), "all_reduce 8");
  EXPECT_EQ(first_row(validated(named + nccl_log("GH200 120GB", 2, 2, 1, pair)), {"cluster"}),
            "gh200");
  EXPECT_EQ(first_row(validated(named + nccl_log("H100 PCIe", 2, 1, 1, pair)), {"cluster"}),
            "pcie-h100");
  const std::string json =
      R"({"version": 1, "args": ["./all_reduce_perf"], "config": {"nthreads": 1,
      "ngpus": 8, "devices": [{"rank": 0, "hostname": "a", "device": 0, "device_info": "NVIDIA H200"}]},
      "results": [{"size": 8000000, "count": 2000000, "type": "float", "redop": "sum", "root": -1,
      "out_of_place": {"time": 100, "alg_bw": 80, "bus_bw": 140, "nwrong": 0}}]})";
  EXPECT_EQ(first_row(validated(json), {"op", "cluster", "gpus", "latency_us"}),
            "all_reduce hgx-h200 8 100");
}

TEST_F(Calibrated, RowsWithWrongResultsAreNotFitted) {
  const Outcome outcome = fit(nccl_log(
      "H200", 8, 1, 1, "8000000 2000000 float sum -1 100 80.00 140.00 5 100 80.00 140.00 0\n"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "wrong"));
}

TEST_F(Calibrated, AProfileOfTheFirstFormatKeepsItsCurveAndItsTiming) {
  const std::string profile = "--profile " + source_path("tests/cli/profile-format-1.yaml");
  const Table links =
      validated("op,cluster,nodes,gpus,bytes\nall_reduce,hgx-h100,1,8,16777216\n", profile);
  EXPECT_NEAR(links.number(0, links.column("predicted_latency_us")), 40 + 16777216 / 1e5, 6);
  const std::string server = "model: llama-3.1-8b\ncluster: hgx-h100\n" + std::string(short_load);
  EXPECT_GT(run(server, "--set profile=" + source_path("tests/cli/profile-format-1.yaml")).tpot,
            1.1 * run(server).tpot);
}

TEST_F(Calibrated, TheReportedCasesComeOutRight) {
  SKIP_WITHOUT_SHARED();
  const auto in_cases = [](const std::string& name) {
    return shared_path("cases/calibration/" + name);
  };
  const auto with_fit = [&](const std::string& file, const std::string& scenario) {
    EXPECT_EQ(command("fit " + file + " -o profile.yaml").status, 0);
    return run(read_text(in_cases(scenario)), "--set profile=profile.yaml").tpot;
  };
  EXPECT_GT(
      with_fit(shared_path("measurements/nccl-tests/gcp_a4_b200_n2_all_gather.txt"), "tp16.yaml"),
      1.1 * run(read_text(in_cases("tp16.yaml"))).tpot);
  EXPECT_NEAR(with_fit(in_cases("slow-fabric.csv.gz"), "ep32.yaml"), 83, 0.15 * 83);
}

}  // namespace
}  // namespace rackcast::testing
