#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "kernels/fit/measurements.hpp"
#include "kernels/tables/library.hpp"
#include "tests/kernels/support.hpp"

namespace rackcast::testing {
namespace {

using GemmTime = std::function<double(const Gemm&)>;

Table table_from(const std::string& csv) { return read_table(Scratch().write("rows.csv", csv)); }

/// Made-up rows in the calibrator's layout.
Table gemm_rows(std::string_view gpu, const GemmTime& time, const char* engine = "cublaslt") {
  std::string csv = "op,gpu,engine,dtype,m,n,k,latency_us,cold_weights,quantises_input\n";
  for (const int m : {1, 16, 256, 4096}) {
    for (const int n : {1024, 4096, 8192, 16384}) {
      for (const int k : {1024, 4096, 8192, 16384}) {
        csv += fmt::format("gemm,{},{},bf16,{},{},{},{:.5g},true,false\n", gpu, engine, m, n, k,
                           time({m, n, k}));
      }
    }
  }
  return table_from(csv);
}

/// 3 us, then 400 TFLOPS or 2 TB/s.
double made_up_time(const Gemm& gemm) {
  const double bytes = 2.0 * (gemm.n * gemm.k + gemm.m * gemm.k + gemm.m * gemm.n);
  return 3 + std::max(2.0 * gemm.m * gemm.n * gemm.k / 4e8, bytes / 2e6);
}

const Value& made_up_profile() {
  static const Value profile =
      fit_kernels({gemm_rows("h100", made_up_time, "vllm")}, {}, {}).section;
  return profile;
}

TEST(KernelFit, PredictsShapesThatItDidNotSee) {
  const KernelModel model = kernels_on("h100", "vllm", yaml(to_yaml(made_up_profile())));
  for (const Gemm gemm : {Gemm{8, 12288, 6144}, Gemm{2048, 6144, 12288}}) {
    EXPECT_NEAR(us(model.gemm(gemm)) / made_up_time(gemm), 1, 0.06);
    EXPECT_EQ(model.gemm(gemm).standing, Standing::calibrated);
  }
  const Value& summary = made_up_profile().at("summary").items().at(0);
  EXPECT_EQ(summary.at("rows_left_out").as_number(), 64);
  EXPECT_LT(summary.at("cross_validated_error_percent").as_number(), 5);
}

TEST(KernelFit, TheLibrarysRowsRescaleAnEnginesKernelsAndKeepTheirShape) {
  const KernelModel stock = kernels_on("h100", "vllm");
  const auto halved = [&](const Gemm& gemm) { return 2 * us(stock.gemm(gemm)); };
  const KernelModel model =
      kernels_on("h100", "vllm", fit_kernels({gemm_rows("h100", halved)}, {}, {}).section);
  for (const Gemm gemm : {Gemm{8, 12288, 16384}, Gemm{2048, 6144, 12288, Precision::fp8}}) {
    EXPECT_NEAR(us(model.gemm(gemm)) / us(stock.gemm(gemm)), 2, 0.2);
    EXPECT_EQ(model.gemm(gemm).standing, Standing::rescaled);
  }
}

TEST(KernelFit, TheLibrarysInt8SumsAreWiderThanAServersOutputs) {
  // Products so shallow that writing their outputs takes nearly all the time.
  const auto time = [](double m, double n, double k, double output) {
    return 3 + (m * k + n * k + m * n * output) / 2e6;
  };
  std::string csv = "op,gpu,engine,dtype,m,n,k,latency_us,cold_weights,quantises_input\n";
  for (const int m : {4096, 8192, 16384}) {
    for (const int n : {8192, 16384, 32768}) {
      for (const int k : {128, 256})
        csv += fmt::format("gemm,h100,cublaslt,int8,{},{},{},{},true,false\n", m, n, k,
                           time(m, n, k, 4));
    }
  }
  const KernelModel model =
      kernels_on("h100", "vllm", fit_kernels({table_from(csv)}, {}, {}).section);
  const Gemm served{
      .m = 16384, .n = 16384, .k = 128, .weights = Precision::int8, .quantises_input = false};
  EXPECT_NEAR(us(model.gemm(served)) / time(16384, 16384, 128, 2), 1, 0.25);
}

TEST(KernelFit, IsDeterministicAndReportsProgress) {
  std::size_t reports = 0;
  const Value again = fit_kernels({gemm_rows("h100", made_up_time, "vllm")}, {},
                                  [&](std::string_view, std::size_t, std::size_t) { ++reports; })
                          .section;
  EXPECT_EQ(to_yaml(again), to_yaml(made_up_profile()));
  EXPECT_EQ(reports, 1U);
}

TEST(KernelFit, AWildRowDoesNotSteerIt) {
  const Gemm wild{16, 8192, 8192};
  const auto time = [&](const Gemm& gemm) {
    const bool is_wild = gemm.m == wild.m && gemm.n == wild.n && gemm.k == wild.k;
    return made_up_time(gemm) * (is_wild ? 20 : 1);
  };
  const KernelModel model =
      kernels_on("h100", "vllm", fit_kernels({gemm_rows("h100", time)}, {}, {}).section);
  EXPECT_NEAR(us(model.gemm(wild)) / made_up_time(wild), 1, 0.1);
}

TEST(KernelFit, WhatWasNotMeasuredIsRescaledByWhatWas) {
  const KernelModel stock = kernels_on("h100");
  const auto slower_math = [&](const Gemm& gemm) {
    return us(stock.gemm(gemm)) * (gemm.m > 256 ? 1.5 : 1);
  };
  const Value profile = fit_kernels({gemm_rows("h100", slower_math)}, {}, {}).section;
  const KernelModel model = kernels_on("h100", "vllm", profile);
  const GqaShape heads{32, 8};
  EXPECT_NEAR(us(model.prefill(heads, {1, 8192})) / us(stock.prefill(heads, {1, 8192})), 1.5, 0.12);
  EXPECT_NEAR(us(model.decode(heads, {64, 4096})) / us(stock.decode(heads, {64, 4096})), 1, 0.06);
  EXPECT_EQ(model.decode(heads, {64, 4096}).standing, Standing::rescaled);
  EXPECT_EQ(model.gemm({4096, 4096, 4096, Precision::fp8}).standing, Standing::rescaled);
  // The profile says nothing of other chips.
  EXPECT_EQ(us(kernels_on("h200", "vllm", profile).decode(heads, {64, 4096})),
            us(kernels_on("h200").decode(heads, {64, 4096})));
}

TEST(KernelFit, MeasuredBandwidthRescalesMemoryBoundKernels) {
  std::string csv = "op,gpu,engine,bytes,latency_us\nlaunch_graph,h100,cublaslt,,1.1\n";
  for (const double bytes : {1e5, 1e6, 1e7, 1e8, 1e9}) {
    csv += fmt::format("memory_copy,h100,cublaslt,{:.0f},{}\n", bytes, 1.5 + bytes / 1.5e6);
  }
  const KernelModel model =
      kernels_on("h100", "sglang", fit_kernels({table_from(csv)}, {}, {}).section);
  EXPECT_NEAR(us(model.elementwise(Bytes(3e8))), 201.5, 4);
  const double stock = us(kernels_on("h100", "sglang").decode(GqaShape{32, 8}, {64, 4096}));
  EXPECT_NEAR(us(model.decode(GqaShape{32, 8}, {64, 4096})) / stock, 2, 0.2);
}

TEST(KernelFit, AUsersOwnPartIsRecordedWithItsRows) {
  const Table rows = gemm_rows("Acme X1", [](const Gemm& gemm) { return 5 * made_up_time(gemm); });
  EXPECT_TRUE(contains(error_of([&] { fit_kernels({rows}, {}, {}); }), "--cluster"));
  const Value profile = fit_kernels({rows}, load_accelerator(yaml(small_asic)), {}).section;
  const Gemm gemm{4096, 8192, 8192};
  EXPECT_NEAR(us(kernels_on(small_asic, "vllm", profile).gemm(gemm)) / made_up_time(gemm), 5, 0.25);
  const RowEstimate first = predict_kernels(rows, {}, profile).front();
  ASSERT_TRUE(first.estimate) << first.reason;
  EXPECT_NEAR(us(*first.estimate) / made_up_time({1, 1024, 1024}), 5, 0.5);
}

TEST(KernelFit, ADamagedOrNewerProfileIsBadInput) {
  const auto error = [](std::string_view from, std::string_view to) {
    std::string text = to_yaml(made_up_profile());
    text.replace(text.find(from), from.size(), to);
    return error_of([&] { kernels_on("h100", "vllm", yaml(text)); });
  };
  EXPECT_TRUE(contains(error("format: 1", "format: 2"), "run `rackcast fit` again"));
  EXPECT_TRUE(contains(error("correction=", "correction=AAAA"), "damaged"));
  EXPECT_TRUE(contains(error(" math=", " math=x"), "'math'"));
}

TEST(KernelRows, EachBadRowGetsAReasonAndTheRestAnAnswer) {
  const Table table = table_from(
      "op,gpu,engine,dtype,m,n,k\n"
      "gemm,H200,vLLM,BF16,16,4096,4096\n"
      "gemn,h200,vllm,bf16,16,4096,4096\n"
      "gemm,h200,cublaslt,nvfp4,16,4096,4096\n"
      "gemm,h200,vllm,bf16,0,4096,4096\n"
      "moe,h200,vllm,bf16,16,4096,4096\n"
      "gemm,h200,vllm,,16,4096,4096\n");
  ASSERT_TRUE(is_kernel_table(table));
  const std::vector<RowEstimate> answers = predict_kernels(table, {}, {});
  ASSERT_TRUE(answers.at(0).estimate);
  EXPECT_EQ(answers[0].estimate->standing, Standing::calibrated);
  EXPECT_TRUE(contains(answers.at(1).reason, "did you mean 'gemm'"));
  EXPECT_TRUE(contains(answers.at(2).reason, "no nvfp4 rate"));
  EXPECT_TRUE(contains(answers.at(3).reason, ":5: m"));
  EXPECT_TRUE(contains(answers.at(4).reason, "hidden"));
  EXPECT_TRUE(contains(answers.at(5).reason, "type is missing"));
  EXPECT_FALSE(is_kernel_table(table_from("op,cluster,gpus,bytes\nall_reduce,hgx-h200,8,1024\n")));
}

TEST(KernelFamilies, EveryOpIsWellFormed) {
  for (const kernels::Op& op : kernels::all_ops()) {
    SCOPED_TRACE(op.name);
    EXPECT_EQ(kernels::find_op(op.name), &op);
    EXPECT_TRUE(op.donor.empty() || kernels::find_op(op.donor) != nullptr);
    EXPECT_LE(op.variants.size(), kernels::most_variants);
    EXPECT_LE(op.layout.axes.size(), kernels::most_axes);
    // Two parameters in one place would overwrite each other.
    kernels::Parameters parameters;
    std::set<const double*> places;
    for (const kernels::FreeParameter& parameter : op.free) {
      ASSERT_LT(parameter.own, parameters.own.size());
      EXPECT_TRUE(places.insert(&parameter.in(parameters)).second) << parameter.name;
    }
  }
}

TEST(KernelProfiles, AreSmallAndEveryRecordIsFoundAndReadable) {
  std::size_t bytes = 0;
  for (const EmbeddedFile& file : kernel_profiles()) bytes += file.content.size();
  EXPECT_LT(bytes, 6'000'000U);
  const EmbeddedFile& profile =
      *std::ranges::find(kernel_profiles(), "h200-trtllm", &EmbeddedFile::name);
  std::size_t found = 0;
  for (const kernels::Op& op : kernels::all_ops()) {
    for (const std::string_view record : kernels::shipped_records(profile, op)) {
      EXPECT_EQ(kernels::read_record(record).key.gpu, "h200");
      ++found;
    }
  }
  EXPECT_EQ(found, yaml(profile.content).at("kernels").at("tables").items().size());
}

TEST(KernelProfiles, MatchTheTablesThatTheyWereFittedTo) {
  SKIP_WITHOUT_SHARED();
  // A profile goes stale when a physical model changes and `make profiles` is not run.
  for (const char* name :
       {"gemm", "attention", "mla", "moe", "linear_attention", "sparse_attention"}) {
    Table table =
        read_table(shared_path(fmt::format("measurements/kernels/h200-vllm/{}.csv.gz", name)));
    const std::vector<RowEstimate> answers = predict_kernels(table, {}, {});
    const std::size_t latency = table.column("latency_us");
    double error = 0;
    for (std::size_t row = 0; row < answers.size(); ++row) {
      error += std::abs(us(answers[row].estimate.value()) / table.number(row, latency) - 1);
    }
    EXPECT_LT(error / static_cast<double>(answers.size()), 0.05) << name;
  }
}

}  // namespace
}  // namespace rackcast::testing
