// What a serving engine adds to its kernels: the few parameters that serving results are fitted to.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/value.hpp"

namespace rackcast {

/// Times are in seconds here, so that the fit can treat all fields alike; files give their units.
/// The table in timing.cpp says what each one means. These values are where a fit from priors
/// starts.
struct EngineTiming {
  double step_time = 300e-6;
  double sequence_time = 3e-6;
  double call_overlap = 6e-6;
  double small_kernel_time = 2e-6;
  double launch_time = 30e-6;
  double launch_exposure = 0.3;
  double request_latency = 10e-3;
  double request_time = 800e-6;
  double prompt_token_time = 2e-6;
  double handover_latency = 50e-3;
  double stream_time = 300e-6;
  double unfused_traffic = 0.6;
  double expert_skew = 1;
  double own_gemm_kernels = 0.5;
  double own_expert_kernels = 0.5;
  double gemm_overhead_factor = 0.7;
  double attention_overhead_factor = 0.7;
  double large_gemm_factor = 1;
  double small_expert_factor = 1;
  double large_expert_factor = 1;
  double collective_factor = 1;
  double collective_latency_factor = 1;
  double network_factor = 1.25;
  double rank_wait = 1.2e-6;
  double expert_overhead_factor = 0.8;
  double small_gemm_factor = 1;
  double decode_attention_factor = 1;
  double head_kernel_factor = 1;
  double prompt_launch_factor = 1;
  double planning_launches = 15;
  double real_text_skew = 0.4;
  double verify_time = 700e-6;
  double draft_time = 200e-6;
  double cold_start = 50e-3;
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
  double spread;  ///< How far from the shipped value a fit of one deployment expects it to lie.
  double low;
  double high;
  std::string_view help;
  TimingOwner owner = TimingOwner::gpu;
  int slows = 1;  ///< -1 where a larger value is faster, and 0 where it may be either.
};

template <typename T>
class Settings;

std::span<const TimingField> timing_fields();
/// Those of the shipped fit: all but the step factors.
std::span<const TimingField> engine_timing_fields();
const Settings<EngineTiming>& timing_settings();
/// `factors` is a map of some of the fields.
EngineTiming scaled(EngineTiming timing, const Value& factors);
/// Rounded to the digits that a fit can tell.
EngineTiming as_described(EngineTiming timing);
/// So rounded, and without step factors that are all 1.
Value describe(const EngineTiming& timing);

}  // namespace rackcast
