#include "sim/plan/engines/settings.hpp"

#include <array>

#include "base/document.hpp"
#include "base/text.hpp"

namespace rackcast {

EmbeddedFolder engine_profiles();

namespace {

using namespace std::string_view_literals;
constexpr std::array scheduler_names{"vllm"sv, "sglang"sv, "trtllm"sv, "static"sv};
constexpr std::array admission_names{"chunk"sv, "prompt"sv, "estimate"sv, "completion"sv};
constexpr std::array memory_rule_names{"total"sv, "static"sv, "free"sv};
constexpr std::array reduce_names{"all_reduce"sv, "fused_all_reduce"sv, "scatter_gather"sv};
constexpr std::array exchange_names{"auto"sv, "all_gather"sv, "high_throughput"sv, "low_latency"sv,
                                    "nvlink"sv};
constexpr std::array ring_names{"auto"sv, "kv"sv, "queries"sv};
constexpr int most_tokens = 1 << 24;
constexpr int most_steps = 100'000;

/// The one list of plain settings, walked to read them, to write them and to name them.
template <typename Settings, typename Visitor>
void visit_settings(Settings& s, Visitor& visit) {
  visit.choice("scheduler", s.scheduler, scheduler_names);
  visit.number("max_batch_tokens", s.max_batch_tokens, 1, most_tokens);
  visit.number("max_batch_size", s.max_batch_size, 1, 1 << 20);
  visit.flag("chunked_prefill", s.chunked_prefill);
  visit.number("long_prefill_tokens", s.long_prefill_tokens, 0, most_tokens);
  visit.number("dynamic_chunking", s.dynamic_chunking, 0, 1);
  visit.flag("overlap_scheduling", s.overlap_scheduling);
  visit.number("stream_interval", s.stream_interval, 1, 4096);
  visit.number("poll_steps", s.poll_steps, 1, most_steps);
  visit.number("batch_wait_steps", s.batch_wait_steps, 0, most_steps);
  visit.number("batch_wait_fill", s.batch_wait_fill, 0, 1);
  visit.number("gpu_time_factor", s.gpu_time_factor, 0, 100);
  visit.flag("dp_balancing", s.dp_balancing);
  visit.number("dp_balancing_timeout_steps", s.dp_balancing_timeout_steps, 0, most_steps);
  visit.number("dp_balancing_wait_steps", s.dp_balancing_wait_steps, 0, most_steps);
  visit.flag("length_grouping", s.length_grouping);
  visit.choice("admission", s.admission, admission_names);
  visit.number("declared_output_tokens", s.declared_output_tokens, 0, most_tokens);
  visit.number("reserve_ratio", s.reserve_ratio, 0, 1);
  visit.number("reserve_ratio_floor", s.reserve_ratio_floor, 0, 1);
  visit.number("reserve_decay_steps", s.reserve_decay_steps, 1, most_steps);
  visit.number("reserve_cap_tokens", s.reserve_cap_tokens, 0, most_tokens);
  visit.number("reserve_dp_factor", s.reserve_dp_factor, 0, 1);
  visit.number("memory_fraction", s.memory_fraction, 0.01, 1);
  visit.choice("memory_rule", s.memory_rule, memory_rule_names);
  visit.size("runtime_memory", s.runtime_memory);
  visit.number("kv_capacity_tokens", s.kv_capacity_tokens, 0, 2e9);
  visit.number("block_tokens", s.block_tokens, 1, 4096);
  visit.flag("frees_windows", s.frees_windows);
  visit.flag("prefix_caching", s.prefix_caching);
  visit.size("kv_offload", s.kv_offload);
  visit.flag("layerwise_kv_transfer", s.layerwise_kv_transfer);
  visit.number("cuda_graph_tokens", s.cuda_graph_tokens, 0, most_tokens);
  visit.flag("cuda_graph_padding", s.cuda_graph_padding);
  visit.flag("prefill_graphs", s.prefill_graphs);
  visit.choice("tensor_reduce", s.tensor_reduce, reduce_names);
  visit.choice("expert_exchange", s.expert_exchange, exchange_names);
  visit.flag("two_batch_overlap", s.two_batch_overlap);
  visit.number("exchange_sms", s.exchange_sms, 0, 1024);
  visit.choice("ring_passes", s.ring_passes, ring_names);
}

using Names = std::span<const std::string_view>;

struct SettingsReader {
  const Value& map;

  void flag(std::string_view key, bool& field) const {
    if (const Value* given = map.find(key)) field = given->as_bool();
  }
  void number(std::string_view key, int& field, double low, double high) const {
    if (const Value* given = map.find(key)) {
      field = given->as_int(static_cast<int>(low), static_cast<int>(high));
    }
  }
  void number(std::string_view key, double& field, double low, double high) const {
    if (const Value* given = map.find(key)) field = given->as_number(low, high);
  }
  void size(std::string_view key, Bytes& field) const {
    if (const Value* given = map.find(key)) field = given->as_bytes();
  }
  template <typename Enum>
  void choice(std::string_view key, Enum& field, Names names) const {
    if (const Value* given = map.find(key)) field = static_cast<Enum>(given->as_choice(names));
  }
};

struct SettingsWriter {
  Value map;
  std::vector<std::string_view> keys;

  void add(std::string_view key, Value value) {
    map.set(key, std::move(value));
    keys.push_back(key);
  }
  void flag(std::string_view key, bool field) { add(key, field); }
  void number(std::string_view key, double field, double /*low*/, double /*high*/) {
    add(key, field);
  }
  void size(std::string_view key, Bytes field) {
    add(key, number_text(field / gibibytes(1)) + " GiB");
  }
  template <typename Enum>
  void choice(std::string_view key, Enum field, Names names) {
    add(key, names[static_cast<std::size_t>(field)]);
  }
};

/// A preset's `by_gpu` rules give defaults that depend on the GPU; later rules win.
void apply_gpu_defaults(const Value& rules, const Accelerator& gpu, EngineSettings& engine) {
  for (const Value& rule : rules.items()) {
    rule.allow_keys({"memory_from", "architecture", "defaults"});
    const Value* memory = rule.find("memory_from");
    const Value* architecture = rule.find("architecture");
    if (memory != nullptr && gpu.memory < memory->as_bytes()) continue;
    if (architecture != nullptr && architecture->as_text() != gpu.architecture) continue;
    rule.at("defaults").allow_keys(engine_keys());
    const SettingsReader reader{rule.at("defaults")};
    visit_settings(engine, reader);
  }
}

Speculation read_speculation(const Value& map) {
  map.allow_keys({"draft_tokens", "acceptance", "draft_model"});
  Speculation speculation;
  speculation.draft_tokens = map.at("draft_tokens").as_int(0, 32);
  speculation.acceptance = map.at("acceptance").as_number(0, 1);
  if (const Value* model = map.find("draft_model")) speculation.draft_model = load_model(*model);
  return speculation;
}

void apply_fit(const Value* fit, EngineSettings& engine) {
  if (fit == nullptr) return;
  read_timing(fit->at("timing"), engine.timing);
  if (const Value* bands = fit->find("single_pool_error"))
    engine.single_pool_error = read_bands(*bands);
  if (const Value* bands = fit->find("disaggregated_error")) {
    engine.disaggregated_error = read_bands(*bands);
  }
}

const Value& shipped_engine_fits() {
  static const Value fits =
      parse_yaml(*find_embedded(engine_profiles(), "serving"), "shipped serving profile")
          .at("engines");
  return fits;
}

}  // namespace

std::vector<std::string_view> engine_keys() {
  static const std::vector<std::string_view> keys = [] {
    SettingsWriter writer{
        {}, {"preset", "name", "kernels", "by_gpu", "speculation", "timing", "prior_timing"}};
    const EngineSettings blank;
    visit_settings(blank, writer);
    return writer.keys;
  }();
  return keys;
}

EngineSettings load_engine(const Value& spec, const Accelerator& gpu, const Value& fitted) {
  Value map = resolve_preset(spec.is_null() ? Value("vllm") : spec, engine_presets(), "engine");
  if (map.find("scheduler") == nullptr || map.find("kernels") == nullptr) {
    // Settings that name no preset override the default engine.
    Value base = resolve_preset("vllm", engine_presets(), "engine");
    base.merge(map);
    map = std::move(base);
  }
  map.allow_keys(engine_keys());

  EngineSettings engine;
  engine.kernels = scheduler_names.at(map.at("kernels").as_choice(Names(scheduler_names).first(3)));
  engine.name = map.find("name") != nullptr ? map.at("name").as_text() : engine.kernels;
  if (const Value* rules = map.find("by_gpu")) apply_gpu_defaults(*rules, gpu, engine);
  const SettingsReader reader{map};
  visit_settings(engine, reader);
  if (engine.max_batch_tokens == 0 || engine.max_batch_size == 0 || engine.memory_fraction == 0) {
    spec.fail(
        "needs max_batch_tokens, max_batch_size and memory_fraction, or a `preset` that has them");
  }
  if (const Value* speculation = map.find("speculation"))
    engine.speculation = read_speculation(*speculation);

  if (const Value* prior = map.find("prior_timing")) read_timing(*prior, engine.timing);
  apply_fit(shipped_engine_fits().find(engine.kernels), engine);
  apply_fit(fitted.find(engine.kernels), engine);
  if (const Value* timing = map.find("timing")) read_timing(*timing, engine.timing);
  return engine;
}

Value describe(const EngineSettings& engine) {
  SettingsWriter writer{Value::map({{"name", engine.name}, {"kernels", engine.kernels}}), {}};
  visit_settings(engine, writer);
  if (const Speculation& speculation = engine.speculation; speculation.draft_tokens > 0) {
    Value map = Value::map(
        {{"draft_tokens", speculation.draft_tokens}, {"acceptance", speculation.acceptance}});
    if (speculation.draft_model) map.set("draft_model", describe(*speculation.draft_model));
    writer.map.set("speculation", map);
  }
  return writer.map.set("timing", describe(engine.timing));
}

EngineTiming prior_timing(std::string_view engine) {
  EngineTiming timing;
  read_timing(resolve_preset(engine, engine_presets(), "engine").at("prior_timing"), timing);
  return timing;
}

}  // namespace rackcast
