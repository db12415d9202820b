#include "sim/plan/engines/timing.hpp"

#include <array>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

/// The overhead factors scale only what a call takes beyond streaming its weights or its KV, so
/// that one which fills the memory's bandwidth keeps its time.
constexpr auto all_timing_fields = std::to_array<TimingField>({
    {"step_time", &EngineTiming::step_time, true, 200e-6, 0, 50e-3,
     "Host time in each step that the GPU waits for"},
    {"sequence_time", &EngineTiming::sequence_time, true, 5e-6, 0, 500e-6,
     "Host time for each sequence in a step: sampling, bookkeeping"},
    {"call_overlap", &EngineTiming::call_overlap, true, 3e-6, 0, 20e-6,
     "What an attention or expert call saves by following another kernel"},
    {"small_kernel_time", &EngineTiming::small_kernel_time, true, 1e-6, 0, 20e-6,
     "Each norm, rotation or activation that fusion leaves"},
    {"launch_time", &EngineTiming::launch_time, true, 8e-6, 0, 500e-6,
     "Host time to launch one kernel outside a CUDA graph"},
    {"launch_exposure", &EngineTiming::launch_exposure, false, 0.3, 0, 1,
     "Of an eager step's launching or its kernels, whichever is shorter, the share that the other "
     "does not hide"},
    {"request_latency", &EngineTiming::request_latency, true, 5e-3, 0, 1,
     "HTTP, queues between processes and detokenising"},
    {"request_time", &EngineTiming::request_time, true, 1e-3, 0, 50e-3,
     "The front end's serial work for each request"},
    {"prompt_token_time", &EngineTiming::prompt_token_time, true, 1e-6, 0, 50e-6,
     "The front end's serial work for each prompt token"},
    {"handover_latency", &EngineTiming::handover_latency, true, 100e-3, 0, 5,
     "Agreeing on a KV transfer between two pools"},
    {"stream_time", &EngineTiming::stream_time, true, 300e-6, 0, 10e-3,
     "What each open stream adds to a hand-over"},
    {"unfused_traffic", &EngineTiming::unfused_traffic, false, 0.3, 0.1, 4,
     "Share of element-wise memory traffic that fusion leaves"},
    {"expert_skew", &EngineTiming::expert_skew, false, 0.4, 0, 1.5,
     "0 is uniform routing, 1 the power law of the kernel tables"},
    {"own_gemm_kernels", &EngineTiming::own_gemm_kernels, false, 0.4, 0, 1,
     "0 is the fastest GEMM of any engine, 1 this engine's default"},
    {"own_expert_kernels", &EngineTiming::own_expert_kernels, false, 0.4, 0, 1,
     "0 is the fastest expert kernel of any engine, 1 this engine's default"},
    {"gemm_overhead_factor", &EngineTiming::gemm_overhead_factor, false, 0.3, 0.2, 4,
     "Scales what a small GEMM takes beyond streaming its weights"},
    {"attention_overhead_factor", &EngineTiming::attention_overhead_factor, false, 0.3, 0.2, 4,
     "Scales what decode attention takes beyond streaming its KV"},
    {"large_gemm_factor", &EngineTiming::large_gemm_factor, false, 0.08, 0.6, 2,
     "A server's time over the microbenchmarks', for GEMMs that wait for arithmetic"},
    {"small_expert_factor", &EngineTiming::small_expert_factor, false, 0.1, 0.6, 2,
     "The same for experts that wait for memory"},
    {"large_expert_factor", &EngineTiming::large_expert_factor, false, 0.1, 0.6, 2,
     "The same for experts that wait for arithmetic"},
    {"collective_factor", &EngineTiming::collective_factor, false, 0.12, 0.6, 2,
     "The same for collectives"},
});

constexpr int stored_digits = 4;

double stored(double number) { return *parse_number(number_text(number, stored_digits)); }

Band read_band(const Value& pair) {
  if (pair.items().size() != 2) pair.fail("a band is [low, high], as factors on the prediction");
  return {pair.items()[0].as_number(1e-3, 1), pair.items()[1].as_number(1, 1e3)};
}

}  // namespace

std::span<const TimingField> timing_fields() { return all_timing_fields; }

const Settings<EngineTiming>& timing_settings() {
  static const auto table = [] {
    const auto time = setting::quantity<Duration>("us", 0, 60);
    const setting::Type<double> in_seconds{
        [=](const Value& given) { return time.read(given).value; },
        [=](double number) { return time.write(seconds(number)); }, time.schema};
    Settings<EngineTiming> rows;
    for (const TimingField& field : all_timing_fields)
      rows.add({field.name, field.member, field.is_time ? in_seconds : setting::number(0, 100),
                field.help});
    return rows;
  }();
  return table;
}

Value describe(const EngineTiming& timing) {
  EngineTiming rounded;
  for (const TimingField& field : all_timing_fields)
    rounded.*field.member = stored(timing.*field.member);
  return timing_settings().describe(rounded);
}

ErrorBands read_bands(const Value& map) {
  map.allow_keys({"ttft", "tpot"});
  return {read_band(map.at("ttft")), read_band(map.at("tpot"))};
}

Value describe(const ErrorBands& bands) {
  const auto pair = [](Band band) { return Value::list({stored(band.low), stored(band.high)}); };
  return Value::map({{"ttft", pair(bands.ttft)}, {"tpot", pair(bands.tpot)}});
}

}  // namespace rackcast
