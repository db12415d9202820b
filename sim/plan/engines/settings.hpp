// A serving engine's settings: its preset's defaults for a GPU, under the scenario's overrides.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/presets.hpp"
#include "sim/plan/cache/kv_tiers.hpp"
#include "sim/plan/engines/bands.hpp"
#include "sim/plan/engines/memory_model.hpp"
#include "sim/plan/engines/release.hpp"
#include "sim/plan/engines/speculation.hpp"
#include "sim/plan/engines/timing.hpp"
#include "topologies/accelerator.hpp"

namespace rackcast {

/// What must fit in the KV cache for a request to start.
enum class Admission : std::uint8_t { chunk, prompt, estimate, completion };

/// What `memory_fraction` is a share of, and what comes out of that share.
enum class MemoryRule : std::uint8_t {
  total,        ///< All memory; it holds weights, activations, the runtime and KV.
  static_part,  ///< All memory; it holds weights and KV, and the rest holds everything else.
  free,         ///< What is left after everything else; it holds KV.
};

enum class TensorReduce : std::uint8_t { all_reduce, fused_all_reduce, scatter_gather };
enum class ExpertExchange : std::uint8_t {
  cheapest,
  all_gather,
  high_throughput,
  low_latency,
  nvlink,
  deepep,  ///< Whichever of its two modes is faster for the step.
};
std::string_view name_of(ExpertExchange exchange);
enum class RingPasses : std::uint8_t { cheapest, kv, queries };

/// The table in settings.cpp says what each setting means.
struct EngineSettings {
  std::string name;
  std::string kernels;
  std::string scheduler;
  Release release;         ///< One whose defaults and rules rackcast knows.
  Release stated_release;  ///< As the scenario gives it, or else the newest.
  bool any_layout = false;

  int max_context = 0;
  int max_batch_tokens = 0;
  int max_batch_size = 0;
  bool chunked_prefill = true;
  int long_prefill_tokens = 0;
  double dynamic_chunking = 0;
  bool overlap_scheduling = true;
  int stream_interval = 1;
  int poll_steps = 1;
  int batch_wait_steps = 0;
  double batch_wait_fill = 0;
  bool dp_balancing = false;
  int dp_balancing_timeout_steps = 0;
  double dp_balancing_fill = 0;
  int dp_balancing_wait_steps = 0;
  bool length_grouping = false;
  bool priority_scheduling = false;
  /// A waiting request takes the place of running ones whose priority is lower by more than this.
  std::optional<int> priority_preemption_gap;
  std::optional<Duration> start_time;  ///< Unset: see `PoolShape::start_time`.

  Admission admission = Admission::prompt;
  std::optional<int> declared_output_tokens;
  /// The `estimate` rule reserves a share of each running request's remaining output, up to a cap.
  double reserve_ratio = 0;
  double reserve_ratio_floor = 0;
  int reserve_decay_steps = 1;
  int reserve_cap_tokens = 0;
  double reserve_dp_factor = 1;

  double memory_fraction = 0;
  MemoryRule memory_rule = MemoryRule::total;
  std::optional<Bytes> runtime_memory;
  MemoryModel memory_model;
  Value stated_memory;  ///< The part of that which the scenario gives.
  /// Where the scenario leaves these two open, they follow from memory.
  bool has_stated_fraction = false;
  bool has_stated_batch_size = false;
  int kv_capacity_tokens = 0;
  int block_tokens = 1;
  bool frees_windows = true;
  bool prefix_caching = true;
  std::optional<Bytes> kv_offload;
  std::vector<KvTier> kv_tiers;
  KvTierRules kv_tier_rules;
  bool layerwise_kv_transfer = false;

  int cuda_graph_tokens = 0;
  bool cuda_graph_padding = true;
  bool prefill_graphs = false;
  TensorReduce tensor_reduce = TensorReduce::all_reduce;
  ExpertExchange expert_exchange = ExpertExchange::cheapest;
  bool two_batch_overlap = false;
  int exchange_sms = 0;
  RingPasses ring_passes = RingPasses::cheapest;
  bool quantised_all_reduce = false;
  bool sorts_logits = false;
  Speculation speculation;
  Storage storage;

  double gpu_time_factor = 1;
  EngineTiming timing;
  std::optional<ErrorBands> own_bands;  ///< From a profile that has enough runs of this model.

  /// `kv_tiers`, with `kv_offload` as the size of host memory at their head.
  std::vector<KvTier> stated_tiers() const;
};

EmbeddedFolder engine_presets();
EmbeddedFolder engine_profiles();
/// The `engines` section of the shipped profile.
const Value& shipped_engine_fits();

/// A scenario's `engine`, or a pool's under it: a preset's name, a file, a map, or null.
struct EngineSpec {
  Value map;  ///< With its presets resolved.

  /// `own` replaces `shared` where it names an engine, and else overrides its keys.
  explicit EngineSpec(const Value& shared, const Value& own = {});
  std::string scheduler() const { return map.at("scheduler").as_text(); }
  /// `fitted` is the `engines` section of a user's profile, or null.
  EngineSettings load(const Accelerator& gpu, const Value& fitted = {}, EngineUse use = {}) const;
  /// Whether the user gave this key, and not a built-in preset.
  bool states(std::string_view key) const;
  /// Sets again each plain setting that the user gave.
  void restate(EngineSettings& engine) const;
};

EngineSettings load_engine(const Value& spec, const Accelerator& gpu);
Value engine_schema();
/// A map that `load_engine` reads back to the same settings.
Value describe(const EngineSettings& engine);

/// The keys of an engine that take one value each.
std::vector<std::string_view> plain_engine_keys();

/// The physical values that a fit starts from and is drawn towards.
EngineTiming prior_timing(const Value& engine);

}  // namespace rackcast
