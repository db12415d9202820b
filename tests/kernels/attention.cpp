#include "tests/kernels/support.hpp"

namespace rackcast::testing {
namespace {

constexpr GqaShape llama_heads{.heads = 32, .kv_heads = 8};

TEST(Attention, ALongDecodeCostsItsCachesBytes) {
  const KernelModel model = kernels_on("b200");
  const DecodeLoad load{.batch = 64, .mean_context = 1e6};
  const double streaming = 64 * 1e6 * 8 * 512 / 8e6;
  EXPECT_NEAR(us(model.decode(llama_heads, load)) / streaming, 1.1, 0.1);
  GqaShape narrow = llama_heads;
  narrow.kv = Precision::fp8;
  EXPECT_NEAR(us(model.decode(narrow, load)) / streaming, 0.6, 0.1);
}

TEST(Attention, ChunksAddUpToTheWholePrompt) {
  const KernelModel model = kernels_on("h200");
  double chunked = 0;
  for (int chunk = 0; chunk < 8; ++chunk) {
    chunked += us(model.prefill(llama_heads, {.fresh = 4096, .cached = 4096.0 * chunk}));
  }
  EXPECT_NEAR(chunked / us(model.prefill(llama_heads, {.fresh = 32768})), 1, 0.12);
}

TEST(Attention, ARingStepIsTwiceACausalSquare) {
  const KernelModel model = kernels_on("h200");
  const double step = us(model.prefill(llama_heads, {1, 16384, 16384, false}));
  EXPECT_NEAR(step / us(model.prefill(llama_heads, {1, 16384})), 2, 0.25);
}

TEST(Attention, WindowsBoundTheCost) {
  const KernelModel model = kernels_on("h100");
  for (const bool chunked : {false, true}) {
    GqaShape shape = llama_heads;
    shape.window = 8192;
    shape.chunked = chunked;
    EXPECT_DOUBLE_EQ(us(model.decode(shape, {32, 1e5})), us(model.decode(shape, {32, 1e6})));
    const double doubled =
        us(model.prefill(shape, {1, 1 << 19})) / us(model.prefill(shape, {1, 1 << 18}));
    EXPECT_NEAR(doubled, 2, 0.15);
    EXPECT_DOUBLE_EQ(us(model.prefill(shape, {1, 4096})),
                     us(model.prefill(llama_heads, {1, 4096})));
  }
}

TEST(Attention, AHeavilyCompressedDecodeCostsItsEntriesBytes) {
  const double entries = 256 * (1e6 / 128 + 128);
  const double ratio = us(kernels_on("b200").decode(CompressedShape{.ratio = 128}, {256, 1e6})) /
                       (entries * 584 / 8e6);
  EXPECT_GT(ratio, 1);
  EXPECT_LT(ratio, 5);
}

TEST(Attention, BorrowedPicksCostTheSameAtAnyContext) {
  const KernelModel model = kernels_on("b200");
  const SparseShape shape{.index_heads = 0};
  EXPECT_DOUBLE_EQ(us(model.decode(shape, {32, 8192})), us(model.decode(shape, {32, 1e6})));
}

TEST(Attention, ARecurrenceRewritesItsStateWhateverTheContext) {
  const KernelModel model = kernels_on("h200");
  const auto check = [&](const auto& shape, double state_bytes) {
    const double time = us(model.decode(shape, {512, 100}));
    EXPECT_DOUBLE_EQ(time, us(model.decode(shape, {512, 1e6})));
    EXPECT_NEAR(time / (512 * 2 * state_bytes / 4.8e6), 1.5, 0.5);
    EXPECT_NEAR(us(model.prefill(shape, {1, 32768})) / us(model.prefill(shape, {1, 16384})), 2,
                0.25);
  };
  check(KdaShape{.heads = 96}, 96.0 * 128 * 128 * 4);
  check(Mamba2Shape{.heads = 128, .groups = 8}, 128.0 * 64 * 128 * 4);
}

TEST(Attention, OneVeryLongContextHoldsUpABatch) {
  const KernelModel model = kernels_on("h200");
  const GqaShape shape{.heads = 8, .kv_heads = 1};
  EXPECT_GT(us(model.decode(shape, {32, 8192, 250'000})), us(model.decode(shape, {32, 8192})));
}

TEST(Attention, VerifyingADraftReadsTheCacheOnce) {
  const KernelModel model = kernels_on("h200");
  const double one = us(model.decode(llama_heads, {64, 8192}));
  const double four = us(model.decode(llama_heads, {64, 8192, 0, 4}));
  EXPECT_GT(four, one);
  EXPECT_LT(four, 1.5 * one);
}

TEST(Attention, EveryRankReadsTheWholeLatent) {
  for (const char* engine : {"vllm", "sglang", "trtllm"}) {
    const Estimate time = kernels_on("h200", engine).decode(LatentShape{.heads = 16}, {128, 8192});
    EXPECT_NEAR(us(time) / (128 * 8192 * 1152 / 4.8e6), 1.2, 0.2) << engine;
    EXPECT_EQ(time.standing, Standing::calibrated);
  }
}

TEST(Attention, EnginesAgreeOnLatentPrefillWhateverTheirTablesTimed) {
  // TensorRT-LLM's table has the expanded kernel, SGLang's the absorbed one, vLLM's a whole block.
  const auto time = [](const char* engine) {
    return us(kernels_on("h200", engine).prefill(LatentShape{.heads = 32}, {1, 8192}));
  };
  EXPECT_NEAR(time("sglang") / time("trtllm"), 1, 0.3);
  EXPECT_NEAR(time("vllm") / time("trtllm"), 1, 0.3);
}

TEST(Attention, SparseBeatsDenseOnlyAtLongContexts) {
  const KernelModel model = kernels_on("b200", "sglang");
  const SparseShape sparse;
  EXPECT_LT(us(model.decode(sparse, {32, 131072})),
            0.5 * us(model.decode(sparse.latent, {32, 131072})));
  EXPECT_GT(us(model.decode(sparse, {32, 1024})), us(model.decode(sparse.latent, {32, 1024})));
  // The indexer still reads every token.
  EXPECT_GT(us(model.decode(sparse, {32, 1e6})), 4 * us(model.decode(sparse, {32, 1e5})));
}

TEST(Attention, ABenchmarksHostFloorDoesNotReachTheServer) {
  // These tables' quickest rows take over a millisecond.
  EXPECT_LT(us(kernels_on("gb200", "vllm").prefill(SparseShape{}, {1, 16})), 60);
  EXPECT_LT(us(kernels_on("gb200", "sglang").prefill(SparseShape{}, {1, 16})), 60);
}

TEST(Attention, DeltaRuleIsLinearInThePromptAndFlatInTheContext) {
  const KernelModel model = kernels_on("h200");
  const DeltaShape shape{.heads = 32, .key_heads = 16};
  EXPECT_NEAR(us(model.prefill(shape, {2, 1 << 20})) / us(model.prefill(shape, {2, 1 << 19})), 2,
              0.1);
  EXPECT_DOUBLE_EQ(us(model.decode(shape, {64, 10})), us(model.decode(shape, {64, 1e6})));
}

TEST(Attention, WeakTensorCoresComeCloserToTheirPeak) {
  const auto share_of_peak = [](const char* gpu) {
    const KernelModel model = kernels_on(gpu);
    const double flops = 32 * 256 * 65536.0 * 65536;
    return flops / model.prefill(llama_heads, {1, 65536}).time.value / model.gpu().peaks.bf16.value;
  };
  EXPECT_GT(share_of_peak("h20"), 0.8);
  EXPECT_LT(share_of_peak("h100"), 0.7);
}

TEST(Attention, AnEmptyBatchTakesNoTime) {
  const KernelModel model = kernels_on("h200");
  EXPECT_EQ(us(model.decode(llama_heads, {.batch = 0})), 0);
  EXPECT_EQ(us(model.prefill(llama_heads, {.fresh = 0})), 0);
}

}  // namespace
}  // namespace rackcast::testing
