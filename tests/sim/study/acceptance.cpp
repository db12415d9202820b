// Acceptance tests against made-up deliveries.
#include "sim/study/measure/acceptance/acceptance.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/study/measure/acceptance/check.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Value two_node_tests(const std::string& changes = "{}", int nodes_down = 0) {
  Value scenario = yaml(R"(
    model: llama-3.1-8b
    cluster: hgx-h100
    deployment: {replicas: 3, tp: 2}
    workload: {rate: 1.6, input_tokens: 1000, output_tokens: 11}
    slo: {ttft: {p90: 100 ms}, tpot: {mean: 20 ms}})");
  scenario.merge(yaml(changes));
  SizeResult result{.options = {.growth = 0.25, .nodes_down = nodes_down},
                    .ranking = {.feasible = {1}}};
  result.candidates.emplace_back().reason = "too slow";
  SizedCandidate& bought = result.candidates.emplace_back();
  bought.name = "ours";
  bought.nodes_down = nodes_down;
  bought.scenario = bought.minimum = read_scenario(scenario);
  bought.purchase = {.deployment = bought.minimum.system.deployment,
                     .equipment = {.nodes = 2, .gpus = 16},
                     .gpus_to_fill = 16};
  return yaml(to_yaml(acceptance_document(result)));
}

/// As predicted, but for the last GPU, at `slowest` of that.
std::string gemm_table(const Value& tests, double slowest = 1, int gpus = 16) {
  const double micros = 2 * 8192.0 * 8192 * 8192 /
                        tests.find_path("candidates.0.gemm.0.predicted_tflops")->as_number() / 1e6;
  std::string table = "op,gpu,engine,dtype,m,n,k,latency_us,where\n";
  for (int gpu = 0; gpu < gpus; ++gpu) {
    table += fmt::format("gemm,h100,cublaslt,bf16,8192,8192,8192,{},node{}:{}\n",
                         gpu + 1 == gpus ? micros / slowest : micros, gpu / 8, gpu % 8);
  }
  return table;
}

std::string collectives_table(const Value& tests, double speed = 1) {
  std::string table = "op,library,nodes,gpus,bytes,latency_us\n";
  for (const Value& floor : tests.find_path("candidates.0.all_reduce")->items()) {
    const double gpus = floor.at("gpus").as_number();
    const double bytes = 2 * floor.at("bytes").as_number();
    table +=
        fmt::format("all_reduce,nccl,{},{},{:.0f},{}\n", floor.at("nodes").as_number(), gpus, bytes,
                    bytes * 2 * (gpus - 1) / gpus / floor.at("predicted_bus_gb_per_s").as_number() /
                        1e3 / speed);
  }
  return table;
}

struct LoadTest {
  double rate = 2;
  double length_s = 600;
  std::string times = "50,150";
  /// So many of each hundred requests have these times instead.
  int odd = 0;
  std::string odd_times = ",";
  int nodes_down = 0;

  std::string table() const {
    std::string text = "arrival_s,input_tokens,output_tokens,ttft_ms,e2e_ms,nodes_down\n";
    for (int request = 0; request < rate * length_s; ++request) {
      text += fmt::format("{},1000,11,{},{}\n", request / rate,
                          request % 100 < odd ? odd_times : times, nodes_down);
    }
    return text;
  }
};

Value checked(const Value& tests, const std::vector<std::string>& tables) {
  const Scratch scratch;
  std::vector<std::string> paths;
  paths.reserve(tables.size());
  for (const std::string& table : tables)
    paths.push_back(
        scratch.write(fmt::format("{}.{}", paths.size(), table[0] == '#' ? "txt" : "csv"), table));
  return describe(check_acceptance(tests, {}, read_measurements(paths, {}), {}));
}

/// The tests that do not pass.
std::string faults_in(const Value& tests, const std::vector<std::string>& tables) {
  const Value verdict = checked(tests, tables);
  std::vector<std::string> faults;
  for (const Value& row : verdict.at("tests").items()) {
    if (row.at("result").as_text() != "pass") faults.push_back(row.at("test").as_text());
  }
  EXPECT_EQ(verdict.at("accepted").as_bool(), faults.empty());
  return join(faults, "; ");
}

class Acceptance : public ::testing::Test {
 protected:
  std::string faults_with(const LoadTest& test) const {
    return faults_in(tests_, {gemm_, collectives_, test.table()});
  }

  const Value tests_ = two_node_tests();
  const std::string gemm_ = gemm_table(tests_);
  const std::string collectives_ = collectives_table(tests_);
  const std::string load_ = LoadTest().table();
};

TEST_F(Acceptance, CoversTheWholePurchaseAtTheGrownLoad) {
  ASSERT_EQ(tests_.at("candidates").items().size(), 1);
  EXPECT_EQ(tests_.find_path("candidates.0.scenario.deployment.replicas")->as_number(), 8);
  EXPECT_EQ(tests_.find_path("candidates.0.scenario.workload.rate")->as_number(), 2);
}

TEST_F(Acceptance, ASoundDeliveryPasses) { EXPECT_EQ(faults_with({}), ""); }

TEST_F(Acceptance, APurchaseThatExchangesExpertsHasAFloorForIt) {
  EXPECT_TRUE(tests_.find_path("candidates.0.exchange")->items().empty());
  const Value tests =
      two_node_tests("{model: qwen3-30b-a3b, deployment: {replicas: 1, tp: 1, dp: 16, ep: 16}}");
  const Value& floor = *tests.find_path("candidates.0.exchange.0");
  EXPECT_EQ(floor.at("gpus").as_number(), 16);
  const double bytes = 4096.0 * 8 * 7168;
  const double micros = bytes * 15 / 16 / floor.at("predicted_bus_gb_per_s").as_number() / 1e3;
  const auto faults = [&](const std::string& table) {
    return faults_in(tests, {gemm_table(tests), collectives_table(tests), table, load_});
  };
  const auto dispatch = [](double time) {
    return fmt::format(
        "op,library,nodes,gpus,dtype,hidden,experts,top_k,tokens,latency_us\n"
        "dispatch,nccl,2,16,fp8,7168,256,8,4096,{}\n",
        time);
  };
  const std::string missed = "expert exchange bus bandwidth, 16 GPUs in 2 nodes";
  EXPECT_EQ(faults(dispatch(micros)), "");
  EXPECT_EQ(faults(dispatch(2 * micros)), missed);
  EXPECT_EQ(faults(collectives_), missed);
  EXPECT_EQ(
      faults(fmt::format("op,library,nodes,gpus,bytes,latency_us\nall_to_all,nccl,2,16,{:.0f},{}\n",
                         bytes, micros)),
      "");
}

TEST_F(Acceptance, EveryGpuMustBeThereOfTheRightKindAndFastEnough) {
  EXPECT_EQ(faults_in(tests_, {gemm_table(tests_, 0.6), collectives_, load_}),
            "bf16 GEMM of 8192 cubed, slowest GPU");
  EXPECT_EQ(faults_in(tests_, {gemm_table(tests_, 1, 15), collectives_, load_}), "GPUs measured");
  EXPECT_TRUE(contains(faults_in(tests_, {replace_all(gemm_, "h100", "b200"), collectives_, load_}),
                       "rows of another GPU than h100"));
  EXPECT_TRUE(contains(faults_in(tests_, {collectives_, load_}), "slowest GPU"));
}

TEST_F(Acceptance, EveryTableIsJudgedInEitherOrder) {
  const std::string slow_links = collectives_table(tests_, 0.5);
  const std::string slow_server = LoadTest{.times = "9000,9100"}.table();
  for (const bool bad_first : {true, false}) {
    EXPECT_EQ(faults_in(tests_, {gemm_, collectives_, bad_first ? slow_server : load_,
                                 bad_first ? load_ : slow_server}),
              "ttft p90");
    EXPECT_TRUE(contains(faults_in(tests_, {gemm_, load_, bad_first ? slow_links : collectives_,
                                            bad_first ? collectives_ : slow_links}),
                         "all-reduce"));
  }
}

TEST_F(Acceptance, ALoadTestMustOfferTheLoadForTenMinutes) {
  EXPECT_EQ(faults_with({.length_s = 200}), "length of the load test");
  EXPECT_EQ(faults_with({.length_s = 1}), "length of the load test");
  EXPECT_EQ(faults_with({.rate = 1}), "offered requests; offered input; offered output");
}

TEST_F(Acceptance, UnfinishedAndCorruptRequestsCountAgainstIt) {
  for (const char* times : {",", "50,", "-50,150", "150,50", "nan,nan"})
    EXPECT_EQ(faults_with({.odd = 5, .odd_times = times}), "failed or rejected requests") << times;
  EXPECT_TRUE(contains(faults_with({.odd = 90, .odd_times = "50,"}), "ttft p90"));
}

TEST_F(Acceptance, ACollectiveWithWrongResultsFails) {
  std::string log =
      "# nThread 1 nGpus 8 minBytes 1073741824 maxBytes 1073741824 step: 2(factor)\n# Collective "
      "test starting: all_reduce_perf\n";
  for (int rank = 0; rank < 8; ++rank)
    log += fmt::format(
        "#  Rank {0:2} Group  0 Pid 100 on a device {0:2} [0x1{0}] NVIDIA H100 80GB HBM3\n", rank);
  log +=
      "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "#  (B) (elements) (us) (GB/s) (GB/s) (us) (GB/s) (GB/s)\n";
  const auto with_wrong = [&](int wrong) {
    return faults_in(tests_, {gemm_, collectives_, load_,
                              log + fmt::format("1073741824 268435456 float sum -1 4000.0 268.44 "
                                                "469.76 {0} 4000.0 268.44 469.76 {0}\n",
                                                wrong)});
  };
  EXPECT_EQ(with_wrong(0), "");
  EXPECT_EQ(with_wrong(7), "wrong or unfinished measurements");
}

TEST_F(Acceptance, WithoutALoadTestTheSloIsSimulatedOnTheCalibration) {
  const Value verdict = checked(tests_, {gemm_, collectives_});
  EXPECT_TRUE(verdict.at("accepted").as_bool());
  EXPECT_TRUE(contains(verdict.at("tests").items().back().at("evidence").as_text(), "simulated"));
}

TEST_F(Acceptance, TheSloMustHoldWithANodeDown) {
  const Value tests = two_node_tests("{}", 1);
  const auto down = [](const char* times) {
    return LoadTest{.times = times, .nodes_down = 1}.table();
  };
  EXPECT_EQ(faults_in(tests, {gemm_, collectives_, load_, down("50,150")}), "");
  EXPECT_EQ(faults_in(tests, {gemm_, collectives_, load_, down("500,600")}),
            "ttft p90 with 1 node down");
  // Both nodes serve this load, and one does not.
  const Value tight =
      two_node_tests("{workload: {rate: 280}, slo: {ttft: {p90: 1 s}, tpot: null}}", 1);
  EXPECT_EQ(faults_in(tight, {gemm_, collectives_}), "ttft p90 with 1 node down");
}

TEST_F(Acceptance, FloorsAreThoseOfTheLibrarysKernel) {
  const Value tests = two_node_tests("{cluster: hgx-b200, precision: fp8}");
  const double ratio = tests.find_path("candidates.0.gemm.1.least_tflops")->as_number() /
                       tests.find_path("candidates.0.gemm.0.least_tflops")->as_number();
  EXPECT_GT(ratio, 1.6);
  EXPECT_LT(ratio, 2.3);
}

TEST_F(Acceptance, TestsOfFormat1AreChecked) {
  const Value tests = load_document(source_path("tests/formats/acceptance-1.yaml"));
  const std::vector<std::string> hardware{gemm_table(tests, 1, 8), collectives_table(tests)};
  EXPECT_EQ(faults_in(tests, {hardware[0], hardware[1], load_}), "");
  EXPECT_EQ(faults_in(tests, {hardware[0], hardware[1], LoadTest{.length_s = 100}.table()}),
            "length of the load test");
}

}  // namespace
}  // namespace rackcast::testing
