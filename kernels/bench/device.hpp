// What the benchmarks need of a GPU, or of the CPU core that takes its place on the host back end.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "kernels/bench/attention.hpp"
#include "kernels/bench/gemm.hpp"

namespace rackcast::bench {

struct DeviceInfo {
  bool is_gpu = true;
  std::string name;  ///< As the driver or the CPU gives it.
  std::string id;    ///< Differs between any two GPUs.
  std::string bus;   ///< PCI address.
  std::string architecture;
  std::string engine;  ///< The GEMM library.
  int sms = 1;
  std::int64_t memory = 0;
  std::int64_t usable = 0;     ///< The most that `reserve` gives.
  std::int64_t cache = 0;      ///< The last level.
  Bandwidth memory_bandwidth;  ///< From the memory's clock and width; zero where unknown.
  int visible_peers = 0;       ///< The host's other GPUs that this process can see.
  std::vector<std::string> nvlink_peers;  ///< PCI addresses.
  std::vector<std::string> pcie_peers;
  std::string
      fabric;  ///< The same for all GPUs of an NVLink domain that may span hosts; else empty.
  Value versions = Value::map();
};

/// This device cannot run that kernel. The run goes on without it.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call to be timed. Call number i uses the (i % cycle)-th of a set of rotating buffers.
struct Work {
  std::function<void(std::int64_t slot)> call;
  std::int64_t cycle = 1;
  bool graph = true;
};

/// Runs a batch of calls and gives the time of one. A lead-in is untimed work just before,
/// which hides the launch of the batch and lines up the ranks of a collective.
using Replay = std::function<Duration(bool lead_in)>;
using GemmKernel = std::function<void(const GemmPointers&)>;
using AttentionKernel = std::function<void(const AttentionPointers&)>;

/// Calls run in order, perhaps asynchronously. Sizes are multiples of 16 bytes, but for `read` and
/// `write`.
class Device {
 public:
  virtual ~Device() = default;

  /// Aligned scratch memory. It moves, and loses its contents, only when it has to grow.
  virtual std::byte* reserve(std::int64_t bytes) = 0;
  virtual void fill(std::byte* target, std::int64_t bytes, const Pattern& pattern) = 0;
  virtual void copy(std::byte* target, const std::byte* source, std::int64_t bytes) = 0;
  virtual void launch_empty_kernel() = 0;
  /// Waits for the calls so far, and brings the bytes to the host.
  virtual void read(void* target, const std::byte* source, std::int64_t bytes) = 0;
  virtual void write(std::byte* target, const void* source, std::int64_t bytes) = 0;
  /// Chooses the library's kernel for operands such as these, or throws Unsupported.
  virtual GemmKernel gemm(const GemmShape& shape, const GemmPointers& example) = 0;
  virtual AttentionKernel attention(const AttentionShape& /*shape*/) {
    throw Unsupported("attention is measured only on GPUs");
  }
  /// Its clocks, its power limit and what holds it back just now, as far as they can be read. Any
  /// thread may ask.
  virtual Value condition() const { return {}; }
  /// A batch of `calls` calls; a graph needs whole cycles. `work` must outlive the result.
  virtual Replay record(const Work& work, std::int64_t calls) = 0;

  DeviceInfo info;
};

/// One core running OpenBLAS, which is loaded here. `neighbours` ranks share the host's memory.
std::unique_ptr<Device> open_host_device(int neighbours);

}  // namespace rackcast::bench
