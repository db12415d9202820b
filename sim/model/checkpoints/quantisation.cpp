// A checkpoint's mix of precisions, from the quantisation settings that its tools leave behind.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"
#include "sim/model/checkpoints/module_filter.hpp"

namespace rackcast {
namespace {

std::string word_at(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  return value != nullptr ? lower_case(value->as_text()) : "";
}

[[noreturn]] void refuse_quantisation(const Value& settings, std::string_view name) {
  settings.fail(
      fmt::format("{} quantisation is not modelled; use the unquantised model's config "
                  "and set `precision`",
                  in_quotes(name)));
}

/// By the names of TensorRT Model Optimizer and of AMD Quark.
Precision named_precision(const Value& settings, const std::string& name) {
  constexpr auto known = std::to_array<std::pair<std::string_view, Precision>>({
      {"nvfp4 nvfp4_awq", Precision::nvfp4},
      {"fp8 fp8_e4m3 fp8_per_channel_per_token", Precision::fp8},
      {"fp8_block_scales fp8_pb_wo", Precision::fp8_block},
      {"w4a16_awq", Precision::int4},
      {"int8 w8a8_sq_per_channel", Precision::int8},
      {"w4a8_mxfp4_fp8", Precision::mxfp4_a8},
      {"mxfp4 fp4", Precision::mxfp4},
  });
  for (const auto& [words, precision] : known) {
    if (std::ranges::count(split_words(words), name) > 0) return precision;
  }
  refuse_quantisation(settings, name);
}

Precision compressed_group_precision(const Value& group) {
  const Value& weights = group.at("weights");
  const std::string format = word_at(weights, "type") + word_at(weights, "num_bits");
  if (format == "int4") return Precision::int4;
  if (format == "int8") return Precision::int8;
  if (format == "float8") {
    return word_at(weights, "strategy") == "block" ? Precision::fp8_block : Precision::fp8;
  }
  if (format != "float4") refuse_quantisation(weights, format);
  return word_at(weights, "group_size") == "32" ? Precision::mxfp4 : Precision::nvfp4;
}

Precision compressed_precision(const Value& groups) {
  if (groups.entries().empty()) groups.fail("expected at least one group");
  const Precision first = compressed_group_precision(groups.entries().front().value);
  for (const auto& group : groups.entries()) {
    if (compressed_group_precision(group.value) != first)
      refuse_quantisation(groups, "mixed-group");
  }
  return first;
}

bool is_on(const Value& settings, std::string_view key) {
  return settings.find(key) != nullptr && settings.at(key).as_bool();
}

/// Older configs of bitsandbytes name no method.
std::string method_of(const Value& settings) {
  if (is_on(settings, "load_in_4bit") || is_on(settings, "load_in_8bit")) return "bitsandbytes";
  const std::string method = lower_case(settings.at("quant_method").as_text());
  return folded_name(method).ends_with("autoround") ? "auto-round" : method;
}

/// AWQ, GPTQ and AutoRound keep a 16-bit scale and a 4-bit zero for each group. bitsandbytes keeps
/// a 32-bit scale for 64 values, or an 8-bit one with a 32-bit scale for 256 of those.
std::optional<double> int4_bits(const Value& settings) {
  if (settings.find("quant_algo") != nullptr) return std::nullopt;
  if (method_of(settings) == "bitsandbytes")
    return 4 + (is_on(settings, "bnb_4bit_use_double_quant") ? 8 + 32.0 / 256 : 32) / 64;
  const Value* group = settings.find("group_size");
  if (group == nullptr) return std::nullopt;
  const int values = group->as_int(-1, most_width);  // -1: one group for each output.
  if (values == 0 || values == 1) group->fail("expected -1, or a group of several values");
  return values < 0 ? 4 : 4 + 20.0 / values;
}

Precision quantised_precision(const Value& settings) {
  if (settings.find("quant_algo") != nullptr) {
    return named_precision(settings, word_at(settings, "quant_algo"));
  }
  const std::string method = method_of(settings);
  if (method == "bitsandbytes")
    return is_on(settings, "load_in_4bit") || is_on(settings, "_load_in_4bit") ? Precision::int4
                                                                               : Precision::int8;
  if (const std::string type = word_at(settings, "data_type");
      method == "auto-round" && !type.empty() && !type.starts_with("int")) {
    const std::string bits = word_at(settings, "bits");
    if (bits == "4" && type.starts_with("mx_fp")) return Precision::mxfp4;
    if (bits == "4" && type.starts_with("nv_fp")) return Precision::nvfp4;
    if (bits == "8" && type.starts_with("fp")) return Precision::fp8;
    refuse_quantisation(settings, bits + "-bit " + type);
  }
  if (method == "fp8" || method == "fbgemm_fp8") {
    return settings.find("weight_block_size") != nullptr ? Precision::fp8_block : Precision::fp8;
  }
  if (method == "compressed-tensors") return compressed_precision(settings.at("config_groups"));
  if (method == "quark") {
    return named_precision(settings, word_at(settings, "global_quant_config.weight.dtype"));
  }
  if (method == "awq" || method == "gptq" || method == "auto-round") {
    const std::string bits = word_at(settings, "bits");
    if (bits != "4" && bits != "8") refuse_quantisation(settings, bits + "-bit " + method);
    return bits == "4" ? Precision::int4 : Precision::int8;
  }
  return named_precision(settings, method);
}

Precision cache_precision(const Value& settings, Precision unquantised) {
  const Value* scheme = settings.find("kv_cache_scheme");
  if (scheme != nullptr && scheme->is_map()) {
    if (word_at(*scheme, "num_bits") == "4") return Precision::nvfp4;
    return word_at(*scheme, "type") == "int" ? Precision::int8 : Precision::fp8;
  }
  const std::string name =
      word_at(settings, scheme != nullptr ? "kv_cache_scheme" : "kv_cache_quant_algo");
  return name.empty() || name == "none" ? unquantised : named_precision(settings, name);
}

/// A part of a layer that has a precision of its own.
struct QuantisedPart {
  std::string_view name;
  Precision Precisions::*precision;
};

constexpr auto quantised_parts = std::to_array<QuantisedPart>({
    {"attention inputs", &Precisions::attention},
    {"attention outputs", &Precisions::attention_output},
    {"dense blocks", &Precisions::dense},
    {"shared experts", &Precisions::shared_experts},
    {"routed experts", &Precisions::weights},
});

/// The names of a part's modules in the various families; empty where the block has no such part.
std::string_view modules_of(const Block& block, Precision Precisions::*part) {
  if (const auto* mixer = std::get_if<Mixer>(&block)) {
    if (part == &Precisions::attention) return mixer->traits().input_modules;
    return part == &Precisions::attention_output ? mixer->traits().output_modules : "";
  }
  const auto& ffn = std::get<FeedForward>(block);
  if (ffn.experts == 0)
    return part == &Precisions::dense ? "mlp.down_proj feed_forward.down_proj" : "";
  if (part == &Precisions::weights)
    return "mlp.experts.0.down_proj block_sparse_moe.experts.0.w2 feed_forward.experts.0";
  if (part != &Precisions::shared_experts || ffn.hidden == 0) return "";
  return "mlp.shared_experts.down_proj mlp.shared_expert.down_proj "
         "feed_forward.shared_expert.down_proj";
}

/// A part has one precision in all layers here, so it follows most of them.
bool is_left_wide(const QuantisedPart& part, const ModuleFilter& filter,
                  std::span<const Layer> layers, std::vector<std::string>& notes) {
  int present = 0;
  int wide = 0;
  for (int index = 0; index < std::ssize(layers); ++index) {
    for (const Block& block : layers[index].blocks) {
      const auto modules = split_words(modules_of(block, part.precision));
      if (!modules.empty()) ++present;
      if (std::ranges::any_of(modules, [&](auto name) { return filter.excludes(index, name); }))
        ++wide;
    }
  }
  const bool mostly_wide = 2 * wide > present;
  if (wide > 0 && wide < present) {
    notes.push_back(
        fmt::format("the {} are quantised in {} of {} layers, and are simulated as {} "
                    "in all",
                    part.name, present - wide, present, mostly_wide ? "16-bit" : "quantised"));
  }
  return mostly_wide;
}

/// AutoRound gives single modules their own bits, by name or by a regular expression.
Value modules_left_by_auto_round(const Value& settings) {
  Value left = Value::list();
  for (const auto& [name, own] : settings.at("extra_config").entries()) {
    const std::string bits = word_at(own, "bits");
    if (bits.empty() || bits == word_at(settings, "bits")) continue;
    // Routers are tiny, and never counted as quantised.
    if (bits != "16" && bits != "32" && !name.ends_with("gate"))
      refuse_quantisation(own, "mixed-bit auto-round");
    Value pattern(name.find_first_of("*\\") == std::string::npos ? name : "re:" + name);
    pattern.set_place(own.place());
    left.push(std::move(pattern));
  }
  return left;
}

Value exclusion_list(const Value& settings) {
  if (const Value* list =
          find_any(settings, {"exclude_modules", "ignore", "modules_to_not_convert",
                              "ignored_layers", "exclude", "llm_int8_skip_modules"}))
    return *list;
  return settings.find("extra_config") != nullptr ? modules_left_by_auto_round(settings)
                                                  : Value::list();
}

Precision unquantised_precision(const Value& config, std::vector<std::string>& notes) {
  const std::string type =
      word_at(config, config.find("dtype") != nullptr ? "dtype" : "torch_dtype");
  if (type == "float16") return Precision::fp16;
  if (!type.empty() && type != "bfloat16") {
    notes.push_back(fmt::format("the config's dtype is {}; it is simulated as bf16", type));
  }
  return Precision::bf16;
}

}  // namespace

Precisions checkpoint_precisions(const Value& config, const Value* quant_file,
                                 std::span<const Layer> layers, std::vector<std::string>& notes) {
  const Precision wide = unquantised_precision(config, notes);
  Precisions mix{wide, wide, wide, wide, wide, wide, wide};
  const Value* settings = quant_file != nullptr ? quant_file : config.find("quantization_config");
  if (settings == nullptr) return mix;
  if (const Value* inner = settings->find("quantization")) settings = inner;

  const Precision narrow = quantised_precision(*settings);
  const ModuleFilter filter(exclusion_list(*settings));
  for (const QuantisedPart& part : quantised_parts) {
    if (!is_left_wide(part, filter, layers, notes)) mix.*part.precision = narrow;
  }
  // Only these tools quantise the head unless told not to.
  const bool lists_head = find_any(*settings, {"exclude_modules", "ignore"}) != nullptr;
  if ((lists_head && !filter.excludes_head()) || word_at(*settings, "lm_head") == "true" ||
      word_at(*settings, "extra_config.lm_head.bits") == "4") {
    mix.head = narrow;
  }
  if (narrow == Precision::int4) mix.int4_bits = int4_bits(*settings).value_or(mix.int4_bits);
  if (settings->find("quant_algo") == nullptr && method_of(*settings) == "bitsandbytes") {
    notes.push_back(fmt::format(
        "bitsandbytes weights are timed with the engine's {} kernels; its own are not measured",
        name_of(narrow)));
  }
  mix.kv = cache_precision(*settings, wide);
  return mix;
}

}  // namespace rackcast
