// GEMMs through cuBLASLt, with the kernel that its heuristics rank first.
// cuBLASLt is column-major, so it computes the transposed product: D[n, m] = A^T B, with the
// weights as A[k, n] and the activations as B[k, m]. That is the "TN" form which the narrow types
// require, and it leaves the token count free of alignment rules.
#include <fmt/core.h>

#include "kernels/bench/cuda/cuda_device.hpp"

namespace rackcast::bench {
namespace {

void check(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(fmt::format("{} failed: {}", call, cublasLtGetStatusName(status)));
}

[[noreturn]] void turn_down(GemmType type, cublasStatus_t status) {
  throw Unsupported(fmt::format("cuBLASLt has no such {} kernel for this GPU ({})",
                                traits_of(type).name, cublasLtGetStatusName(status)));
}

void require_hardware(GemmType type, int capability) {
  // In the order of `GemmType`.
  constexpr std::array<int, 6> first_capability{80, 89, 90, 80, 100, 80};
  const int needed = first_capability.at(static_cast<int>(type));
  if (capability >= needed) return;
  throw Unsupported(fmt::format("it needs compute capability {}.{} and this GPU has {}.{}",
                                needed / 10, needed % 10, capability / 10, capability % 10));
}

cudaDataType data_type(Number number) {
#if CUDART_VERSION >= 12090  // Before that, `set_block_scaling` has turned the type down.
  if (number == Number::e2m1) return CUDA_R_4F_E2M1;
#endif
  // In the order of `Number`.
  constexpr std::array types{CUDA_R_32F, CUDA_R_16BF, CUDA_R_8F_E4M3, CUDA_R_8I, CUDA_R_32I};
  return types.at(static_cast<int>(number));
}

/// The library checks the size of `Setting` against the attribute's documented type.
template <typename Setting>
void set(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t name, Setting setting) {
  check(cublasLtMatmulDescSetAttribute(product, name, &setting, sizeof setting),
        "cublasLtMatmulDescSetAttribute");
}

template <typename Setting>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name, Setting setting) {
  check(cublasLtMatrixLayoutSetAttribute(layout, name, &setting, sizeof setting),
        "cublasLtMatrixLayoutSetAttribute");
}

Handle<cublasLtMatrixLayout_t> make_layout(Number number, std::int64_t rows, std::int64_t columns,
                                           std::int64_t batch) {
  cublasLtMatrixLayout_t created = nullptr;
  check(cublasLtMatrixLayoutCreate(&created, data_type(number), rows, columns, rows),
        "cublasLtMatrixLayoutCreate");
  Handle<cublasLtMatrixLayout_t> layout(created, cublasLtMatrixLayoutDestroy);
  if (batch > 1) {
    set<std::int32_t>(created, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    set<std::int64_t>(created, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, rows * columns);
  }
  return layout;
}

/// Block-scaled FP8 is DeepSeek's recipe: 128 x 128 blocks of weights, 1 x 128 of activations.
void set_block_scaling([[maybe_unused]] cublasLtMatmulDesc_t product,
                       [[maybe_unused]] GemmType type) {
#if CUDART_VERSION >= 12090
  const bool fp4 = type == GemmType::nvfp4;
  set<std::int32_t>(
      product, CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
      fp4 ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 : CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
  set<std::int32_t>(
      product, CUBLASLT_MATMUL_DESC_B_SCALE_MODE,
      fp4 ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 : CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
#else
  throw Unsupported("it needs a build with CUDA 12.9 or later");
#endif
}

Handle<cublasLtMatmulDesc_t> make_product(GemmType type) {
  const bool integer = type == GemmType::int8;
  cublasLtMatmulDesc_t created = nullptr;
  check(cublasLtMatmulDescCreate(&created, integer ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                 integer ? CUDA_R_32I : CUDA_R_32F),
        "cublasLtMatmulDescCreate");
  Handle<cublasLtMatmulDesc_t> product(created, cublasLtMatmulDescDestroy);
  set<std::int32_t>(created, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set<std::int32_t>(created, CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_N);
  // As inference engines run per-tensor FP8.
  if (type == GemmType::fp8) set<std::int8_t>(created, CUBLASLT_MATMUL_DESC_FAST_ACCUM, 1);
  if (type == GemmType::fp8_block || type == GemmType::nvfp4) set_block_scaling(created, type);
  return product;
}

void point_to_scales(cublasLtMatmulDesc_t product, GemmType type, const GemmPointers& at) {
  if (type != GemmType::fp8 && type != GemmType::fp8_block && type != GemmType::nvfp4) return;
  set<const void*>(product, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, at.weight_scales);
  set<const void*>(product, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, at.input_scales);
}

Handle<cublasLtMatmulPreference_t> make_preference(std::uint64_t workspace_bytes) {
  cublasLtMatmulPreference_t created = nullptr;
  check(cublasLtMatmulPreferenceCreate(&created), "cublasLtMatmulPreferenceCreate");
  Handle<cublasLtMatmulPreference_t> preference(created, cublasLtMatmulPreferenceDestroy);
  check(cublasLtMatmulPreferenceSetAttribute(created, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &workspace_bytes, sizeof workspace_bytes),
        "cublasLtMatmulPreferenceSetAttribute");
  return preference;
}

/// Alpha and beta, in the product's scale type.
const void* factor(GemmType type, int value) {
  static constexpr std::array<float, 2> reals{0, 1};
  static constexpr std::array<std::int32_t, 2> integers{0, 1};
  if (type == GemmType::int8) return &integers.at(value);
  return &reals.at(value);
}

}  // namespace

std::string dotted_version(std::size_t code) {
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

Handle<cublasLtHandle_t> CudaDevice::open_cublaslt() {
  cublasLtHandle_t created = nullptr;
  check(cublasLtCreate(&created), "cublasLtCreate");
  return {created, cublasLtDestroy};
}

GemmKernel CudaDevice::gemm(const GemmShape& shape, const GemmPointers& example) {
  const GemmType type = shape.type;
  require_hardware(type, capability_);
  const GemmTraits& traits = traits_of(type);
  const auto product = make_product(type);
  const auto a = make_layout(traits.input, shape.k, shape.n, shape.batch);
  const auto b = make_layout(traits.input, shape.k, shape.m, shape.batch);
  const auto d = make_layout(traits.output, shape.n, shape.m, shape.batch);
  point_to_scales(product.get(), type, example);  // The heuristics look at their alignment.

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      cublaslt_.get(), product.get(), a.get(), b.get(), d.get(), d.get(),
      make_preference(workspace_bytes).get(), 1, &best, &found);
  if (status == CUBLAS_STATUS_SUCCESS)
    status = found > 0 ? best.state : CUBLAS_STATUS_NOT_SUPPORTED;
  // Nothing has run yet, so no failure here need cost more than this one shape.
  if (status != CUBLAS_STATUS_SUCCESS) turn_down(type, status);

  return [this, type, product, a, b, d, algorithm = best.algo](const GemmPointers& at) {
    point_to_scales(product.get(), type, at);
    const cublasStatus_t launched =
        cublasLtMatmul(cublaslt_.get(), product.get(), factor(type, 1), at.weights, a.get(),
                       at.input, b.get(), factor(type, 0), at.output, d.get(), at.output, d.get(),
                       &algorithm, workspace_.get(), workspace_bytes, stream());
    if (launched == CUBLAS_STATUS_NOT_SUPPORTED || launched == CUBLAS_STATUS_INVALID_VALUE) {
      turn_down(type, launched);
    }
    check(launched, "cublasLtMatmul");
  };
}

}  // namespace rackcast::bench
