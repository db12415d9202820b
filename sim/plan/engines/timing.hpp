// What a serving engine adds to its kernels: the few parameters that serving results are fitted to.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

/// Times are in seconds here, so that the fit can treat all fields alike; files give their units.
struct EngineTiming {
  double step_time = 0;      ///< Host time in each step that the GPU waits for.
  double sequence_time = 0;  ///< The same for each sequence in the step: sampling, bookkeeping.
  double call_overlap = 0;  ///< What an attention or expert call saves by following another kernel.
  double small_kernel_time = 0;  ///< Each norm, rotation or activation that fusion leaves.
  double launch_time = 0;        ///< Host time to launch one kernel outside a CUDA graph.
  /// Of an eager step's launching or its kernels, whichever is shorter, the share that the other
  /// does not hide, because the host waits for a result before it launches more.
  double launch_exposure = 0;

  double request_latency = 0;    ///< HTTP, queues between processes and detokenising.
  double request_time = 0;       ///< The front end's serial work for each request...
  double prompt_token_time = 0;  ///< ...and for each prompt token.
  double handover_latency = 0;   ///< Agreeing on a KV transfer between two pools.
  double stream_time = 0;        ///< What each open stream adds to that, at their router.

  double unfused_traffic = 1;  ///< Share of element-wise memory traffic that fusion leaves.
  double expert_skew = 0;      ///< 0 is uniform routing, 1 the power law of the kernel tables.

  /// 0: a server runs the fastest kernel that any engine has. 1: its own engine's default.
  double own_gemm_kernels = 1;
  double own_expert_kernels = 1;

  /// A server's kernels against the microbenchmarks'. These two scale only what a call takes beyond
  /// streaming its weights or its KV, so that one which fills the memory's bandwidth keeps its
  /// time.
  double gemm_overhead_factor = 1;
  double attention_overhead_factor = 1;
  /// These scale whole calls. Small steps wait for memory, and large ones for arithmetic under the
  /// power limit.
  double large_gemm_factor = 1;
  double small_expert_factor = 1;
  double large_expert_factor = 1;
  double collective_factor = 1;
};

struct TimingField {
  std::string_view name;
  double EngineTiming::*member;
  bool is_time;
  double spread;  ///< How far from the preset's value the fit expects it to lie.
  double low;
  double high;
};

std::span<const TimingField> timing_fields();
void read_timing(const Value& map, EngineTiming& timing);
Value describe(const EngineTiming& timing);

/// Measured over predicted at the 10th and the 90th percentile of held-out runs.
struct Band {
  double low = 1;
  double high = 1;
};

struct ErrorBands {
  Band ttft;
  Band tpot;
};

ErrorBands read_bands(const Value& map);
Value describe(const ErrorBands& bands);

}  // namespace rackcast
