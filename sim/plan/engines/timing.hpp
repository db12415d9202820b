// What a serving engine adds to its kernels: the few parameters that serving results are fitted to.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

/// Times are in seconds here, so that the fit can treat all fields alike; files give their units.
/// The table in timing.cpp says what each one means.
struct EngineTiming {
  double step_time = 0;
  double sequence_time = 0;
  double call_overlap = 0;
  double small_kernel_time = 0;
  double launch_time = 0;
  double launch_exposure = 0;
  double request_latency = 0;
  double request_time = 0;
  double prompt_token_time = 0;
  double handover_latency = 0;
  double stream_time = 0;
  double unfused_traffic = 1;
  double expert_skew = 0;
  double own_gemm_kernels = 1;
  double own_expert_kernels = 1;
  double gemm_overhead_factor = 1;
  double attention_overhead_factor = 1;
  double large_gemm_factor = 1;
  double small_expert_factor = 1;
  double large_expert_factor = 1;
  double collective_factor = 1;
  double smooth_routing = 0;
  double batch_1_factor = 1;
  double batch_4_factor = 1;
  double batch_16_factor = 1;
  double batch_64_factor = 1;
  double batch_256_factor = 1;
  double batch_1024_factor = 1;
  double prompt_factor = 1;

  /// Those seven, interpolated for a step with so many decodes and prompt tokens.
  double step_factor(int decodes, int prompt_tokens) const;
  bool has_step_factors() const;
};

/// What a parameter belongs to, and so where its fitted value holds.
enum class TimingOwner : std::uint8_t {
  host,        ///< The engine's own work, on any GPU.
  gpu,         ///< The engine's kernels on one GPU.
  deployment,  ///< Left over for one deployment. The shipped fit leaves these at 1.
};

struct TimingField {
  std::string_view name;
  double EngineTiming::*member;
  bool is_time;
  double spread;  ///< How far from the preset's value the fit expects it to lie.
  double low;
  double high;
  std::string_view help;
  TimingOwner owner = TimingOwner::gpu;
  int slows = 1;  ///< -1 where a larger value is faster, and 0 where it may be either.
};

template <typename T>
class Settings;

std::span<const TimingField> timing_fields();
/// Those of the shipped fit: all but `smooth_routing` and the step factors.
std::span<const TimingField> engine_timing_fields();
const Settings<EngineTiming>& timing_settings();
/// Rounded to the digits that a fit can tell, and without step factors that are all 1.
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
