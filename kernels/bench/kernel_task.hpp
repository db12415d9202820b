// One measurement on one device: set up its buffers, check its result, and time it.
#pragma once

#include <compare>
#include <string>

#include "kernels/bench/sampling.hpp"

namespace rackcast::bench {

enum class KernelKind : std::uint8_t { gemm, memory_copy, launch_graph, launch_stream, attention };

struct KernelTask {
  KernelKind kind = KernelKind::gemm;
  GemmShape shape;         ///< Of a GEMM.
  std::int64_t bytes = 0;  ///< Of a copy: read plus written.
  AttentionShape attention;

  auto operator<=>(const KernelTask&) const = default;
};

/// The `op` column.
std::string_view op_of(const KernelTask& task);
std::string to_text(const KernelTask& task);

/// How many buffers of `bytes` it takes before the first has surely left the cache.
std::int64_t copies_past_cache(std::int64_t bytes, const DeviceInfo& device);

/// Checks `checked` results against the reference first; a wrong kernel is not timed.
Outcome run_kernel(Device& device, const KernelTask& task, const Effort& effort, int checked);

/// A buffer of results on the device, and what they should be.
struct Expectation {
  const std::byte* buffer = nullptr;
  Number number = Number::fp32;  ///< Of at least 8 bits.
  std::int64_t count = 0;
  std::function<ExactSum(std::int64_t index)> exact;
  double tolerance = 0;  ///< Of the error, in units of the sums' typical size.
};

/// Why the results are wrong; empty where they are right. Reads `checked` of them (the first, the
/// last and random ones), and one more from each of `shares` equal parts.
std::string fault_in(Device& device, const Expectation& expected, int checked, int shares = 0);

}  // namespace rackcast::bench
