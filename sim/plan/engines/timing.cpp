#include "sim/plan/engines/timing.hpp"

#include <array>
#include <vector>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::array<TimingField, 21> all_timing_fields{{
    {"step_time", &EngineTiming::step_time, true, 200e-6, 0, 50e-3},
    {"sequence_time", &EngineTiming::sequence_time, true, 5e-6, 0, 500e-6},
    {"call_overlap", &EngineTiming::call_overlap, true, 3e-6, 0, 20e-6},
    {"small_kernel_time", &EngineTiming::small_kernel_time, true, 1e-6, 0, 20e-6},
    {"launch_time", &EngineTiming::launch_time, true, 8e-6, 0, 500e-6},
    {"launch_exposure", &EngineTiming::launch_exposure, false, 0.3, 0, 1},
    {"request_latency", &EngineTiming::request_latency, true, 5e-3, 0, 1},
    {"request_time", &EngineTiming::request_time, true, 1e-3, 0, 50e-3},
    {"prompt_token_time", &EngineTiming::prompt_token_time, true, 1e-6, 0, 50e-6},
    {"handover_latency", &EngineTiming::handover_latency, true, 100e-3, 0, 5},
    {"stream_time", &EngineTiming::stream_time, true, 300e-6, 0, 10e-3},
    {"unfused_traffic", &EngineTiming::unfused_traffic, false, 0.3, 0.1, 4},
    {"expert_skew", &EngineTiming::expert_skew, false, 0.4, 0, 1.5},
    {"own_gemm_kernels", &EngineTiming::own_gemm_kernels, false, 0.4, 0, 1},
    {"own_expert_kernels", &EngineTiming::own_expert_kernels, false, 0.4, 0, 1},
    {"gemm_overhead_factor", &EngineTiming::gemm_overhead_factor, false, 0.3, 0.2, 4},
    {"attention_overhead_factor", &EngineTiming::attention_overhead_factor, false, 0.3, 0.2, 4},
    {"large_gemm_factor", &EngineTiming::large_gemm_factor, false, 0.08, 0.6, 2},
    {"small_expert_factor", &EngineTiming::small_expert_factor, false, 0.1, 0.6, 2},
    {"large_expert_factor", &EngineTiming::large_expert_factor, false, 0.1, 0.6, 2},
    {"collective_factor", &EngineTiming::collective_factor, false, 0.12, 0.6, 2},
}};

constexpr int stored_digits = 4;

double stored(double number) { return *parse_number(number_text(number, stored_digits)); }

Band read_band(const Value& pair) {
  if (pair.items().size() != 2) pair.fail("a band is [low, high], as factors on the prediction");
  return {pair.items()[0].as_number(1e-3, 1), pair.items()[1].as_number(1, 1e3)};
}

}  // namespace

std::span<const TimingField> timing_fields() { return all_timing_fields; }

void read_timing(const Value& map, EngineTiming& timing) {
  std::vector<std::string_view> names;
  names.reserve(all_timing_fields.size());
  for (const TimingField& field : all_timing_fields) names.push_back(field.name);
  map.allow_keys(names);
  for (const TimingField& field : all_timing_fields) {
    const Value* given = map.find(field.name);
    if (given == nullptr) continue;
    if (field.is_time && given->as_duration() > seconds(60)) given->fail("must be at most 60 s");
    timing.*field.member = field.is_time ? given->as_duration().value : given->as_number(0, 100);
  }
}

Value describe(const EngineTiming& timing) {
  Value map;
  for (const TimingField& field : all_timing_fields) {
    const double number = timing.*field.member;
    map.set(field.name, field.is_time ? Value(number_text(stored(number * 1e6)) + " us")
                                      : Value(stored(number)));
  }
  return map;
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
