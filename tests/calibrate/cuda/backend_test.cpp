// The CUDA back end, driven against the checking stand-in.
#include <cublasLt.h>
#include <nccl.h>

#include "calibrate/runner.hpp"
#include "cli/calibrate/options.hpp"
#include "kernels/bench/cuda/cuda_device.hpp"
#include "tests/calibrate/fixtures.hpp"
#include "tests/calibrate/standin/standin.hpp"

namespace rackcast::bench {
namespace {

class OnStandIn : public ::testing::Test {
 protected:
  void TearDown() override {
    standin::machine() = {.chip = standin::chip_named("h100")};
    EXPECT_EQ(standin::usage().live_handles, 0);
  }

  static Backend open(std::string_view chip) {
    standin::machine().chip = standin::chip_named(chip);
    return open_cuda_backend(0);
  }

  static Outcome run(const Backend& backend, const GemmShape& shape) {
    return run_kernel(*backend.device, {.shape = shape}, {.least_samples = 3}, 16);
  }
};

TEST_F(OnStandIn, EachChipHasItsTypesAndANoteForTheRest) {
  using enum GemmType;
  const std::map<std::string, std::vector<GemmType>> expected{
      {"a100", {bf16, int8}},
      {"l40s", {bf16, fp8, int8}},
      {"h100", {bf16, fp8, fp8_block, int8}},
      {"b200", {bf16, fp8, int8, nvfp4}}};
  for (const auto& [chip, types] : expected) {
    std::vector<std::string> notes;
    EXPECT_EQ(supported_types(*open(chip).device, notes), types) << chip;
    EXPECT_EQ(notes.size(), gpu_gemm_types.size() - types.size()) << chip;
  }
}

TEST_F(OnStandIn, RaggedShapesOfEveryTypeMatchTheReference) {
  for (const GemmType type : gpu_gemm_types) {
    const Backend backend = open(type == GemmType::nvfp4 ? "b200" : "h100");
    for (const GemmShape& shape : {GemmShape{type, 1, 2049, 1100}, GemmShape{type, 333, 1400, 1650},
                                   GemmShape{type, 3, 700, 900, traits_of(type).batches ? 5 : 1}}) {
      const Outcome outcome = run(backend, padded(shape));
      EXPECT_EQ(outcome.kind, Outcome::Kind::measured) << traits_of(type).name << outcome.note;
    }
  }
}

TEST_F(OnStandIn, TheLibraryTakesEveryPlannedShape) {
  for (const std::string_view chip : {"h100", "b200"}) {
    const Backend backend = open(chip);
    Device& device = *backend.device;
    std::vector<std::string> notes;
    const KernelScope scope{device.info, supported_types(device, notes),
                            shapes_of_models({"gpt-oss-120b", "deepseek-r1"})};
    std::byte* any = device.reserve(buffer_alignment);
    for (const KernelTask& task : plan_kernels(scope, seconds(10))) {
      if (task.kind != KernelKind::gemm) continue;
      ASSERT_NO_THROW(device.gemm(task.shape, {any, any, any, any, any})) << to_text(task);
    }
  }
}

TEST_F(OnStandIn, TimesOneCallOfAGraphWhoseWeightsOutgrowTheCache) {
  const Backend backend = open("h100");
  const int launches = standin::usage().graph_launches;
  const Timing timing = run(backend, {GemmType::bf16, 16, 1024, 1024}).timing;
  EXPECT_DOUBLE_EQ(in_ms(timing.median), 2);  // What the stand-in charges for any GEMM.
  EXPECT_GT(standin::usage().graph_launches - launches, timing.samples);  // It also warmed up.
  EXPECT_GE(standin::usage().weight_span, 2 * backend.device->info.cache);
}

TEST_F(OnStandIn, AWrongProductIsNotTimed) {
  standin::machine().fault = standin::Fault::wrong;
  const Outcome outcome = run(open("h100"), {GemmType::fp8, 64, 1024, 65536});
  EXPECT_EQ(outcome.kind, Outcome::Kind::wrong);
  EXPECT_EQ(outcome.timing.samples, 0);
}

TEST_F(OnStandIn, PagedAttentionMatchesTheReferenceOrIsNotTimed) {
  if (standin::cudnn_symbol("cudnnCreate") == nullptr) GTEST_SKIP() << "no headers of cuDNN 9.15";
  const auto attend = [](const AttentionShape& shape) {
    const KernelTask task{.kind = KernelKind::attention, .attention = shape};
    return run_kernel(*open("h100").device, task, {.least_samples = 3}, 16);
  };
  const AttentionShape ragged{5, 3, 333, 6, 2, 64};
  EXPECT_DOUBLE_EQ(in_ms(attend(ragged).timing.median), 4);
  EXPECT_DOUBLE_EQ(in_ms(attend({9, 1, 130, 8, 1, 128}).timing.median), 4);
  standin::machine().fault = standin::Fault::wrong;
  EXPECT_EQ(attend(ragged).kind, Outcome::Kind::wrong);
  standin::machine().has_cudnn = false;
  EXPECT_TRUE(contains(attend(ragged).note, "needs cuDNN 9.15"));
}

TEST_F(OnStandIn, OnlyAFabricBetweenHostsHasAnId) {
  EXPECT_EQ(open("h100").device->info.fabric, "");
  standin::machine().per_domain = 72;
  EXPECT_TRUE(open("b200").device->info.fabric.ends_with("/0"));
}

TEST_F(OnStandIn, AShapeBeyondMemoryIsSkipped) {
  const Outcome outcome = run(open("h100"), {GemmType::bf16, 1, 1 << 18, 1 << 18});
  EXPECT_EQ(outcome.kind, Outcome::Kind::skipped);
}

TEST_F(OnStandIn, NoDriverAndTooManyRanksAreErrors) {
  standin::machine().per_node = 2;
  EXPECT_TRUE(contains(error_of([] { open_cuda_backend(2); }), "one rank a GPU"));
  standin::machine().has_driver = false;
  EXPECT_TRUE(contains(error_of([] { open_cuda_backend(0); }), "no usable GPU"));
}

TEST_F(OnStandIn, TheStandInCatchesBrokenGemms) {
  const Backend backend = open("h100");
  Device& device = *backend.device;
  EXPECT_TRUE(contains(error_of([&] { run(backend, {GemmType::fp8, 8, 1024, 1000}); }), "16-byte"));
  EXPECT_TRUE(contains(error_of([&] {
                         run(backend, {GemmType::fp8_block, 3, 1024, 1024});
                       }),
                       "multiples of 4"));

  // The activations' scales need 256 rows x 2 blocks x 4 bytes.
  constexpr std::int64_t part = 1 << 20;
  std::byte* memory = device.reserve(2 * part);
  device.fill(memory, part, poison);
  device.fill(memory + part, 2048 - 16, poison);
  const GemmPointers at{memory, memory, memory, memory + part, memory};
  const GemmKernel kernel = device.gemm({GemmType::fp8_block, 256, 256, 256}, at);
  EXPECT_TRUE(contains(error_of([&] { kernel(at); }), "written whole"));
  EXPECT_TRUE(contains(error_of([&] {
                         kernel({memory + 16, memory, memory, memory, memory});
                       }),
                       "aligned"));
}

TEST_F(OnStandIn, TheStandInCatchesBrokenCollectives) {
  CudaDevice device(0);
  std::byte* memory = device.reserve(512);
  device.fill(memory, 512, poison);
  ncclUniqueId id;
  ncclComm_t comm = nullptr;
  ncclGetUniqueId(&id);
  ncclCommInitRank(&comm, 1, id, 0);
  ncclGroupStart();
  ncclSend(memory, 64, ncclBfloat16, 0, comm, device.stream());
  ncclRecv(memory + 256, 32, ncclBfloat16, 0, comm, device.stream());
  EXPECT_TRUE(contains(error_of([] { ncclGroupEnd(); }), "matched"));
  EXPECT_TRUE(contains(
      error_of([&] { ncclAllGather(memory, memory, 512, ncclBfloat16, comm, device.stream()); }),
      "inside a live allocation"));
  ncclCommDestroy(comm);
}

}  // namespace
}  // namespace rackcast::bench
