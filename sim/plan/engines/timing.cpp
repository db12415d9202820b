#include "sim/plan/engines/timing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr TimingField step_factor_field(std::string_view name, double EngineTiming::*member,
                                        std::string_view help) {
  return {name, member, false, 0.1, 0.3, 30, help, TimingOwner::deployment};
}

/// The overhead factors scale only what a call takes beyond streaming its weights or its KV, so
/// that one which fills the memory's bandwidth keeps its time.
constexpr auto all_timing_fields = std::to_array<TimingField>({
    {"step_time", &EngineTiming::step_time, true, 200e-6, 0, 50e-3,
     "Host time in each step that the GPU waits for", TimingOwner::host},
    {"sequence_time", &EngineTiming::sequence_time, true, 5e-6, 0, 500e-6,
     "Host time for each sequence in a step: sampling, bookkeeping", TimingOwner::host},
    {"call_overlap", &EngineTiming::call_overlap, true, 3e-6, 0, 20e-6,
     "What an attention or expert call saves by following another kernel", TimingOwner::gpu, -1},
    {"small_kernel_time", &EngineTiming::small_kernel_time, true, 1e-6, 0, 20e-6,
     "Each norm, rotation or activation that fusion leaves"},
    {"launch_time", &EngineTiming::launch_time, true, 8e-6, 0, 500e-6,
     "Host time to launch one kernel outside a CUDA graph", TimingOwner::host},
    {"launch_exposure", &EngineTiming::launch_exposure, false, 0.3, 0, 1,
     "Of launching an eager step with prompts or its kernels, whichever is shorter, the share that "
     "the other does not hide",
     TimingOwner::host},
    {"request_latency", &EngineTiming::request_latency, true, 5e-3, 0, 1,
     "HTTP, queues between processes and detokenising", TimingOwner::host},
    {"request_time", &EngineTiming::request_time, true, 1e-3, 0, 50e-3,
     "The front end's serial work for each request", TimingOwner::host},
    {"prompt_token_time", &EngineTiming::prompt_token_time, true, 1e-6, 0, 50e-6,
     "The front end's serial work for each prompt token", TimingOwner::host},
    {"handover_latency", &EngineTiming::handover_latency, true, 100e-3, 0, 5,
     "Agreeing on a KV transfer between two pools", TimingOwner::host},
    {"stream_time", &EngineTiming::stream_time, true, 300e-6, 0, 10e-3,
     "What each of a decode replica's open streams adds to a hand-over", TimingOwner::host},
    {"unfused_traffic", &EngineTiming::unfused_traffic, false, 0.3, 0.1, 4,
     "Share of element-wise memory traffic that fusion leaves"},
    {"expert_skew", &EngineTiming::expert_skew, false, 0.4, 0, 4,
     "On random text: 0 is uniform routing, 1 as uneven as the kernel tables' power law",
     TimingOwner::gpu, 0},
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
    {"small_expert_factor", &EngineTiming::small_expert_factor, false, 0.1, 0.6, 3,
     "The same for experts that wait for memory"},
    {"large_expert_factor", &EngineTiming::large_expert_factor, false, 0.1, 0.6, 3,
     "The same for experts that wait for arithmetic"},
    {"collective_factor", &EngineTiming::collective_factor, false, 0.12, 0.5, 2,
     "The same for a collective's time on the wire"},
    {"collective_latency_factor", &EngineTiming::collective_latency_factor, false, 0.2, 0.5, 4,
     "The same for the rest of a collective's time"},
    {"network_factor", &EngineTiming::network_factor, false, 0.2, 1, 4,
     "A further factor on tensor collectives that cross NICs, whose proxy thread shares a busy "
     "host"},
    {"rank_wait", &EngineTiming::rank_wait, true, 1e-6, 0, 50e-6,
     "What a collective waits for its last rank, for each doubling of a stage's GPUs"},
    {"expert_overhead_factor", &EngineTiming::expert_overhead_factor, false, 0.2, 0.2, 4,
     "Scales what a small step's experts take beyond streaming their weights"},
    {"small_gemm_factor", &EngineTiming::small_gemm_factor, false, 0.08, 0.6, 2,
     "A server's time over the microbenchmarks', for GEMMs that wait for memory"},
    {"decode_attention_factor", &EngineTiming::decode_attention_factor, false, 0.15, 0.5, 3,
     "The same for decode attention"},
    {"head_kernel_factor", &EngineTiming::head_kernel_factor, false, 0.3, 0.2, 8,
     "Scales the small kernels on each head's queries and keys, which some engines fuse"},
    {"prompt_launch_factor", &EngineTiming::prompt_launch_factor, false, 0.3, 0.2, 8,
     "Scales the launches that latent and recurrent attention add for prompts", TimingOwner::host},
    {"planning_launches", &EngineTiming::planning_launches, false, 15, 0, 100,
     "Host time to plan a step, counted in launches; it shows without overlap_scheduling",
     TimingOwner::host},
    {"real_text_skew", &EngineTiming::real_text_skew, false, 0.3, 0, 4,
     "expert_skew where the workload's text is real", TimingOwner::gpu, 0},
    {"verify_time", &EngineTiming::verify_time, true, 500e-6, 0, 20e-3,
     "What accepting and rejecting drafts adds to a step"},
    {"draft_time", &EngineTiming::draft_time, true, 200e-6, 0, 10e-3,
     "What each draft token adds beyond the draft's own kernels"},
    {"cold_start", &EngineTiming::cold_start, true, 100e-3, 0, 60,
     "The stall of a server that has had no request, for each doubling of its first batch",
     TimingOwner::host},
    step_factor_field("batch_1_factor", &EngineTiming::batch_1_factor,
                      "Scales the GPU time of a step with 1 decode"),
    step_factor_field("batch_4_factor", &EngineTiming::batch_4_factor,
                      "Scales the GPU time of a step with 4 decodes"),
    step_factor_field("batch_16_factor", &EngineTiming::batch_16_factor,
                      "Scales the GPU time of a step with 16 decodes"),
    step_factor_field("batch_64_factor", &EngineTiming::batch_64_factor,
                      "Scales the GPU time of a step with 64 decodes"),
    step_factor_field("batch_256_factor", &EngineTiming::batch_256_factor,
                      "Scales the GPU time of a step with 256 decodes"),
    step_factor_field("batch_1024_factor", &EngineTiming::batch_1024_factor,
                      "Scales the GPU time of a step with 1,024 decodes"),
    step_factor_field("prompt_factor", &EngineTiming::prompt_factor,
                      "Scales the GPU time of a step of prompts"),
});

constexpr std::size_t step_factor_count = 7;
constexpr int stored_digits = 4;

}  // namespace

std::span<const TimingField> timing_fields() { return all_timing_fields; }

std::span<const TimingField> engine_timing_fields() {
  return timing_fields().first(all_timing_fields.size() - step_factor_count);
}

bool EngineTiming::has_step_factors() const {
  return std::ranges::any_of(timing_fields().last(step_factor_count),
                             [&](const TimingField& field) { return this->*field.member != 1; });
}

double EngineTiming::step_factor(int decodes, int prompt_tokens) const {
  // About where a product's arithmetic takes as long as reading its weights.
  constexpr double ridge_tokens = 256;
  const std::array knots{batch_1_factor,  batch_4_factor,   batch_16_factor,
                         batch_64_factor, batch_256_factor, batch_1024_factor};
  const double place = std::min(std::log2(std::max(1, decodes)) / 2, knots.size() - 1.000001);
  const auto below = static_cast<std::size_t>(place);
  const double of_decodes =
      std::lerp(knots[below], knots[below + 1], place - static_cast<double>(below));
  return std::lerp(of_decodes, prompt_factor, prompt_tokens / (prompt_tokens + ridge_tokens));
}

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

EngineTiming as_described(EngineTiming timing) {
  for (const TimingField& field : all_timing_fields) {
    double& value = timing.*field.member;
    value = field.is_time ? microseconds(to_digits(in_us(seconds(value)), stored_digits)).value
                          : to_digits(value, stored_digits);
  }
  return timing;
}

Value describe(const EngineTiming& timing) {
  const EngineTiming rounded = as_described(timing);
  Value map = timing_settings().describe(rounded);
  if (!rounded.has_step_factors()) {
    for (const TimingField& field : timing_fields().last(step_factor_count)) map.erase(field.name);
  }
  return map;
}

EngineTiming scaled(EngineTiming timing, const Value& factors) {
  for (const auto& [name, factor] : factors.entries()) {
    const auto* field = std::ranges::find(all_timing_fields, name, &TimingField::name);
    if (field == all_timing_fields.end()) factor.fail("is no parameter of an engine's timing");
    timing.*field->member =
        std::clamp(timing.*field->member * factor.as_number(0, 1e3), field->low, field->high);
  }
  return timing;
}

}  // namespace rackcast
