#include "comm/fit/measurements.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "comm/logs/nccl_log.hpp"
#include "tests/comm/networks.hpp"

namespace rackcast::testing {
namespace {

Table table_of(const std::string& csv) {
  const Scratch scratch;
  return read_table(scratch.write("rows.csv", csv));
}

/// A site whose 8-GPU all-reduce takes 40 us and then runs at 100 GB/s, with one stray row.
Table slow_site() {
  std::string csv = "op,cluster,library,nodes,gpus,bytes,latency_us\n";
  for (int power = 10; power <= 30; power += 2) {
    const double bytes = 1 << power;
    csv += fmt::format("all_reduce,hgx-h100,nccl,1,8,{},{}\n", 1 << power,
                       power == 14 ? 900 : 40 + bytes / 1e5);
  }
  return table_of(csv);
}

TEST(FitComm, RecoversASitesCurveBetweenItsRowsAndPastAStrayOne) {
  const Value fitted = yaml(to_yaml(fit_comm({slow_site()}, {}, {}).section));
  const Network network = network_of("hgx-h100", 1, fitted);
  const Curve nccl = network.collective(Collective::all_reduce, {gpu_run(0, 8)});
  for (const double bytes : {3e3, 16384.0, 7e5, 3e7, 6e8}) {
    EXPECT_NEAR(in_us(nccl.at(Bytes(bytes)).time) / (40 + bytes / 1e5), 1, 0.05) << bytes;
    EXPECT_EQ(nccl.at(Bytes(bytes)).standing, Standing::calibrated);
  }
  // An engine keeps its own kernel for small messages and is scaled as NCCL is for large ones.
  const Curve vllm = network.collective(Collective::all_reduce, {gpu_run(0, 8)}, "vllm");
  EXPECT_LT(in_us(vllm.at(Bytes(3e3)).time), 10);
  EXPECT_NEAR(vllm.at(Bytes(6e8)).time / nccl.at(Bytes(6e8)).time, 1, 0.02);
}

TEST(FitComm, FindsANetworksDelayBesideSlowLinksInsideTheNode) {
  // The delay inside a node more than explains the rows of four GPUs, but not those of two.
  std::string csv = "op,library,nodes,gpus,bytes,latency_us\n";
  for (const int bytes : {256, 4096, 65536, 1048576}) {
    for (const auto& [group, delay] : {std::pair{"1,2", 9000}, {"2,2", 3000}, {"2,4", 12000}})
      csv += fmt::format("all_gather,mpi,{},{},{}\n", group, bytes, delay + bytes / 100);
  }
  const Value cluster = yaml(
      "{gpu: host, nodes: 2, gpus_per_node: 2, scale_up: {kind: switch, bandwidth: 50 MB/s},"
      " nics: {per_node: 1, bandwidth: 50 MB/s}}");
  const ClusterSpec spec = load_cluster(cluster);
  const CommCalibration fitted(fit_comm({table_of(csv)}, spec, {}).section, spec);
  const auto answers = predict_comm(
      table_of("op,library,nodes,gpus,bytes\nall_reduce,mpi,2,2,1024\n"), spec, &fitted);
  EXPECT_GT(in_us(answers.at(0).estimate->time), 2500);
}

TEST(FitComm, AProfileOfOtherHardwareChangesNothing) {
  const Value fitted = fit_comm({slow_site()}, {}, {}).section;
  for (const char* preset : {"hgx-b200", "hgx-h200", "oam-mi300x"}) {
    const auto time = [&](const Value& profile) {
      const Network network = network_of(preset, 1, profile);
      return network.collective(Collective::all_reduce, {gpu_run(0, 8)}).at(Bytes(1e8)).time;
    };
    EXPECT_EQ(time(fitted), time({})) << preset;
  }
}

TEST(FitComm, RefusesWhatItCannotUse) {
  const auto fit_error = [](const std::string& row) {
    return error_of(
        [&] { fit_comm({table_of("op,cluster,gpus,bytes,latency_us\n" + row)}, {}, {}); });
  };
  EXPECT_TRUE(contains(fit_error("all_reduce,ours,8,1024,5"), "describe it with --cluster"));
  EXPECT_TRUE(contains(fit_error("all_reduce,hgx-h100,8,1024,"), "no latency_us"));
  EXPECT_TRUE(contains(fit_error("all_reduce,hgx-h100,8,1024,-5"), "rows.csv:2: latency_us"));
  EXPECT_TRUE(contains(fit_error("all_reduce,hgx-h100,eight,1024,5"), "rows.csv:2: gpus"));
  EXPECT_TRUE(contains(error_of([] { network_of("hgx-h100", 1, yaml("{format: 3}")); }),
                       "run `rackcast fit` again"));
}

TEST(PredictComm, AnswersEachRowOrSaysWhyNot) {
  const Table table = table_of(
      "op,cluster,nodes,gpus,bytes\nall_reduce,hgx-h100,,16,1024\nbroadcast,hgx-h100,1,8,1024\n"
      "all_reduce,hgx-h100,1,16,1024\nall_reduce,hgx-h100,1,1,1024\nall_reduce,,1,8,1024\n");
  ASSERT_TRUE(is_comm_table(table));
  const std::vector<RowEstimate> answers = predict_comm(table, {}, {});
  const Curve curve =
      network_of("hgx-h100", 2).collective(Collective::all_reduce, {gpu_run(0, 16)});
  EXPECT_EQ(answers.at(0).estimate->time, curve.at(Bytes(1024)).time);
  EXPECT_TRUE(contains(answers.at(1).reason, "'broadcast' is not modelled"));
  EXPECT_TRUE(contains(answers.at(2).reason, "do not fit"));
  EXPECT_TRUE(contains(answers.at(3).reason, "one rank"));
  EXPECT_TRUE(contains(answers.at(4).reason, "--cluster"));
}

struct ReadLog {
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> warnings;
};

ReadLog log_of(const std::string& text, const NcclLogHints& hints = {}) {
  const Scratch scratch;
  const std::string path = scratch.write("job.out", text);
  EXPECT_TRUE(is_nccl_log(path));
  ReadLog read;
  read.rows = read_nccl_log(path, hints, read.warnings).rows;
  return read;
}

using Cells = std::vector<std::string>;

TEST(NcclLog, ReadsSeveralRunsThroughPrefixesAndStrayLines) {
  const ReadLog read = log_of(
      "[1,0]<stdout>:# Collective test starting: all_gather_perf\n"
      "[1,0]<stdout>:#  Rank  0 Group  0 Pid 1 on a device  0 [0x07] NVIDIA H200\n"
      "[1,0]<stdout>:#  Rank  1 Group  0 Pid 2 on b device  0 [0x07] NVIDIA H200\n"
      "[1,0]<stdout>:# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "[1,0]<stdout>:  0 0 float none -1 0.2 0.00 0.00 0 0.2 0.00 0.00 0\n"
      "a:1:1 [0] NCCL INFO Connected all rings\n"
      "[1,0]<stdout>:8000 1000 float none -1 20 0.40 0.20 0 21 0.38 0.19 0\n"
      "[1,0]<stdout>: 16000 2000 float none -1 a:1:1 [0] NCCL INFO Launch\n"
      "# nThread 1 nGpus 1\n"
      "#  Rank 7 Group 0 Pid 9 on b device 3 [0x01] NVIDIA GB200\n"
      "  4000000 1000000 float sum -1 40.5 98.77 172.84 3 41 97.56 170.73 0\n");
  ASSERT_EQ(read.rows.size(), 2U);
  EXPECT_EQ(read.rows[0],
            (Cells{"all_gather", "hgx-h200", "nccl", "2", "2", "8000", "20", "1", "0"}));
  EXPECT_EQ(read.rows[1],
            (Cells{"all_reduce", "gb200-nvl72", "nccl", "2", "8", "4000000", "40.5", "1", "3"}));
  EXPECT_TRUE(contains(read.warnings.at(0), "job.out:8: 1 row(s) are cut short"));
  EXPECT_TRUE(contains(read.warnings.at(1), "wrong results"));
}

TEST(NcclLog, InfersTheCollectiveAndTheRanksFromTheTable) {
  const auto inferred = [](const std::string& row) {
    const Cells cells = log_of(row).rows.at(0);
    return cells[0] + " " + cells[4];
  };
  EXPECT_EQ(inferred("8000000 2000000 float sum -1 100 80.00 150.00 0 100 80.00 150.00 0"),
            "all_reduce 16");
  EXPECT_EQ(inferred("8000000 500000 half sum -1 100 80.00 70.00 0 100 80.00 70.00 0"),
            "reduce_scatter 8");
  EXPECT_EQ(inferred("8000000 500000 float none -1 100 80.00 60.00 0 100 80.00 60.00 N/A"),
            "all_to_all 4");
  EXPECT_EQ(inferred("size count type time algbw busbw error time algbw busbw error\n"
                     "8000000 500000 float 100 80.00 60.00 0e+00 100 80.00 60.00 0e+00"),
            "all_gather 4");
}

TEST(NcclLog, AsksForWhatItCannotInfer) {
  const std::string unchecked = "8000 500 float none -1 10 0.80 0.60 N/A 10 0.80 0.60 N/A";
  EXPECT_TRUE(contains(error_of([&] { log_of(unchecked); }), "--op"));
  EXPECT_EQ(log_of(unchecked, {.op = "alltoall"}).rows.at(0)[0], "all_to_all");
  const std::string sends = "8000 2000 float sum -1 10 0.80 0.80 0 10 0.80 0.80 N/A";
  EXPECT_TRUE(contains(error_of([&] { log_of(sends); }), "--ranks"));
  EXPECT_EQ(log_of(sends, {.ranks = 6, .nodes = 3}).rows.at(0),
            (Cells{"send_receive", "", "nccl", "3", "6", "8000", "10", "1", "0"}));
  const Scratch scratch;
  EXPECT_FALSE(
      is_nccl_log(scratch.write("rows.csv", "op, size, count, busbw\nall_reduce, 1, 2, 3")));
}

TEST(NcclLog, ReadsRealLogsAsTheirIndexDoes) {
  SKIP_WITHOUT_SHARED();
  const Table index = read_table(shared_path("measurements/nccl-tests/index.csv"));
  for (const Cells& entry : index.rows) {
    const auto cell = [&](std::string_view column) { return entry[index.column(column)]; };
    std::vector<std::string> warnings;
    const Table log =
        read_nccl_log(shared_path("measurements/nccl-tests/" + cell("file")), {}, warnings);
    SCOPED_TRACE(cell("file"));
    EXPECT_TRUE(warnings.empty());
    EXPECT_EQ(log.rows.front()[4], cell("ranks"));
    EXPECT_TRUE(log.rows.front()[3].empty() || log.rows.front()[3] == cell("nodes"));
    EXPECT_NEAR(log.number(0, 5) / std::stod(cell("min_bytes")), 1, 1e-4);  // Shards round down.
    const std::string last = cell("collective").substr(cell("collective").rfind(';') + 1);
    EXPECT_TRUE(last == "unknown" || find_collective(last) == find_collective(log.rows.back()[0]));
  }
}

}  // namespace
}  // namespace rackcast::testing
