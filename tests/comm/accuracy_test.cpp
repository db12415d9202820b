// Errors on rows that the fit did not see. These tests print the figures of docs/network.md.
#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <set>

#include "base/math/least_squares.hpp"
#include "comm/fit/calibration.hpp"
#include "comm/fit/measurements.hpp"
#include "comm/logs/nccl_log.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

struct Errors {
  std::vector<double> percent;

  void add(const Table& table, const std::optional<ClusterSpec>& cluster, const Value& fitted) {
    std::optional<CommCalibration> calibration;
    if (!fitted.is_null()) calibration.emplace(fitted, cluster);
    const std::vector<RowEstimate> answers =
        predict_comm(table, cluster, calibration ? &*calibration : nullptr);
    for (std::size_t row = 0; row < answers.size(); ++row) {
      const double measured = table.number(row, table.column("latency_us"));
      percent.push_back(100 * std::abs(in_us(answers[row].estimate.value().time) / measured - 1));
    }
  }
  double mean() const {
    return std::accumulate(percent.begin(), percent.end(), 0.0) / std::ssize(percent);
  }
  double median() const { return quantile(percent, 0.5); }
  const Errors& print(std::string_view label) const {
    fmt::print("{:<62} {:>5} rows, mean {:5.1f}%, median {:5.1f}%\n", label, percent.size(), mean(),
               median());
    return *this;
  }
};

using RowCells = std::vector<std::string>;

/// Each fold in turn is predicted from the other rows alone. Rows in fold "" are never left out.
Errors cross_validate(const Table& table,
                      const std::function<std::string(const RowCells&)>& fold_of) {
  std::set<std::string> folds;
  for (const RowCells& row : table.rows) folds.insert(fold_of(row));
  folds.erase("");
  Errors errors;
  for (const std::string& fold : folds) {
    Table kept = table;
    Table left_out = table;
    std::erase_if(kept.rows, [&](const RowCells& row) { return fold_of(row) == fold; });
    std::erase_if(left_out.rows, [&](const RowCells& row) { return fold_of(row) != fold; });
    errors.add(left_out, {},
               fit_comm({kept}, {}, {}, FitStart::priors).section.set("standalone", true));
  }
  return errors;
}

Table real_log(const std::string& name) {
  std::vector<std::string> warnings;
  return read_nccl_log(shared_path("measurements/nccl-tests/" + name + ".txt"), {}, warnings);
}

constexpr std::size_t cluster_cell = 1;
constexpr std::size_t gpus_cell = 4;

TEST(Accuracy, CollectivesInsideANode) {
  SKIP_WITHOUT_SHARED();
  const Table table = read_table(shared_path("measurements/collectives/single-node.csv"));
  const auto size_fold = [&](const RowCells& row) {
    return std::to_string(std::lround(std::log2(std::stod(row[table.column("bytes")]))) % 5);
  };
  EXPECT_LE(cross_validate(table, size_fold).print("single node, every fifth size left out").mean(),
            8);
  const auto group_fold = [](const RowCells& row) { return row[gpus_cell]; };
  EXPECT_LE(cross_validate(table, group_fold).print("single node, a group size left out").median(),
            10);
  const auto gpu_fold = [](const RowCells& row) {
    return row[cluster_cell] == "hgx-h200" || row[cluster_cell] == "hgx-b300" ? "new" : "";
  };
  EXPECT_LE(cross_validate(table, gpu_fold).print("single node, H200 and B300 left out").mean(), 8);
}

TEST(Accuracy, ExpertExchangeWithAGroupSizeLeftOut) {
  SKIP_WITHOUT_SHARED();
  const Table table = read_table(shared_path("measurements/collectives/expert-exchange.csv"));
  // Only these two clusters were measured at more than one group size.
  const auto fold = [](const RowCells& row) {
    const bool several = row[cluster_cell] == "hgx-h100" || row[cluster_cell] == "gb200-nvl72";
    return several ? row[cluster_cell] + row[gpus_cell] : "";
  };
  EXPECT_LE(cross_validate(table, fold).print("exchange, one cluster's group size left out").mean(),
            15);
  // Without 8 GPUs, H200 and B200 have no rows at all, so this guards the priors.
  const auto everywhere = [](const RowCells& row) { return row[gpus_cell]; };
  EXPECT_LE(
      cross_validate(table, everywhere).print("exchange, a group size left out of all").mean(), 25);
}

ClusterSpec polaris_cluster() {
  return load_cluster(yaml(R"(
    gpu: a100
    gpus_per_node: 4
    scale_up: {kind: mesh, bandwidth: 300 GB/s}
    nics: {per_node: 2, bandwidth: 200 Gb/s}
    scale_out: {kind: dragonfly})"));
}

TEST(Accuracy, OneOperationAtPolarisTellsOfItsOthers) {
  SKIP_WITHOUT_SHARED();
  const ClusterSpec polaris = polaris_cluster();
  const auto logs = [](std::string_view op) {
    return std::vector{real_log(fmt::format("polaris_a100_n2_{}", op)),
                       real_log(fmt::format("polaris_a100_n8_{}", op))};
  };
  const std::vector<std::string> ops{"all_reduce", "all_gather", "alltoall"};
  for (const std::string& measured : ops) {
    const Value fitted = fit_comm(logs(measured), polaris, {}).section;
    Errors before;
    Errors after;
    for (const std::string& op : ops) {
      for (const Table& log : op == measured ? std::vector<Table>() : logs(op)) {
        before.add(log, polaris, {});
        after.add(log, polaris, fitted);
      }
    }
    before.print("Polaris, all but " + measured + ", with no fit");
    EXPECT_LT(after.print("Polaris, all but " + measured + ", from that").mean(), before.mean());
  }
}

TEST(Accuracy, PolarisAt256NodesFromItsTwoAndEight) {
  SKIP_WITHOUT_SHARED();
  const ClusterSpec polaris = polaris_cluster();
  const std::vector<std::string> ops{"all_reduce", "all_gather", "alltoall"};
  std::vector<Table> small;
  for (const std::string& op : ops) {
    for (const int nodes : {2, 8})
      small.push_back(real_log(fmt::format("polaris_a100_n{}_{}", nodes, op)));
  }
  const Value fitted = fit_comm(small, polaris, {}).section;
  for (const std::string& op : ops) {
    Errors errors;
    errors.add(real_log("polaris_a100_n256_" + op), polaris, fitted);
    EXPECT_LE(errors.print("Polaris, 256 nodes, " + op).median(), 15);
  }
}

TEST(Accuracy, OtherSeriesAtTheirLargestFromTheirSmaller) {
  SKIP_WITHOUT_SHARED();
  const auto extrapolate = [](const char* preset, const std::vector<std::string>& from,
                              const std::string& to) {
    const ClusterSpec cluster = load_cluster(Value(preset));
    std::vector<Table> tables;
    tables.reserve(from.size());
    for (const std::string& name : from) tables.push_back(real_log(name));
    Errors errors;
    // The shipped fits have seen these logs, so they are left out.
    errors.add(real_log(to), cluster,
               fit_comm(tables, cluster, {}, FitStart::priors).section.set("standalone", true));
    return errors.print(to + " from its smaller runs").median();
  };
  EXPECT_LE(extrapolate("hgx-h100", {"cluster01_h100_n1_g8_multi", "cluster01_h100_n2_g8_multi"},
                        "cluster01_h100_n10_g8_multi"),
            50);
  EXPECT_LE(
      extrapolate("gb200-nvl72",
                  {"coreweave_gb200_n18_1rack_all_reduce", "coreweave_gb200_n36_2rack_all_reduce"},
                  "coreweave_gb200_n360_20rack_all_reduce"),
      50);
}

TEST(Accuracy, ShippedProfilesOnSitesThatTheyWereNotFittedTo) {
  SKIP_WITHOUT_SHARED();
  // In percent, a little above today's errors: the mean, and that of the smallest message.
  struct Site {
    const char* log;
    const char* preset;
    double mean;
    double smallest;
  };
  for (const Site& site : {Site{"h100_n1_g4_all_reduce_cudagraph", "hgx-h100", 35, 45},
                           {"aws_p5_h100_n2_all_reduce_info", "hgx-h100", 40, 56},
                           {"aws_p4de_n2_all_reduce", "hgx-a100", 79, 82},
                           {"gcp_a4_b200_n2_all_gather", "hgx-b200", 77, 87}}) {
    Errors errors;
    errors.add(real_log(site.log), load_cluster(Value(site.preset)), {});
    EXPECT_LE(errors.print(fmt::format("{} as {}", site.log, site.preset)).mean(), site.mean);
    EXPECT_LE(errors.percent.front(), site.smallest) << site.log;
  }
}

}  // namespace
}  // namespace rackcast::testing
