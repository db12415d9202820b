// A checking stand-in for the CUDA runtime, cuBLASLt, cuDNN, NVML and NCCL, for tests only. It is
// written from those libraries' headers and manuals and throws where a call breaks one of their
// rules.
//
// Device memory is symbolic: a write stores a function from position to word, and a read evaluates
// it. So the real plan's shapes and 4 GB messages run in no time. Its clock is invented.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "kernels/bench/pattern.hpp"

namespace rackcast::standin {

struct Chip {
  std::string name;
  int capability = 0;
  int sms = 0;
  int memory_kilohertz = 0;
  int memory_bits = 0;
};

enum class Fault : std::uint8_t { none, slow, wrong, hang, stop, error };

/// Read once from the environment: STANDIN_CHIP (a100, l40s, h100, b200), STANDIN_PER_NODE,
/// STANDIN_PER_DOMAIN (GPUs with one fabric id), and
/// STANDIN_FAULT (slow, wrong, hang, stop, error), which strikes rank 2. Tests may then change it.
struct Machine {
  Chip chip;
  int per_node = 1;
  int per_domain = 0;
  int rank = 0;
  Fault fault = Fault::none;
  bool has_driver = true;
  bool has_cudnn = true;
};

Machine& machine();
Chip chip_named(std::string_view name);

/// Throws a std::logic_error with `rule` unless it `holds`.
void require(bool holds, const char* rule);
bool is_aligned(const void* pointer, std::size_t bytes);

/// A buffer's 32-bit words, by index.
using Words = std::function<std::uint32_t(std::uint64_t)>;

/// The contents of a range at one moment.
struct View {
  std::shared_ptr<const Words> words;
  std::uint64_t offset = 0;  ///< In bytes.
  std::optional<bench::Pattern> pattern;

  /// The `index`-th value of `bits` bits, in the low bits.
  std::uint32_t code(std::uint64_t index, int bits) const;
};

/// Requires that one earlier write covers the whole range, so an undersized buffer is caught even
/// where it lies inside a larger allocation.
View view_of(const void* pointer, std::uint64_t bytes);
void require_allocated(const void* pointer, std::uint64_t bytes);

/// One kernel on a stream.
struct Operation {
  double milliseconds = 0;
  std::function<void()> run;  ///< Where the stream is not capturing.
  /// Where it is. Returns what the graph does at each launch, and holds until it is destroyed.
  std::function<std::function<void()>()> capture;
};

void enqueue(cudaStream_t stream, const Operation& operation);
void write(void* pointer, std::uint64_t bytes, Words words,
           std::optional<bench::Pattern> pattern = {});
bool is_capturing();
/// Null for a name that the stand-in lacks.
void* cudnn_symbol(std::string_view name);

/// For tests of how the product measures.
struct Usage {
  int graph_launches = 0;
  int live_handles = 0;
  /// The weights that the last graph's GEMMs read: how many bytes from first to last.
  std::uint64_t weight_span = 0;
};

Usage& usage();

template <typename Object>
cudaError_t create(Object** handle, Object object = {}) {
  *handle = new Object(std::move(object));
  ++usage().live_handles;
  return cudaSuccess;
}

template <typename Object>
cudaError_t destroy(Object* handle) {
  delete handle;
  --usage().live_handles;
  return cudaSuccess;
}

}  // namespace rackcast::standin
