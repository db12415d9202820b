#include "sim/plan/engines/settings.hpp"

#include <array>
#include <utility>

#include "base/document.hpp"
#include "base/settings.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/engines/rules.hpp"

namespace rackcast {

namespace {

constexpr std::array<std::string_view, 6> exchange_names{
    "auto", "all_gather", "high_throughput", "low_latency", "nvlink", "deepep"};

/// The settings that a preset's `by_gpu` rules and an engine's own rules may give defaults for.
const Settings<EngineSettings>& plain_engine_settings() {
  using namespace setting;
  using S = EngineSettings;
  constexpr int most_tokens = 1 << 24;
  constexpr int most_steps = 100'000;
  static const Settings<S> table{
      {"scheduler", &S::scheduler, one_of(engine_names()), "The scheduling policy"},
      {"any_layout", &S::any_layout, flag(), "A what-if: also layouts that it cannot start"},
      {"max_context", &S::max_context, whole(0, 1 << 30),
       "The longest request that it takes; 0 for the workload's"},
      {"max_batch_tokens", &S::max_batch_tokens, whole(1, most_tokens), "Token budget of a step"},
      {"max_batch_size", &S::max_batch_size, whole(1, 1 << 20), "Sequences that run at once"},
      {"chunked_prefill", &S::chunked_prefill, flag(), "Prompts may be split over steps"},
      {"long_prefill_tokens", &S::long_prefill_tokens, whole(0, most_tokens),
       "Cap on one request's chunk; 0 for none"},
      {"dynamic_chunking", &S::dynamic_chunking, number(0, 1),
       "0 for fixed chunks, 1 for chunks of equal time"},
      {"overlap_scheduling", &S::overlap_scheduling, flag(),
       "The host schedules while the GPU works"},
      {"stream_interval", &S::stream_interval, whole(1, 4096), "Tokens in a streamed chunk"},
      {"poll_steps", &S::poll_steps, whole(1, most_steps), "Steps between looks for new requests"},
      {"batch_wait_steps", &S::batch_wait_steps, whole(0, most_steps),
       "Steps that prefills may be held back"},
      {"batch_wait_fill", &S::batch_wait_fill, number(0, 1),
       "Share of the budget that ends that wait"},
      {"gpu_time_factor", &S::gpu_time_factor, number(0, 100),
       "Scales every kernel and collective, for what-ifs"},
      {"dp_balancing", &S::dp_balancing, flag(), "Data-parallel ranks prefill together"},
      {"dp_balancing_timeout_steps", &S::dp_balancing_timeout_steps, whole(0, most_steps),
       "Steps to wait for every rank to have a prompt"},
      {"dp_balancing_wait_steps", &S::dp_balancing_wait_steps, whole(0, most_steps),
       "Steps to wait for equal batches"},
      {"dp_balancing_fill", &S::dp_balancing_fill, number(0, 1),
       "Above 0, that wait starts again with each prompt, until this share of the budgets waits"},
      {"length_grouping", &S::length_grouping, flag(), "Static batches hold similar lengths"},
      {"priority_scheduling", &S::priority_scheduling, flag(), "Classes' priorities are heeded"},
      {"priority_preemption_gap", &S::priority_preemption_gap, whole(0, 2'000'000),
       "A request preempts those whose priority is lower by more than this"},
      {"start_time", &S::start_time, quantity<Duration>("s", 0, 86400),
       "For a replica to load its weights and start, after a failure or in a new shift"},
      {"admission", &S::admission, choice<Admission>({"chunk", "prompt", "estimate", "completion"}),
       "What must fit in the KV cache for a request to start"},
      {"declared_output_tokens", &S::declared_output_tokens, whole(0, most_tokens),
       "The limit that clients send: by default the longest reply; 0 for each reply's own length"},
      {"reserve_ratio", &S::reserve_ratio, number(0, 1),
       "Share of the remaining output that `estimate` reserves"},
      {"reserve_ratio_floor", &S::reserve_ratio_floor, number(0, 1), "What that share decays to"},
      {"reserve_decay_steps", &S::reserve_decay_steps, whole(1, most_steps),
       "Steps over which it decays"},
      {"reserve_cap_tokens", &S::reserve_cap_tokens, whole(0, most_tokens),
       "Most output tokens counted for a request"},
      {"reserve_dp_factor", &S::reserve_dp_factor, number(0, 1),
       "Factor on the share with data-parallel attention"},
      {"memory_fraction", &S::memory_fraction, number(0.01, 1),
       "Share of GPU memory that the engine takes"},
      {"memory_rule", &S::memory_rule, choice<MemoryRule>({"total", "static", "free"}),
       "What that is a share of"},
      {"runtime_memory", &S::runtime_memory, quantity<Bytes>("GiB"),
       "Memory outside weights, activations and KV; by default as the engine would take it"},
      {"kv_capacity_tokens", &S::kv_capacity_tokens, whole(0, 2'000'000'000),
       "Of one scheduler; 0 for whatever memory allows"},
      {"block_tokens", &S::block_tokens, whole(1, 4096), "Tokens in a KV block"},
      {"frees_windows", &S::frees_windows, flag(), "Sliding-window layers keep only their window"},
      {"prefix_caching", &S::prefix_caching, flag(), "Shared prefixes are reused"},
      {"kv_offload", &S::kv_offload, quantity<Bytes>("GiB"),
       "Host memory for each GPU's KV; short for the first of `kv_tiers`"},
      {"layerwise_kv_transfer", &S::layerwise_kv_transfer, flag(),
       "KV is handed over while the prefill runs"},
      {"cuda_graph_tokens", &S::cuda_graph_tokens, whole(0, most_tokens),
       "Larger steps launch kernels one by one"},
      {"cuda_graph_padding", &S::cuda_graph_padding, flag(),
       "Batches are padded to a captured size"},
      {"prefill_graphs", &S::prefill_graphs, flag(), "Steps with prompts use CUDA graphs too"},
      {"tensor_reduce", &S::tensor_reduce,
       choice<TensorReduce>({"all_reduce", "fused_all_reduce", "scatter_gather"}),
       "The collective of tensor parallelism"},
      {"expert_exchange", &S::expert_exchange, choice<ExpertExchange>(exchange_names),
       "How tokens reach their experts"},
      {"two_batch_overlap", &S::two_batch_overlap, flag(),
       "One half-batch computes while the other communicates"},
      {"exchange_sms", &S::exchange_sms, whole(0, 1024), "SMs that an overlapped exchange takes"},
      {"ring_passes", &S::ring_passes, choice<RingPasses>({"auto", "kv", "queries"}),
       "What ring attention sends round"},
      {"quantised_all_reduce", &S::quantised_all_reduce, flag(),
       "Large all-reduces inside a node send 4 bits a value, which changes the model's output"},
      {"sorts_logits", &S::sorts_logits, flag(), "Top-p sampling sorts the whole vocabulary"},
      {"storage", storage_settings().inside(&S::storage),
       "How kernels lay out weights and caches"}};
  return table;
}

const Settings<EngineSettings>& engine_settings() {
  using namespace setting;
  using S = EngineSettings;
  static const Settings<S> table =
      Settings<S>{{"name", &S::name, text(), "Shown in results"},
                  {"kernels", &S::kernels, one_of(measured_engine_names()),
                   "Whose kernel measurements and fitted timing apply"},
                  {"release",
                   release_type().schema,
                   "The nearest one known applies; the newest by default",
                   {},
                   [](const S& engine) {
                     return engine.release == Release() ? Value()
                                                        : release_type().write(engine.release);
                   }}} +
      plain_engine_settings() +
      Settings<S>{{"speculation", &S::speculation, speculation_type(), "Speculative decoding",
                   omit_default},
                  {"kv_tiers", &S::kv_tiers, kv_tiers_type(),
                   "Where KV is kept below the GPU, fastest first", omit_default},
                  {"kv_tier_rules", kv_tier_rule_settings().inside(&S::kv_tier_rules),
                   "When the engine writes to them, and loads from them"},
                  {"memory", &S::stated_memory, unread(memory_model_schema()),
                   "Overrides the constants by which the engine counts memory", omit_default},
                  {"timing", timing_settings().inside(&S::timing), "Overrides the fitted timing"},
                  {"prior_timing", timing_settings().schema(), "Where a fit from priors starts"},
                  {"by_gpu", schema::list_of(conditional_settings().schema()),
                   "Defaults by GPU, release and use; later rules win"}};
  return table;
}

Value resolve_engine(const Value& spec) { return resolve_preset(spec, engine_presets(), "engine"); }

bool is_whole_engine(const Value& map) {
  return map.find("scheduler") != nullptr && map.find("kernels") != nullptr;
}

/// `server` has the release as it was stated, since timing is known for more releases than rules.
void apply_fit(const Value* fit, const EngineCase& server, EngineSettings& engine) {
  if (fit == nullptr) return;
  if (const Value* timing = fit->find("timing"))
    engine.timing = timing_settings().read(*timing, engine.timing);
  if (const Value* bands =
          fit->find(server.use.has_two_pools ? "disaggregated_error" : "single_pool_error"))
    engine.own_bands = read_bands(*bands);
  const Value* variants = fit->find("variants");
  if (variants == nullptr) return;
  for (const Value& variant : variants->items()) {
    if (condition_settings().read_among(variant).holds_for(server))
      engine.timing = scaled(engine.timing, variant.at("factors"));
  }
  // A scenario's description must read back to the same result.
  engine.timing = as_described(engine.timing);
}

}  // namespace

const Value& shipped_engine_fits() {
  static const Value profile = parse_built_in_json(*find_embedded(engine_profiles(), "serving"));
  return profile.at("engines");
}

std::vector<KvTier> EngineSettings::stated_tiers() const {
  std::vector<KvTier> tiers = kv_tiers;
  if (!kv_offload) return tiers;
  if (tiers.empty() || !tiers.front().is_host_memory()) tiers.insert(tiers.begin(), KvTier());
  tiers.front().size = *kv_offload;
  return tiers;
}

std::string_view name_of(ExpertExchange exchange) {
  return exchange_names.at(static_cast<std::size_t>(exchange));
}

EngineSpec::EngineSpec(const Value& shared, const Value& own)
    : map(shared.is_null() ? Value::map() : resolve_engine(shared)) {
  const auto lay_under = [&](Value base) {
    base.merge(map);
    map = std::move(base);
  };
  if (!is_whole_engine(map)) lay_under(resolve_engine(engines().front().name));
  if (own.is_null()) return;
  const Value base = std::exchange(map, resolve_engine(own));
  const bool only_keys = own.is_map() && own.find("preset") == nullptr && !shared.is_null();
  if (only_keys || !is_whole_engine(map)) lay_under(base);
}

EngineSettings EngineSpec::load(const Accelerator& gpu, const Value& fitted, EngineUse use) const {
  map.allow_keys(engine_settings().keys());
  EngineSettings engine;
  engine.name = engine.kernels = setting::one_of(measured_engine_names()).read(map.at("kernels"));
  if (const std::vector<Release> known =
          known_releases(setting::one_of(engine_names()).read(map.at("scheduler")));
      !known.empty()) {
    const Value* wanted = map.find("release");
    engine.stated_release = wanted != nullptr ? release_type().read(*wanted) : known.back();
    engine.release = nearest_release(engine.stated_release, known);
  }
  engine.has_stated_fraction = states("memory_fraction");
  engine.has_stated_batch_size = states("max_batch_size");
  if (const Value* caching = map.find("prefix_caching"))
    use.caches_states = use.caches_states && setting::flag().read(*caching);
  const std::string policy = scheduler();
  const EngineCase server{policy, engine.release, gpu, use};
  engine.memory_model = memory_model(server, map.or_null("memory"));
  if (const Value* rules = map.find("by_gpu")) {
    for (const Value& given : rules->items()) {
      const ConditionalKeys rule = conditional_settings().read(given);
      rule.defaults.allow_keys(engine_settings().keys());
      if (rule.holds_for(server))
        engine = plain_engine_settings().read_among(rule.defaults, engine);
    }
  }
  engine.timing = prior_timing(map);
  const EngineCase timed{policy, engine.stated_release, gpu, use};
  apply_fit(shipped_engine_fits().find(engine.kernels), timed, engine);
  apply_fit(fitted.find(engine.kernels), timed, engine);
  engine = engine_settings().read_among(map, engine);
  if (engine.max_batch_tokens == 0 || engine.max_batch_size == 0 || engine.memory_fraction == 0) {
    map.fail(
        "needs max_batch_tokens, max_batch_size and memory_fraction, or a `preset` that has them");
  }
  return engine;
}

bool EngineSpec::states(std::string_view key) const {
  const Value* value = map.find(key);
  return value != nullptr && !is_from_preset(*value, "engine");
}

void EngineSpec::restate(EngineSettings& engine) const {
  Value stated = Value::map();
  for (const auto& [key, value] : map.entries()) {
    if (!is_from_preset(value, "engine")) stated.set(key, value);
  }
  engine = plain_engine_settings().read_among(stated, engine);
}

EngineSettings load_engine(const Value& spec, const Accelerator& gpu) {
  return EngineSpec(spec).load(gpu);
}

Value describe(const EngineSettings& engine) { return engine_settings().describe(engine); }

Value engine_schema() { return schema::preset(engine_presets(), engine_settings().schema()); }

std::vector<std::string_view> plain_engine_keys() {
  const auto all = plain_engine_settings().keys();
  std::vector<std::string_view> keys(all.begin(), all.end());
  std::erase(keys, "storage");
  return keys;
}

EngineTiming prior_timing(const Value& engine) {
  const Value map = resolve_engine(engine);
  const Value* own = map.find("prior_timing");
  return own != nullptr ? timing_settings().read(*own) : EngineTiming();
}

}  // namespace rackcast
