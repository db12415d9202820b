// One NVIDIA GPU: a stream, scratch memory, and CUDA events around graph replays.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <type_traits>

#include "kernels/bench/device.hpp"

namespace rackcast::bench {

/// Owns one of the C libraries' opaque pointers.
template <typename Pointer>
using Handle = std::shared_ptr<std::remove_pointer_t<Pointer>>;

/// 130100 gives "13.1.0"; cuBLASLt, cuDNN and NCCL all count so.
std::string dotted_version(std::size_t code);

class CudaDevice final : public Device {
 public:
  /// Takes the host's `local_rank`-th GPU, or the only one that the launcher lets it see. Throws
  /// where there is no driver or no such GPU.
  explicit CudaDevice(int local_rank);

  cudaStream_t stream() const { return stream_.get(); }

  std::byte* reserve(std::int64_t bytes) override;
  void fill(std::byte* target, std::int64_t bytes, const Pattern& pattern) override;
  void copy(std::byte* target, const std::byte* source, std::int64_t bytes) override;
  void launch_empty_kernel() override;
  void read(void* target, const std::byte* source, std::int64_t bytes) override;
  void write(std::byte* target, const void* source, std::int64_t bytes) override;
  /// In cublaslt.cpp. The kernel must not outlive this object.
  GemmKernel gemm(const GemmShape& shape, const GemmPointers& example) override;
  /// In cudnn.cpp; likewise.
  AttentionKernel attention(const AttentionShape& shape) override;
  Value condition() const override;
  Replay record(const Work& work, std::int64_t calls) override;

 private:
  /// What the cuBLAS manual recommends from Hopper on.
  static constexpr std::uint64_t workspace_bytes = 32 << 20;

  static Handle<cublasLtHandle_t> open_cublaslt();
  Handle<cudaGraphExec_t> capture(const std::function<void()>& batch);

  int capability_ = 0;  ///< 90 for compute capability 9.0.
  Handle<cudaStream_t> stream_;
  Handle<cudaEvent_t> start_;
  Handle<cudaEvent_t> stop_;
  Handle<void*> workspace_;
  Handle<void*> scratch_;
  std::int64_t reserved_ = 0;
  Handle<cublasLtHandle_t> cublaslt_;
};

}  // namespace rackcast::bench
